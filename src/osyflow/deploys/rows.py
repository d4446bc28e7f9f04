"""Finds the rows that a new schema would lose or would not accept."""

from collections.abc import Callable, Iterator
from typing import Any

from osyflow.data.constraints import make_check, refuse, takes_null
from osyflow.data.tables import unique_index
from osyflow.deploys.changes import limits, new_invariants, type_text
from osyflow.deploys.defaults import Defaults
from osyflow.deploys.evaluating import Evaluation
from osyflow.deploys.matching import Matching, family_types, own_type
from osyflow.deploys.plans import Finding
from osyflow.library.errors import OsyException, ValidationException, translate
from osyflow.model.program import Program
from osyflow.model.schema import Entity, Field, Invariant
from osyflow.store import deploy_queries, previews
from osyflow.store.previews import Found
from osyflow.store.protocol import Viewer
from osyflow.store.tables import ID

_NARROWINGS: dict[tuple[str, str], Callable[[Any], bool]] = {
    ("long", "int"): lambda value: -(2**31) <= value < 2**31,
    ("long", "double"): lambda value: abs(value) < 2**53,  # the value has been cast, and only a larger one was rounded
}


def report(message: str, found: Found, noun: str = "row") -> Iterator[Finding]:
    if found:
        yield Finding(message, found.count, noun, found.ids)


def find_losses(matching: Matching, stored: Viewer) -> Iterator[Finding]:
    for entity in matching.dropped:
        rows = previews.find_rows(stored, entity.table, own_type(entity))
        yield from report(f"dropping the entity {entity.name} loses its rows", rows)
    for entity, before in matching.entities.items():
        for field in matching.dropped_fields(entity):
            rows = previews.find_holding(stored, before.table, own_type(before), field.column)
            heir = next((each for each in entity.fields.values() if matching.namesake(entity, each) is field), None)
            name = f"{entity.name}.{field.name}"
            change = f"changing {name} from {type_text(field)} to {type_text(heir)}" if heir else f"dropping {name}"
            yield from report(f"{change} loses its values", rows)


