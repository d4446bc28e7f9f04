"""From a URL to a store."""

import math

from osyflow.store.database import Database
from osyflow.store.errors import StoreError
from osyflow.store.protocol import Store
lazy from osyflow.store.postgresql.backend import PostgresqlBackend
lazy from osyflow.store.sqlite.backend import SqliteBackend

_SQLITE = "sqlite:///"
_POSTGRESQL = ("postgresql://", "postgres://")
_SHORTEST_STALL, _LONGEST_STALL = 2.0, 15.0
"""A busy machine must not pass for a paused process, and others must get their locks before their patience ends."""


def open(url: str, *, patience: float = 30.0, lease: float = math.inf) -> Store:
    """The store at `sqlite:///file` (created if missing; four slashes for an absolute path) or `postgresql://...`.

    `patience` is how many seconds a call waits for a lock, or to learn the fate of a commit, before it gives up.
    PostgreSQL ends the transaction of a process that is paused, and so frees its locks, soon after `lease` seconds.
    """
    return _open(url, patience, lease, throwaway=False)


def open_throwaway(url: str | None = None, *, patience: float = 30.0) -> Store:
    """An empty, private store of the kind that `url` names (SQLite if None), which never touches the data there.

    Prepare it once, `reset` it between tests, and `close` it to remove it.
    """
    return _open(url or f"{_SQLITE}:memory:", patience, math.inf, throwaway=True)


def _open(url: str, patience: float, lease: float, *, throwaway: bool) -> Store:
    if url.startswith(_SQLITE) and url != _SQLITE:
        path = ":memory:" if throwaway else url.removeprefix(_SQLITE)
        return Database(SqliteBackend(path, patience), patience, throwaway=throwaway)
    if url.startswith(_POSTGRESQL):
        try:
            import psycopg  # noqa: F401
        except ImportError as error:
            raise StoreError("PostgreSQL needs its driver: pip install 'osyflow[postgres]'") from error
        stall = min(max(1.5 * lease, _SHORTEST_STALL), _LONGEST_STALL)
        return Database(PostgresqlBackend(url, patience, stall, throwaway=throwaway), patience, throwaway=throwaway)
    raise StoreError("a database URL is sqlite:///FILE or postgresql://USER@HOST/DATABASE")
