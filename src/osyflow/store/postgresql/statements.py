"""PostgreSQL's set-based statements, which take one array for each column."""

from collections.abc import Sequence

from osyflow.store.batches import Shape, upsert_clause
from osyflow.store.dialects import POSTGRESQL
from osyflow.store.tables import Kind, Table, quote, quote_all
from osyflow.store.writes import Delete, Insert, Update, Upsert


def write_sql(shape: Shape) -> str:
    """The statement whose count of rows says how many of the writes matched."""
    table = shape.table
    name, source = quote(table.name), _source(shape.kinds)
    if shape.action is Insert or shape.action is Upsert:
        insert = f"INSERT INTO {name} ({quote_all(shape.names)}) SELECT * FROM {source}"
        return insert + upsert_clause(table) if shape.action is Upsert else insert
    keys = len(table.key)
    expectations = enumerate(shape.expected, keys + len(shape.assigned))
    match = _match(table) + "".join(
        f" AND t.{quote(column)} IS NOT DISTINCT FROM v.c{at}" for at, column in expectations
    )
    if shape.action is Update:
        sets = ", ".join(f"{quote(column)} = v.c{at}" for at, column in enumerate(shape.assigned, keys))
        return f"UPDATE {name} AS t SET {sets} FROM {source} WHERE {match}"
    if shape.action is Delete:
        return f"DELETE FROM {name} AS t USING {source} WHERE {match}"
    return f"SELECT FROM {name} AS t, {source} WHERE {match} FOR NO KEY UPDATE OF t"


def lookup_sql(table: Table, names: tuple[str, ...]) -> str:
    source = _source([table.column(name).kind for name in table.key])
    return (
        f"SELECT {quote_all(names, 't.')} FROM {quote(table.name)} AS t, {source} WHERE {_match(table)}"
        f" ORDER BY {quote_all(table.key, 't.')} FOR NO KEY UPDATE OF t"
    )


def _array(position: int, kind: Kind) -> str:
    return f"${position + 1}::{POSTGRESQL.types[kind]}[]"


def _source(kinds: Sequence[Kind]) -> str:
    arrays = ", ".join(_array(position, kind) for position, kind in enumerate(kinds))
    return f"unnest({arrays}) AS v({', '.join(f'c{position}' for position in range(len(kinds)))})"


def _match(table: Table) -> str:
    return " AND ".join(f"t.{quote(column)} = v.c{at}" for at, column in enumerate(table.key))