class RowChecks:
    """Only what the new schema adds is checked. `find` runs twice in a deploy: first with nobody kept waiting."""

    def __init__(self, old: Program, new: Program, matching: Matching, defaults: Defaults) -> None:
        self._matching = matching
        self._defaults = defaults
        self._invariants = {entity: new_invariants(old, new, was, entity) for entity, was in matching.entities.items()}
        self._passed: set[int] = set()
        """The hash of each row that has kept the invariants, so that the second run skips all but a few."""

    def tables(self, viewer: Viewer) -> set[str]:
        """By their former names, the tables whose values are checked or renamed."""
        matching = self._matching
        return {before.table for before in matching.dropped} | {
            before.table
            for entity, before in matching.entities.items()
            for field in entity.fields.values()
            if self._invariants[entity]
            or (former := matching.former(entity, field)) is None
            or matching.renamed_members(former)
            or self._suspects(viewer, former, field)
        }

    def find(self, stored: Viewer, evaluation: Evaluation) -> Iterator[Finding]:
        """`evaluation` sees the rows as the new schema would hold them."""
        matching, preview = self._matching, evaluation.store
        for entity in matching.dropped:
            rows = previews.find_rows(stored, entity.table, own_type(entity), deploy_queries.HAS_LIVE_RUN)
            yield from report(f"the entity {entity.name} is dropped while runs are live on it", rows, "run")
        for entity, before in matching.entities.items():
            if entity.is_abstract and not before.is_abstract:
                rows = previews.find_rows(preview, entity.table, own_type(entity))
                yield from report(f"{entity.name} becomes abstract, and has rows of its own", rows)
            findings = [each for field in entity.fields.values() for each in self._check_field(preview, entity, field)]
            yield from findings
            if self._invariants[entity] and not findings:
                yield from self._check_invariants(evaluation, entity, self._invariants[entity])
        for entity in matching.new.entities.values():
            if entity.table in matching.tables:
                yield from self._check_uniques(preview, entity)

    def _check_field(self, preview: Viewer, entity: Entity, field: Field) -> Iterator[Finding]:
        former, types = self._matching.former(entity, field), own_type(entity)
        check = make_check(entity, field)
        if former is None:
            try:
                if check is not None:
                    check(self._defaults.value_of(entity, field))
            except ValidationException as error:
                message = f"{str(error).rstrip('.')}: the new field needs a default that suits the rows that exist"
                yield from report(message, previews.find_rows(preview, entity.table, types))
            return
        if (suspects := self._suspects(preview, former, field)) is not None:
            yield from _check_values(preview, entity, field, former, suspects)
        if field.kind == "row" and not self._keeps_targets(former, field):
            column = self._matching.new.tables[entity.table].column(field.column)
            targets = family_types(self._matching.new.entities[field.target])
            rows = previews.find_dangling(preview, entity.table, types, column, targets)
            yield from report(f"{entity.name}.{field.name} would refer to no {field.target}", rows)

    def _suspects(self, preview: Viewer, former: Field, field: Field) -> str | None:
        """A condition that holds for every row that the field might no longer accept, unless there can be none."""
        is_stricter = any(_is_stricter(name, limits(former).get(name), each) for name, each in limits(field).items())
        may_be_blank = field.kind == "string" and field.required and not former.required
        retyped = former.kind != field.kind and bool(limits(field))
        if is_stricter or may_be_blank or retyped or (former.kind, field.kind) in _NARROWINGS:
            return "1 = 1"
        conditions = [previews.is_null(field.column)] * (takes_null(former) and not takes_null(field))
        if field.kind == "enum":
            renamed = self._matching.renamed_members(former)
            had = {renamed.get(name, name) for name in former.enum.members} if former.kind == "enum" else None
            if had is None or not had.issubset(field.enum.members):
                conditions.append(previews.is_other_than(preview.dialect, field.column, list(field.enum.members)))
        return " OR ".join(conditions) or None

    def _keeps_targets(self, former: Field, field: Field) -> bool:
        matching = self._matching
        allowed = {matching.entities.get(each) for each in matching.new.entities[field.target].family()}
        return former.kind == "row" and allowed.issuperset(matching.old.entities[former.target].family())

    def _check_uniques(self, preview: Viewer, entity: Entity) -> Iterator[Finding]:
        matching = self._matching
        family = [member for member in entity.family() if member in matching.entities]
        varying = {field for _, field in self._defaults.varying}
        for unique in entity.uniques:
            fields = [entity.fields[name] for name in unique.fields]
            formers = [[matching.former(member, field) for field in fields] for member in family]
            if varying.intersection(fields) or self._was_unique(family, formers):
                continue
            rows = previews.find_repeated(preview, matching.new.tables[entity.table], unique_index(entity, unique))
            yield from report(f"{entity.name}({', '.join(unique.fields)}) is to be unique, and has repeats", rows)

    def _was_unique(self, family: list[Entity], formers: list[list[Field | None]]) -> bool:
        """Whether one former index covered these fields in all of these entities' rows."""
        covering = [
            {
                (owner, unique.fields)
                for owner in self._matching.entities[member].lineage()
                for unique in owner.uniques
                if unique.fields == tuple(field and field.name for field in fields)
            }
            for member, fields in zip(family, formers, strict=True)
        ]
        return not covering or bool(set.intersection(*covering))

    def _check_invariants(self, evaluation: Evaluation, entity: Entity, checked: list[Invariant]) -> Iterator[Finding]:
        table = self._matching.new.tables[entity.table]
        broken: dict[str, Found] = {}
        for page in previews.pages(evaluation.store, table.name, own_type(entity), table.names):
            fresh = [record for record in page if hash(record) not in self._passed]
            with evaluation.entered():
                evaluation.unit.arriving = []  # their references are then loaded together
                for record, row in [(record, _adopt(evaluation, entity, record)) for record in fresh]:
                    problems = [row] if isinstance(row, str) else [_breach(entity, row, each) for each in checked]
                    for problem in filter(None, problems):
                        broken[problem] = broken.get(problem, Found()).add(record[0])
                    if not any(problems):
                        self._passed.add(hash(record))
        for problem, rows in broken.items():
            yield from report(problem, rows)


def _adopt(evaluation: Evaluation, entity: Entity, record: tuple[Any, ...]) -> Any:
    """The row, or else what is wrong with it."""
    try:
        return evaluation.unit.adopt(entity, record[:-1], frozenset())
    except OsyException:
        return f"rows of {entity.name} hold values that cannot be read, so its invariants cannot be checked"


def _breach(entity: Entity, row: Any, invariant: Invariant) -> str | None:
    try:
        return None if invariant.holds(row) else f"{entity.name} breaks its invariant '{invariant.text}'"
    except Exception as error:
        return f"the invariant '{invariant.text}' of {entity.name} throws {type(translate(error)).__name__}"


def _is_stricter(name: str, before: Any, limit: Any) -> bool:
    if before is None:
        return True
    if name == "Precision":
        return bool(limit[1] < before[1] or limit[0] - limit[1] < before[0] - before[1])
    return bool(limit > before if name == "Min" else limit < before)


def _check_values(preview: Viewer, entity: Entity, field: Field, former: Field, suspects: str) -> Iterator[Finding]:
    check, fits = make_check(entity, field), _NARROWINGS.get((former.kind, field.kind))
    kind = entity.row_class.layout.table.column(field.column).kind
    rows, first = Found(), ""
    for page in previews.pages(preview, entity.table, own_type(entity), (ID, field.column), suspects):
        for row_id, held, _ in page:
            try:
                value = preview.dialect.decode(kind, held)
                if fits and value is not None and not fits(value):
                    refuse(entity, field, "", f"cannot hold {value} as {field.kind}")
                if check is not None:
                    check(value)
            except (ValidationException, ArithmeticError, TypeError, ValueError) as error:
                unreadable = f"{entity.name}.{field.name} holds a value of the wrong type"
                first = first or (str(error).rstrip(".") if isinstance(error, OsyException) else unreadable)
                rows = rows.add(row_id)
    yield from report(first, rows)
