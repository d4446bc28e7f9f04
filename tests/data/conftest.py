from datetime import UTC, datetime
from uuid import uuid4

import pytest

from osyflow import project, store
from osyflow.data import SYSTEM, UnitOfWork, coalesce, explain
from osyflow.query import Catalog

PROGRAM = """
enum Phase { Open, Shut }
entity Bank { string Name; Account[] Accounts; }
entity Account {
  [Unique] string? Number;
  Bank? Bank;
  int Balance;
  int Limit;
  string Note;
  Phase Phase = Phase.Open;
}
entity Ledger { [ConcurrencyCheck] int Version; string Note; }
entity Loan { int Owed; int Cap = 10; invariant Owed <= Cap; }
workflow Closing {
  Tracks = Account.Phase; Initial = Shut;
  terminal success Shut { }
}
"""


class CountingUnit(UnitOfWork):
    def fetch(self, sql, parameters):
        self.source.reads += 1
        return super().fetch(sql, parameters)


class Database:
    """The least that an engine does for its units of work, on a real store. It counts the statements that read."""

    def __init__(self, opened):
        program = project.compile_sources({"bank.osy": PROGRAM}).program
        self.schema = program.schema
        self.store = opened
        opened.prepare(list(self.schema.tables.values()))
        self.catalog = Catalog(self.schema, opened.dialect, program.types)
        self.queued = {}
        self.reads = 0

    def recent(self, key):
        return self.queued.get(key)

    def before_read(self, tables):
        """Queued rows are only ever read by id here."""

    def new_id(self):
        return str(uuid4())

    def now(self):
        return datetime.now(UTC)

    def unit(self):
        return CountingUnit(self.schema, self, SYSTEM)

    def entity(self, name):
        return self.schema.entities[name]

    def saved(self, name, **values):
        unit = self.unit()
        row = unit.create(self.entity(name), values)
        self.commit(unit)
        return row

    def fresh(self, row):
        """The same row in a new unit of work."""
        return self.unit().find(row.entity, row.id)

    def queue(self, unit):
        changes = unit.prepare()
        unit.accept(changes)
        self.queued.update({change.key: change.new for change in changes.rows})
        return changes

    def land(self, *successive):
        self.queued.clear()
        [failure] = self.store.commit([coalesce(successive)])
        if failure is not None:
            raise explain(self.schema, failure)

    def commit(self, unit, **owner):
        changes = unit.prepare(**owner)
        self.land(changes)
        unit.accept(changes)


@pytest.fixture
def database(database_url):
    opened = store.open_throwaway(database_url)
    yield Database(opened)
    opened.close()
