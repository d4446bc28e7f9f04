"""Making a program the database's current version."""

import secrets
import time

import msgspec

from osyflow.project import Compiled, ProjectError
from osyflow.store import Store, engine_tables
from osyflow.store.programs import definitions
from osyflow.store.writes import Insert


def ensure(store: Store, compiled: Compiled, *, replace: bool) -> None:
    """Get the store ready to run this program. Another version is replaced only with `replace`."""
    while True:
        latest = store.read(engine_tables.VERSION_GET_LATEST) if store.is_prepared() else []
        number, digest, secret = latest[0] if latest else (0, None, secrets.token_hex(32))
        if digest not in (None, compiled.digest) and not replace:
            raise ProjectError("the database runs another version than this source. Run: osy deploy")
        store.prepare(*definitions(compiled.program, store.dialect))
        if digest == compiled.digest:
            return
        sources = msgspec.json.encode(compiled.sources).decode()
        row = (number + 1, compiled.digest, time.time_ns() // 1000, secret, sources, "{}", 0)
        store.commit([[Insert(engine_tables.VERSION, row)]])
