"""Opens a SQLite database, and sorts its errors."""

import sys
import time
from decimal import Decimal
from pathlib import Path

import apsw

from osyflow.store import decimal_keys
from osyflow.store.backend import Busy, Refused
from osyflow.store.dialects import DECIMAL_COLLATION
from osyflow.store.errors import OutcomeUnknown, StoreUnavailable, TooSlow
lazy from osyflow.store.sqlite.locks import use_descriptor_locks

_UNAVAILABLE = (
    apsw.CantOpenError,
    apsw.CorruptError,
    apsw.FullError,
    apsw.IOError,
    apsw.NoMemError,
    apsw.NotADBError,
    apsw.PermissionsError,
    apsw.ReadOnlyError,
)
_DUPLICATE = (apsw.SQLITE_CONSTRAINT_UNIQUE, apsw.SQLITE_CONSTRAINT_PRIMARYKEY)


def connect(path: str, location: str, patience: float) -> apsw.Connection:
    deadline = time.monotonic() + patience
    if sys.platform == "linux":
        use_descriptor_locks()
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        connection = apsw.Connection(path, statementcachesize=512)
        connection.set_busy_handler(_wait_for_lock)
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
                break
            except apsw.BusyError:  # processes that switch a new file at once are not made to wait
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        connection.execute(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
            " PRAGMA journal_size_limit = 67108864"
        ).fetchall()
    except (apsw.Error, OSError) as error:
        raise StoreUnavailable(f"{location} cannot be opened: {error}") from None
    connection.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)  # a missing column must be an error, not a string
    connection.create_collation(DECIMAL_COLLATION, _compare_decimals)
    connection.create_scalar_function(decimal_keys.FUNCTION, decimal_keys.key_of, 1, deterministic=True)  # type: ignore[arg-type]
    return connection


def sort_error(error: apsw.Error, location: str) -> Exception:
    """The store's own exception for one of the driver's."""
    code = getattr(error, "extendedresult", 0)
    if isinstance(error, apsw.BusyError | apsw.LockedError | apsw.ProtocolError):
        return Busy(str(error))
    if isinstance(error, apsw.InterruptError):
        return TooSlow(f"{location} cut a statement short")
    if code == apsw.SQLITE_IOERR_FSYNC:
        return OutcomeUnknown(f"{location} could not sync a commit, which may or may not have landed: {error}")
    if isinstance(error, _UNAVAILABLE):
        return StoreUnavailable(f"{location} is unavailable: {error}")
    if code in _DUPLICATE:
        return Refused(str(error), "unique", constraint=str(error).partition("failed: ")[2])
    if str(error).endswith("integer overflow"):
        return Refused("", "OverflowException")
    return Refused(str(error))


def _wait_for_lock(waits: int) -> bool:
    # SQLite's own handler backs off to 100 ms, during which a busy writer takes the lock again and again.
    time.sleep(min(waits + 1, 10) * 0.0002)
    return waits < 100


def _compare_decimals(left: str, right: str) -> int:
    return int(Decimal(left).compare(Decimal(right)))
