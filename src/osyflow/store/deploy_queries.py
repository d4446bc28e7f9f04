"""The statements that a deploy runs on the engine's tables."""

from collections.abc import Sequence

from osyflow.store import engine_tables
from osyflow.store.dialects import Dialect
from osyflow.store.run_queries import of_types
from osyflow.store.tables import ID, Kind, quote, quote_all

_LIVE = "status <> 'Succeeded' AND status IN ('Running', 'Faulted')"
# Its record leaves out what is empty, so without these words a run is no more than its state.
_INTRICATE = " OR ".join(f"data LIKE '%\"{word}\":%'" for word in ("strands", "faults", "assigned"))
_CLEANING_UP = (
    f"NOT ({_LIVE}) AND data LIKE '%\"strands\":%' AND (row_id, workflow) IN (SELECT row_id, workflow FROM osy_part)"
)
_RUN = "status, state, version, holder, started_at, message, code, data"

RUN_LIST_CODES = (
    f"SELECT workflow, code FROM osy_run WHERE {_LIVE} UNION SELECT workflow, code FROM osy_run WHERE {_CLEANING_UP}"
)
RUN_COUNT_PLAIN = (
    f"SELECT state, count(*) FROM osy_run WHERE workflow = ?1 AND code = ?2 AND {_LIVE} AND NOT ({_INTRICATE})"
    " GROUP BY state"
)
RUN_SOURCE_PLAIN = (
    f"osy_run WHERE workflow = ?1 AND code = ?2 AND {_LIVE} AND NOT ({_INTRICATE}) AND coalesce(state, '') = ?3"
)
RUN_SOURCE_CLEANING_UP = f"osy_run WHERE workflow = ?1 AND code = ?2 AND {_CLEANING_UP}"
RUN_SOURCE_UNFINISHED = (
    f"(SELECT row_id FROM osy_run WHERE workflow = ?1 AND {_LIVE}"
    f" UNION SELECT row_id FROM osy_run WHERE workflow = ?1 AND {_CLEANING_UP}"
    " UNION SELECT row_id FROM osy_job WHERE workflow = ?1) AS unfinished"
)
# One statement, so that a run and its parts are of the same moment.
RUN_LIST_INTRICATE_AFTER = (
    f"SELECT run.*, part.number, part.data FROM (SELECT row_id, {_RUN} FROM osy_run WHERE row_id > ?3"
    f" AND workflow || '' = ?1 AND code = ?2 AND {_LIVE} AND ({_INTRICATE}) ORDER BY row_id LIMIT 1000) AS run"
    " LEFT JOIN osy_part AS part ON part.row_id = run.row_id AND part.workflow = ?1 ORDER BY run.row_id"
)
JOB_SOURCE_NAMED = "osy_job WHERE workflow = ?1 AND kind = ?2 AND substr(payload, 1, length(?3)) = ?3"
RENAME_WORKFLOW = tuple(
    f"UPDATE {table.name} SET workflow = ?2 WHERE workflow = ?1"
    for table in engine_tables.TABLES
    if "workflow" in table.key
)
RENAME_STATE = tuple(
    f"UPDATE {name} SET state = ?3 WHERE workflow = ?1 AND state = ?2" for name in ("osy_run", "osy_slot")
)
RENAME_SLOT = "UPDATE osy_slot SET slot = ?3 WHERE workflow = ?1 AND slot = ?2"
HAS_LIVE_RUN = f"EXISTS (SELECT 1 FROM osy_run WHERE row_id = item.{ID} AND {_LIVE})"


def is_never_started(dialect: Dialect, workflow: str) -> str:
    """A condition on the row `item`."""
    its = f"row_id = item.{ID} AND workflow = {dialect.literal(Kind.TEXT, workflow)}"
    return " AND ".join(f"NOT EXISTS (SELECT 1 FROM {name} WHERE {its})" for name in ("osy_run", "osy_job"))


def start_existing(dialect: Dialect, workflow: str, table: str, types: Sequence[str] | None, kind: str) -> str:
    """Gives each row that the workflow has never started a job of this kind, due at ?1."""
    values = {
        "row_id": ID,
        "workflow": dialect.literal(Kind.TEXT, workflow),
        "kind": dialect.literal(Kind.TEXT, kind),
        "id": f"CAST({dialect.new_guid} AS text)",
        "due_at": dialect.parameter(1, Kind.INTEGER),
        "attempts": "0",
        "deaths": "0",
        "payload": "'{}'",
    }
    return (
        f"INSERT INTO osy_job ({quote_all(values)}) SELECT {', '.join(values.values())} FROM {quote(table)} AS item"
        f" WHERE {of_types(dialect, types)} AND {is_never_started(dialect, workflow)}"
    )
