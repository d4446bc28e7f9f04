"""The statements with which operators look at runs and jobs, and with which rows are exported.

Most runs have succeeded, and the index by status leaves those out. So they are found by walking the table's key, and
all others by walking that index, one group of workflow, status and state at a time. No listing sorts.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from osyflow.store.dialects import Dialect
from osyflow.store.engine_tables import JOB
from osyflow.store.protocol import Row, Statement, Store
from osyflow.store.tables import ORDER, TYPE, Kind, Table, quote, quote_all

Condition = tuple[str, Any]
"""SQL with one `?`, and its value."""
Group = tuple[str, str, str | None]
"""A workflow, a status and a state."""

INDEXED = "status <> 'Succeeded'"
NOT_INDEXED = "status = 'Succeeded'"
HAS_FAULT: Condition = ("data LIKE ?", '%"faults":[%')
PRUNABLE = (
    "status IN ('Succeeded', 'Failed', 'Cancelled') AND holder IS NULL"
    """ AND (data LIKE '%"recent"%' OR data LIKE '%"spilled"%')"""
    " AND NOT EXISTS (SELECT 1 FROM osy_job WHERE osy_job.row_id = osy_run.row_id"
    " AND osy_job.workflow = osy_run.workflow)"
)
SUMMARY = "row_id, workflow, status, state, version, holder, started_at, message, code, data, updated_at"
"""A run's key, its record, and when it last changed."""
_COUNTS = "SELECT workflow, status, state, count(*) FROM osy_run WHERE {} GROUP BY workflow, status, state".format
_FAILED = "workflow = '' AND attempts > 0"

RUN_COUNT_UNSUCCEEDED = _COUNTS(INDEXED)
RUN_COUNT_SUCCEEDED = _COUNTS(NOT_INDEXED)
RUN_GET_SUMMARY = f"SELECT {SUMMARY} FROM osy_run WHERE row_id = ?1 AND workflow = ?2"
WORKFLOW_LIST_OF_ROW = (
    "SELECT workflow FROM osy_run WHERE row_id = ?1"
    " UNION SELECT workflow FROM osy_job WHERE row_id = ?1 AND kind IN ('start', 'consider', 'await')"
)
JOB_COUNT_DUE = "SELECT count(*), min(due_at) FROM osy_job WHERE holder IS NULL AND due_at IS NOT NULL AND due_at <= ?1"
JOB_COUNT_FAILED = f"SELECT kind, count(*) FROM osy_job WHERE {_FAILED} GROUP BY kind"
JOB_LIST_FAILED_AFTER = (
    f"SELECT {quote_all(JOB.names)} FROM osy_job WHERE (row_id, workflow, kind, id) > (?1, '', ?2, ?3) AND {_FAILED}"
    " ORDER BY row_id, workflow, kind, id LIMIT ?4"
)
JOB_RETRY_IF_FAILED = (
    f"UPDATE osy_job SET due_at = ?4, attempts = 0, deaths = 0 WHERE row_id = ?1 AND kind = ?2 AND id = ?3"
    f" AND {_FAILED} AND holder IS NULL RETURNING id"
)


def run_groups(store: Store) -> Iterator[Group]:
    """Each group in the index, at the cost of one probe."""
    pairs = f"SELECT workflow, status FROM osy_run WHERE {INDEXED} AND {{}} ORDER BY workflow, status LIMIT 1".format
    within = f"SELECT state FROM osy_run WHERE {INDEXED} AND workflow = ?1 AND status = ?2 AND"
    # Two probes, since SQLite steps through a whole group to get past it by a row value.
    next_status, next_workflow = pairs("workflow = ?1 AND status > ?2"), pairs("workflow > ?1")
    pair: Row = ("", "")
    while found := store.read(next_status, pair) or store.read(next_workflow, pair[:1]):
        workflow, status = pair = found[0]
        if store.read(f"{within} state IS NULL ORDER BY state, row_id LIMIT 1", pair):
            yield workflow, status, None
        state = ""
        while states := store.read(f"{within} state > ?3 ORDER BY state LIMIT 1", (*pair, state)):
            [(state,)] = states
            yield workflow, status, state


def of_group(group: Group) -> tuple[str, list[Condition]]:
    """The scope and conditions that pick out a group's runs."""
    workflow, status, state = group
    conditions: list[Condition] = [("workflow = ?", workflow), ("status = ?", status)]
    return (
        (f"{INDEXED} AND state IS NULL", conditions)
        if state is None
        else (INDEXED, [*conditions, ("state = ?", state)])
    )


def of_run(key: tuple[str, str]) -> list[Condition]:
    return [("row_id = ?", key[0]), ("workflow = ?", key[1])]


def _where(scope: str, conditions: Sequence[Condition]) -> tuple[str, list[Any]]:
    return " AND ".join([scope, *(sql for sql, _ in conditions)]), [value for _, value in conditions]


def run_list_before(scope: str, conditions: Sequence[Condition], key: tuple[str, str], limit: int) -> Statement:
    """`SUMMARY` of the runs below a key, highest first."""
    where, values = _where(scope, conditions)
    return (
        f"SELECT {SUMMARY} FROM osy_run WHERE {where} AND row_id <= ? AND (row_id < ? OR workflow < ?)"
        " ORDER BY row_id DESC, workflow DESC LIMIT ?",
        (*values, key[0], *key, limit),
    )


def run_count(scope: str, conditions: Sequence[Condition]) -> Statement:
    where, values = _where(scope, conditions)
    return f"SELECT count(*) FROM osy_run WHERE {where}", values


def key_list_of_rows(dialect: Dialect, table: Table, row_ids: Sequence[str]) -> Statement:
    """The keys that these rows' runs have in one of the engine's tables."""
    among = dialect.among("row_id", 1, Kind.GUID)
    return f"SELECT {quote_all(table.key)} FROM {table.name} WHERE {among}", (dialect.encode_list(Kind.GUID, row_ids),)


def of_types(dialect: Dialect, types: Sequence[str] | None, prefix: str = "") -> str:
    """SQL for "the row is of one of these entities". None stands for all that share its table."""
    if types is None:
        return "1 = 1"
    return f"{prefix}{TYPE} IN ({', '.join(dialect.literal(Kind.TEXT, name) for name in types)})"


def row_count(dialect: Dialect, table: Table, types: Sequence[str] | None) -> str:
    return f"SELECT count(*) FROM {quote(table.name)} WHERE {of_types(dialect, types)}"


def row_list_after(dialect: Dialect, table: Table, types: Sequence[str] | None, limit: int) -> str:
    """An entity's rows in the order of their creation, for `Store.scan`."""
    return (
        f"SELECT {quote_all(table.names)}, {ORDER} FROM {quote(table.name)} WHERE {ORDER} > ?1"
        f" AND {of_types(dialect, types)} ORDER BY {ORDER} LIMIT {limit}"
    )
