"""The database as another tool sees it: for checking results, and for multiplying real rows into large fixtures."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import psycopg

_SQLITE = "sqlite:///"
_RUN_TABLES = ("osy_run", "osy_job", "osy_slot", "osy_part", "osy_history")


def is_sqlite(url: str) -> bool:
    return url.startswith(_SQLITE)


def connect(url: str) -> Any:
    if is_sqlite(url):
        return sqlite3.connect(url.removeprefix(_SQLITE), timeout=30, isolation_level=None, check_same_thread=False)
    return psycopg.connect(url, autocommit=True)


def query(url: str, statement: str) -> list[tuple[Any, ...]]:
    with closing(connect(url)) as connection:
        cursor = connection.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []


def numbers(count: int) -> str:
    """The start of a statement in which the table `numbers` has `n` from 1 to `count`."""
    return f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"


def multiply(url: str, entity: str, total: int, varied: Mapping[str, str]) -> None:
    """Copy the table's only row, with its run, until there are `total`. `varied` gives columns as SQL over `n`."""
    [(original,)] = query(url, f'SELECT CAST(id AS TEXT) FROM "{entity}"')
    suffix = "printf('%012x', n)" if is_sqlite(url) else "lpad(to_hex(n), 12, '0')"
    row_id = f"'{original[:24]}' || {suffix}"
    run_columns = {"row_id": row_id}
    jobs = query(url, f"SELECT id FROM osy_job WHERE row_id = '{original}'")
    for column in ("id", "data"):
        run_columns[column] = f'CAST("{column}" AS TEXT)'
        for (job,) in jobs:
            run_columns[column] = f"replace({run_columns[column]}, '{job}', '{job}' || {suffix})"
    # The run goes first, so that the row's trigger finds it and starts no other.
    for table in _RUN_TABLES:
        _copy(url, table, f"row_id = '{original}'", total - 1, run_columns)
    if not is_sqlite(url):  # with no statistics, that trigger may scan every run for each row
        query(url, "ANALYZE osy_run")
    _copy(url, entity, f"id = '{original}'", total - 1, {"id": row_id, **varied})
    if not is_sqlite(url):  # as the server would have done by itself, had the rows arrived over time
        query(url, "VACUUM ANALYZE")
        query(url, "CHECKPOINT")


def _copy(url: str, table: str, condition: str, copies: int, varied: Mapping[str, str]) -> None:
    if not query(url, f'SELECT 1 FROM "{table}" WHERE {condition}'):
        return
    described = (
        f"SELECT name, type FROM pragma_table_info('{table}')"
        if is_sqlite(url)
        else f"SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = '{table}'"
    )
    columns = {name: kind for name, kind in query(url, described) if name != "osy_order"}
    names = ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(
        f"CAST({varied[name]} AS {kind})" if name in varied else f'"{name}"' for name, kind in columns.items()
    )
    query(
        url,
        f'{numbers(copies)}, original AS MATERIALIZED (SELECT * FROM "{table}" WHERE {condition})'
        f' INSERT INTO "{table}" ({names}) SELECT {values} FROM original, numbers',
    )
