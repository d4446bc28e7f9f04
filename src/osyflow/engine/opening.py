"""Getting a database ready for a program: its tables, and the record of which source it runs."""

from collections.abc import Mapping

from osyflow.engine.records import to_json
from osyflow.engine.world import World
from osyflow.model.program import Program
from osyflow.store import engine_tables as tables
from osyflow.store.programs import definitions
from osyflow.store.protocol import Store
from osyflow.store.writes import Insert


def prepare(store: Store, program: Program) -> None:
    store.prepare(*definitions(program, store.dialect))


def deploy(
    store: Store, program: Program, digest: str, sources: Mapping[str, str], world: World, *, replace: bool
) -> str:
    """Make this program the database's current version. Gives the secret that signs callback links."""
    prepare(store, program)
    while True:
        number, stored_digest, secret = next(iter(store.read(tables.VERSION_GET_LATEST)), (0, None, None))
        if stored_digest == digest:
            return str(secret)
        row = (
            number + 1,
            digest,
            world.now(),
            secret or world.random.randbytes(32).hex(),
            to_json(sources).decode(),
            "{}",
            0,
        )
        store.commit([[Insert(tables.VERSION, row)]])
