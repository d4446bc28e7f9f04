"""Finding runs and rows by what an operator has typed or picked."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Self

from msgspec import Struct, structs

from osyflow.app import arguments
from osyflow.console import forms, statements
from osyflow.console.visit import Visit, is_id
from osyflow.engine.records import RunKey
from osyflow.library.errors import ValidationException
from osyflow.library.values import Type
from osyflow.model.schema import Entity
from osyflow.operations import Filter, RunSummary, listing
from osyflow.operations.filters import LIVE
from osyflow.store.protocol import Store
from osyflow.store.run_queries import Condition

CONCERNS = {
    "faulted": ("Faulted", "Out of attempts, and waiting for you"),
    "retrying": ("Retrying", "A step failed, and will be tried again"),
    "overdue": ("Overdue", "An answer is past its time"),
    "old": ("On an old version", "Not moved by the latest deploy"),
}
NO_STATE = "-"
"""In a filter, stands for the runs whose first step has not landed."""

_EQUALITY = re.compile(r"(\w+) *= *(.+)").fullmatch


def row_conditions(visit: Visit, entities: list[Entity], text: str) -> list[tuple[Entity, Condition]]:
    """For each entity that could match: an id, `Field=value`, or text that the row contains."""
    schema, dialect = visit.program.schema, visit.reader.dialect
    name, wanted = ("Id", text) if is_id(text) else named.groups() if (named := _EQUALITY(text)) else ("", "")
    found, problem = [], None
    for entity in entities:
        table = schema.tables[entity.table]
        if field := next((each for each in entity.fields.values() if each.name.lower() == name.lower()), None):
            kind = Type("Guid") if field.kind == "row" else arguments.field_type(schema, field)
            try:
                value = arguments.to_osy(None, forms.to_data(field.name, kind, wanted), kind, field.name)
                found.append((entity, statements.row_equals(dialect, table, field.column, value)))
            except ValidationException as error:
                problem = error  # another entity's field of that name may be of another type
    if problem and not found:
        raise problem
    return found or [(entity, statements.row_contains(schema.tables[entity.table], text)) for entity in entities]


class RunSearch(Struct, frozen=True):
    """The filters of the list of runs. `status` is a status, `live`, or one of `CONCERNS`."""

    q: str = ""
    workflow: str = ""
    state: str = ""
    status: str = ""

    @classmethod
    def of(cls, given: Mapping[str, str]) -> Self:
        return cls(*(given.get(name, "").strip() for name in cls.__struct_fields__))

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in structs.asdict(self).items() if value}

    def runs(
        self, visit: Visit, store: Store, after: RunKey = listing.TOP, *, live: bool = False
    ) -> Iterator[RunSummary]:
        """Newest first. With `live`, those that have ended are left out unless the filter asks for them."""
        statuses, further = self._by_status(visit.version)
        state = self.state or None
        if state == NO_STATE:
            state, further = None, [*further, ("coalesce(state, '') = ?", "")]
        wanted = Filter(workflow=self.workflow or None, state=state, statuses=statuses or LIVE * live)
        wanted = wanted.checked(visit.program)
        if self.q:
            searches = self._by_row(visit, wanted)
        else:
            searches = listing.plan_searches(store, visit.program, wanted, visit.now)
        return listing.merged(store.read, [(scope, conditions + further) for scope, conditions in searches], after)

    def _by_status(self, version: int) -> tuple[tuple[str, ...], list[Condition]]:
        known: dict[str, tuple[tuple[str, ...], list[Condition]]] = {
            "": ((), []),
            "live": (LIVE, []),
            "retrying": (("Running",), [statements.HAS_FAULT]),
            "overdue": (LIVE, [statements.HAS_BREACH]),
            "old": (LIVE, [("code <> ?", version)]),
        }
        return known.get(self.status, ((self.status,), []))

    def _by_row(self, visit: Visit, wanted: Filter) -> list[listing.Search]:
        """The rows are found first, and their runs by key."""
        program = visit.program
        if is_id(self.q):  # the row may be gone
            by_row = [[("row_id = ?", self.q.lower())]]
        else:
            names = [wanted.workflow] if wanted.workflow else program.workflows
            entities = list(dict.fromkeys(program.workflows[name].entity for name in names))
            found = row_conditions(visit, entities, self.q)
            within = dict.fromkeys(statements.run_of_row(program.schema.tables[e.table], each) for e, each in found)
            by_row = [[each] for each in within]
        by_status = [[("status = ?", status)] for status in wanted.statuses] or [[]]
        return [("1 = 1", [*wanted.by_name(), *row, *status]) for row, status in product(by_row, by_status)]
