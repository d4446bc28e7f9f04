"""The checks that need other rows: uniqueness, references and invariants."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from osyflow import data
from osyflow.data.tables import unique_index
from osyflow.engine.activity import Activity
from osyflow.engine.engine import Engine
from osyflow.library.errors import InvalidOperationException, translate
from osyflow.model.schema import Entity
from osyflow.store.protocol import Row
from osyflow.store.staging import Staging
from osyflow.store.tables import ID, Index
from osyflow.transfer.columns import types_of
from osyflow.transfer.problems import Problem, Problems


class _Unit(data.UnitOfWork):
    """Sees the database as it will be once the staged rows have landed."""

    __slots__ = ("staged", "staging")
    staging: Staging
    staged: frozenset[str]

    def before_read(self, tables: frozenset[str]) -> frozenset[str]:
        return tables & self.staged

    def fetch(self, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        self.arriving = [] if self.regroups else None
        return self.staging.read_as_landed(sql, parameters)


class Context(Activity):
    """Runs defaults and invariants on the importing thread, which it shares with nothing."""

    def __init__(self, engine: Engine, entity: Entity, staging: Staging) -> None:
        super().__init__(engine, data.SYSTEM)
        unit = self.unit = _Unit(engine.program.schema, cast("data.Source", self))
        unit.staging, unit.staged = staging, frozenset({entity.table})

    def recent(self, key: data.RowKey) -> None:
        """Nothing is queued."""

    def tick(self) -> None:
        """No other work waits for a turn."""

    def call_outside(self, name: str, arguments: Sequence[Any], perform: Callable[[], Any]) -> Any:
        return perform()

    def call_extern(self, name: str, arguments: Sequence[Any]) -> Any:
        raise InvalidOperationException(f"An import calls no extern, so it cannot call '{name}'.")


def _kin(entity: Entity) -> list[Entity]:
    """The entities whose declarations may bear on an imported row."""
    return list(dict.fromkeys([*entity.lineage(), *entity.family()]))


def _report(problems: Problems, findings: list[Row], column: str, word: Callable[[Any], str]) -> None:
    for number, line, detail, _ in findings:
        problems.add(Problem(line, number, column, word(detail)))
    if findings:
        problems.count += findings[0][-1] - len(findings)


def check_uniqueness(entity: Entity, staging: Staging, problems: Problems, *, with_ids: bool) -> None:
    def check(index: Index, column: str, rule: str) -> None:
        repeated, taken = staging.find_repeated(index, problems.limit), staging.find_taken(index, problems.limit)
        _report(problems, repeated, column, lambda line: f"{rule} The row on line {line} has the same.")
        _report(problems, taken, column, lambda row_id: f"{rule} The stored row {row_id} has the same.")

    if with_ids:
        check(Index("", (ID,), unique=True), "Id", "it must be unique.")
    for owner in _kin(entity):
        for unique in owner.uniques:
            check(unique_index(owner, unique), " and ".join(unique.fields), unique.message or "it must be unique.")


def check_references(engine: Engine, entity: Entity, staging: Staging, problems: Problems) -> None:
    schema = engine.program.schema
    for owner in _kin(entity):
        for field in owner.fields.values():
            if field.kind == "row" and field.owner == owner.name:
                column, target = schema.tables[entity.table].column(field.column), schema.entities[field.target]
                findings = staging.find_dangling(column, types_of(owner), types_of(target), problems.limit)
                _report(problems, findings, field.name, f"there is no {target.name} with the id {{}}.".format)


def check_invariants(context: Context, entity: Entity, staging: Staging, problems: Problems) -> Iterator[int]:
    """Gives the number of the last row that it has judged, every so often."""
    if not any(owner.invariants for owner in _kin(entity)):
        return
    unit, unmasked = context.unit, frozenset[str]()
    for page in staging.sound_rows():
        unit.arriving = []  # so that what the rows refer to is loaded for many of them at once
        rows = [unit.adopt(entity.root, record[:-2], unmasked) for record in page]
        for row, record in zip(rows, page, strict=True):
            for invariant in row.layout.invariants:
                try:
                    if invariant.holds(row):
                        continue
                    message = invariant.message or f"the row breaks the invariant '{invariant.text}'."
                except Exception as error:
                    message = f"the invariant '{invariant.text}' cannot be judged: {translate(error)}"
                problems.add(Problem(record[-1], record[-2], None, context.printable(message)))
        unit.close()
        yield page[-1][-2]
