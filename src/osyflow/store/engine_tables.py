"""The engine's own tables, and the statements that it runs on them.

Times are UTC microseconds. `docs/architecture.md` says what each table is for.
"""

from osyflow.store.dialects import Dialect
from osyflow.store.tables import ORDER, TYPE, Column, Index, Kind, Table, quote

_RUN_KEY = (Column("row_id", Kind.GUID), Column("workflow", Kind.TEXT))


def _of_a_run(name: str, key: tuple[Column, ...], columns: tuple[Column, ...], *indexes: Index) -> Table:
    return Table(name, (*_RUN_KEY, *key, *columns), [column.name for column in (*_RUN_KEY, *key)], indexes)


RUN = _of_a_run(
    "osy_run",
    (),
    (
        Column("status", Kind.TEXT),
        Column("state", Kind.TEXT, nullable=True),
        Column("version", Kind.INTEGER),
        Column("holder", Kind.TEXT, nullable=True),
        Column("started_at", Kind.INTEGER),
        Column("updated_at", Kind.INTEGER),
        Column("message", Kind.TEXT, nullable=True),
        Column("code", Kind.INTEGER),
        Column("data", Kind.TEXT),
    ),
    # Most runs succeed and are then never searched for, so they are spared the index.
    Index("osy_run_unsucceeded", ("workflow", "status", "state", "row_id"), where="status <> 'Succeeded'"),
    Index("osy_run_held", ("holder",), where="holder IS NOT NULL"),
)
JOB = _of_a_run(
    "osy_job",
    (Column("kind", Kind.TEXT), Column("id", Kind.TEXT)),
    (
        Column("due_at", Kind.INTEGER, nullable=True),
        Column("attempts", Kind.INTEGER),
        Column("deaths", Kind.INTEGER),
        Column("holder", Kind.TEXT, nullable=True),
        Column("payload", Kind.TEXT),
    ),
    Index("osy_job_due", ("due_at",), where="holder IS NULL AND due_at IS NOT NULL"),
    Index("osy_job_held", ("holder",), where="holder IS NOT NULL"),
)
PART = _of_a_run("osy_part", (Column("number", Kind.INTEGER),), (Column("data", Kind.TEXT),))
HISTORY = _of_a_run("osy_history", (Column("sequence", Kind.INTEGER),), (Column("entries", Kind.TEXT),))
KEY = _of_a_run("osy_key", (Column("key", Kind.TEXT),), ())
SLOT = _of_a_run(
    "osy_slot",
    (Column("slot", Kind.TEXT),),
    (Column("state", Kind.TEXT), Column("opened_at", Kind.INTEGER), Column("due_at", Kind.INTEGER, nullable=True)),
    Index("osy_slot_open", ("workflow", "state", "slot", "due_at", "opened_at", "row_id")),
)
WORKER = Table("osy_worker", (Column("id", Kind.TEXT), Column("expires_at", Kind.INTEGER)))
VERSION = Table(
    "osy_version",
    (
        Column("number", Kind.INTEGER),
        Column("digest", Kind.TEXT),
        Column("deployed_at", Kind.INTEGER),
        Column("secret", Kind.TEXT),
        Column("sources", Kind.TEXT),
        Column("renames", Kind.TEXT),
        Column("moved", Kind.INTEGER, default=0),
    ),
    ("number",),
)
REQUEST = Table(
    "osy_request",
    (
        Column("id", Kind.TEXT),
        Column("fingerprint", Kind.TEXT),
        Column("created_at", Kind.INTEGER),
        Column("response", Kind.TEXT, nullable=True),
    ),
    indexes=(Index("osy_request_age", ("created_at",)),),
)
TABLES = (RUN, JOB, PART, HISTORY, KEY, SLOT, WORKER, VERSION, REQUEST)

_ITS = "row_id = ?1 AND workflow = ?2"
_RUN_COLUMNS = "status, state, version, holder, started_at, message, code, data"
_JOB_COLUMNS = ", ".join(JOB.names)
# A message is due from the moment it is sent, whatever the sender's clock said.
_FRESH_MESSAGE = "(attempts = 0 AND kind NOT IN ('clock', 'timer', 'tick'))"
# Wake-ups need no order, and a run can have thousands. Theirs is the last kind in the key, so a range leaves them out.
_ORDERED = "kind < 'wake'"
_UNATTENDED = "holder IS NOT NULL AND holder NOT IN (SELECT id FROM osy_worker WHERE expires_at > ?1)"

