"""The SQL that only the console needs."""

from collections.abc import Sequence
from typing import Any

from osyflow.store.dialects import Dialect
from osyflow.store.protocol import Statement
from osyflow.store.run_queries import INDEXED, Condition
from osyflow.store.tables import ID, ORDER, Kind, Table, quote, quote_all

# A run's record leaves out what is empty, and escapes quotation marks in its texts. So these match only members.
HAS_FAULT: Condition = ("data LIKE ?", '%"faults":[%')
HAS_BREACH: Condition = ("data LIKE ?", '%"breaches":{%')

RUN_COUNT_TROUBLED = (
    "SELECT workflow, count(*) FILTER (WHERE status = 'Running' AND data LIKE ?1),"
    " count(*) FILTER (WHERE data LIKE ?2), count(*) FILTER (WHERE code <> ?3)"
    f" FROM osy_run WHERE {INDEXED} AND status IN ('Running', 'Faulted') GROUP BY workflow"
)
"""For each workflow, the live runs that are being retried, that are overdue, and that are not on version ?3."""


def row_contains(table: Table, text: str) -> Condition:
    """The text is in the row's id or one of its texts. Both databases ignore case for ASCII letters only."""
    texts = [f"coalesce({quote(each.name)}, '')" for each in table.columns if each.kind is Kind.TEXT]
    whole = " || ' ' || ".join([f"CAST({ID} AS TEXT)", *texts])
    lowered = "".join(each.lower() if each.isascii() else each for each in text)
    pattern = lowered.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"lower({whole}) LIKE ? ESCAPE '!'", f"%{pattern}%"


def row_equals(dialect: Dialect, table: Table, column: str, value: Any) -> Condition:
    kind = table.column(column).kind
    sql = f"{dialect.comparable(quote(column), kind)} = {dialect.comparable('?', kind)}"
    return sql, dialect.encode(kind, value)


def run_of_row(table: Table, condition: Condition) -> Condition:
    return f"row_id IN (SELECT {ID} FROM {quote(table.name)} WHERE {condition[0]})", condition[1]


def row_list_newest(table: Table, scope: str, conditions: Sequence[Condition], before: int, limit: int) -> Statement:
    """Each row's columns, and then its place in the order of creation."""
    where = " AND ".join([scope, *(sql for sql, _ in conditions), f"{ORDER} < ?"])
    return (
        f"SELECT {quote_all(table.names)}, {ORDER} FROM {quote(table.name)} WHERE {where}"
        f" ORDER BY {ORDER} DESC LIMIT {limit}",
        (*(value for _, value in conditions), before),
    )


def row_list_among(dialect: Dialect, table: Table, row_ids: Sequence[str]) -> Statement:
    """As `row_list_newest` gives them."""
    return (
        f"SELECT {quote_all(table.names)}, {ORDER} FROM {quote(table.name)} WHERE {dialect.among(ID, 1, Kind.GUID)}",
        (dialect.encode_list(Kind.GUID, row_ids),),
    )
