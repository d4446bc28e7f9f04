"""Getting a test's database ready for a program."""

from osyflow.model.program import Program
from osyflow.store.programs import definitions
from osyflow.store.protocol import Store


def prepare(store: Store, program: Program) -> None:
    store.prepare(*definitions(program, store.dialect))