RUN_GET = f"SELECT {_RUN_COLUMNS} FROM osy_run WHERE {_ITS}"
# First comes null if the run has no mail, the job's id if it has one, and an empty text if it has more.
RUN_GET_WITH_MAIL = (
    "SELECT (SELECT CASE WHEN count(*) > 1 THEN '' ELSE min(id) END FROM osy_job"
    f" WHERE {_ITS} AND {_ORDERED} AND {_FRESH_MESSAGE}), {_RUN_COLUMNS}"
    f" FROM (SELECT 1) AS one LEFT JOIN osy_run ON {_ITS}"
)
RUN_LIST_AFTER = (
    f"SELECT row_id, workflow, {_RUN_COLUMNS} FROM osy_run WHERE (row_id, workflow) > (?1, ?2)"
    " ORDER BY row_id, workflow LIMIT ?3"
)
RUN_LIST_CODE_AFTER = (
    "SELECT row_id, workflow, code, status FROM osy_run WHERE (row_id, workflow) > (?1, ?2)"
    " ORDER BY row_id, workflow LIMIT ?3"
)
JOB_GET = f"SELECT {_JOB_COLUMNS} FROM osy_job WHERE {_ITS} AND kind = ?3 AND id = ?4"
JOB_LIST_OF_RUN = f"SELECT {_JOB_COLUMNS} FROM osy_job WHERE {_ITS} ORDER BY due_at, id"
JOB_LIST_ORDERED_OF_RUN = (
    f"SELECT {_JOB_COLUMNS} FROM osy_job WHERE {_ITS} AND {_ORDERED} AND (due_at <= ?3 OR {_FRESH_MESSAGE})"
    " ORDER BY due_at, id LIMIT ?4"
)
JOB_LIST_DUE = f"SELECT {_JOB_COLUMNS} FROM osy_job WHERE due_at <= ?1 OR {_FRESH_MESSAGE}"
JOB_LIST_TICKS = f"SELECT {_JOB_COLUMNS} FROM osy_job WHERE row_id = ?1 AND kind = 'tick'"
JOB_NEXT_DUE = "SELECT min(due_at) FROM osy_job WHERE holder IS NULL AND due_at IS NOT NULL"
PART_GET = f"SELECT data FROM osy_part WHERE {_ITS} AND number = ?3"
PART_LIST = f"SELECT number, data FROM osy_part WHERE {_ITS}"
SLOT_LIST = f"SELECT slot FROM osy_slot WHERE {_ITS}"
HISTORY_LIST_BEFORE = f"SELECT entries FROM osy_history WHERE {_ITS} AND sequence <= ?3 ORDER BY sequence"
KEY_GET = f'SELECT 1 FROM osy_key WHERE {_ITS} AND "key" = ?3'
VERSION_GET_SOURCES = "SELECT sources FROM osy_version WHERE number = ?1"
VERSION_GET_MOVED = "SELECT moved FROM osy_version WHERE number = ?1"
VERSION_LIST_RENAMES = "SELECT renames FROM osy_version WHERE number <= ?1 AND renames <> '{}' ORDER BY number"
VERSION_GET_LATEST = "SELECT number, digest, secret FROM osy_version ORDER BY number DESC LIMIT 1"

JOB_NEXT_DUE_AND_HELD = (
    f"SELECT ({JOB_NEXT_DUE}), EXISTS (SELECT 1 FROM osy_job WHERE holder IS NOT NULL)"
    " OR EXISTS (SELECT 1 FROM osy_run WHERE holder IS NOT NULL)"
)
HOLD_EXISTS_UNATTENDED = (
    f"SELECT EXISTS (SELECT 1 FROM osy_job WHERE {_UNATTENDED}) OR EXISTS (SELECT 1 FROM osy_run WHERE {_UNATTENDED})"
)
# A job that was only claimed, with no lease on its run, cannot be what killed the worker.
_WAS_RUNNING = (
    "workflow = '' OR EXISTS (SELECT 1 FROM osy_run AS run WHERE run.row_id = osy_job.row_id"
    " AND run.workflow = osy_job.workflow AND run.holder = osy_job.holder)"
)
# Raising a run's version is what fences its old holder out.
HOLD_RELEASE_UNATTENDED = (
    f"UPDATE osy_job SET holder = NULL, deaths = deaths + CASE WHEN {_WAS_RUNNING} THEN 1 ELSE 0 END"
    f" WHERE {_UNATTENDED}",
    f"UPDATE osy_run SET holder = NULL, version = version + 1 WHERE {_UNATTENDED}",
    "DELETE FROM osy_worker WHERE expires_at <= ?1",
)
HOLD_LIST_OF_WORKER = (
    "SELECT row_id, workflow FROM osy_job WHERE holder = ?1"
    " UNION SELECT row_id, workflow FROM osy_run WHERE holder = ?1"
)
HOLD_RELEASE_OF_RUN = (
    f"UPDATE osy_run SET holder = NULL, version = version + 1 WHERE {_ITS} AND holder = ?3",
    f"UPDATE osy_job SET holder = NULL WHERE {_ITS} AND holder = ?3",
)
# A renewal that has waited for a long import must not undo the extension that the import gave.
WORKER_RENEW = (
    "INSERT INTO osy_worker (id, expires_at) VALUES (?1, ?2)"
    " ON CONFLICT (id) DO UPDATE SET expires_at = ?2 WHERE osy_worker.expires_at < ?2"
)
WORKER_REMOVE = "DELETE FROM osy_worker WHERE id = ?1"


def job_claim_due(dialect: Dialect) -> str:
    """Gives worker ?1 at most ?3 of the jobs that are due at ?2. Two workers never get the same one."""
    key = ", ".join(JOB.key)
    locking = " FOR UPDATE SKIP LOCKED" if dialect.name == "postgresql" else ""
    return (
        f"WITH due AS MATERIALIZED (SELECT {key} FROM osy_job WHERE holder IS NULL AND due_at <= ?2"
        f" ORDER BY due_at LIMIT ?3{locking})"
        f" UPDATE osy_job SET holder = ?1 WHERE ({key}) IN (SELECT {key} FROM due) RETURNING {_JOB_COLUMNS}"
    )


def row_get_column(table: str, column: str) -> str:
    return f"SELECT {quote(column)} FROM {quote(table)} WHERE id = ?1"


def row_list_never_started(table: str, *, with_type: bool, all_rows: bool) -> str:
    """The rows that have neither a run of workflow ?1 nor a job for one.

    Unless `all_rows`, those older than its first run are left out: they may be from before it was deployed.
    """
    has = "EXISTS (SELECT 1 FROM {} WHERE row_id = item.id AND workflow = ?1)".format
    columns, rows = f"id, {TYPE}" if with_type else "id", f"{quote(table)} AS item"
    newer = "" if all_rows else f" AND {ORDER} > (SELECT min({ORDER}) FROM {rows} WHERE {has('osy_run')})"
    return f"SELECT {columns} FROM {rows} WHERE NOT {has('osy_run')} AND NOT {has('osy_job')}{newer}"
