"""From a URL to a store."""

from osyflow.store.database import Database
from osyflow.store.errors import StoreError
from osyflow.store.protocol import Store

_SQLITE = "sqlite:///"
_POSTGRESQL = ("postgresql://", "postgres://")


def open(url: str, *, patience: float = 30.0) -> Store:
    """The store at `sqlite:///file` (created if missing; four slashes for an absolute path) or `postgresql://...`.

    `patience` is how many seconds a call waits for a lock, or to learn the fate of a commit, before it gives up.
    """
    return _open(url, patience, throwaway=False)


def open_throwaway(url: str | None = None, *, patience: float = 30.0) -> Store:
    """An empty, private store of the kind that `url` names (SQLite if None), which never touches the data there.

    Prepare it once, `reset` it between tests, and `close` it to remove it.
    """
    return _open(url or f"{_SQLITE}:memory:", patience, throwaway=True)


def _open(url: str, patience: float, *, throwaway: bool) -> Store:
    if url.startswith(_SQLITE) and url != _SQLITE:
        from osyflow.store.sqlite.backend import SqliteBackend

        path = ":memory:" if throwaway else url.removeprefix(_SQLITE)
        return Database(SqliteBackend(path, patience), patience, throwaway=throwaway)
    if url.startswith(_POSTGRESQL):
        try:
            import psycopg  # noqa: F401
        except ImportError as error:
            raise StoreError("PostgreSQL needs its driver: pip install 'osyflow[postgres]'") from error
        from osyflow.store.postgresql.backend import PostgresqlBackend

        return Database(PostgresqlBackend(url, patience, throwaway=throwaway), patience, throwaway=throwaway)
    raise StoreError("a database URL is sqlite:///FILE or postgresql://USER@HOST/DATABASE")
