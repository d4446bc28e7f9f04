"""The tables and triggers that a program needs.

The triggers keep workflows right when other tools write the tables. They only leave a job or refuse the write: no
Osy# condition is judged in SQL.
"""

from collections.abc import Iterator
from typing import Any

from osyflow.model.program import Program, Workflow
from osyflow.model.schema import Entity, Field
from osyflow.store import engine_tables
from osyflow.store.dialects import Dialect
from osyflow.store.tables import ID, TYPE, Kind, Table, Trigger, quote, quote_all


def definitions(program: Program, dialect: Dialect) -> tuple[list[Table], list[Trigger]]:
    """The arguments for `Store.prepare`. The program's schema must be bound."""
    triggers = {
        trigger.name: trigger
        for workflow in program.workflows.values()
        for trigger in _Triggers(workflow, program.schema.tables[workflow.entity.table], dialect).all()
    }
    return [*engine_tables.TABLES, *program.schema.tables.values()], list(triggers.values())


class _Triggers:
    def __init__(self, workflow: Workflow, table: Table, dialect: Dialect) -> None:
        self._workflow = workflow
        self._table = table
        self._dialect = dialect
        self._name = self._text(workflow.name)

    def all(self) -> Iterator[Trigger]:
        workflow = self._workflow
        yield from self._refusals()
        run = self._run("NEW")
        if workflow.autostart is True:
            yield self._own_job("start", "INSERT", f"NOT EXISTS ({run})")
        elif workflow.autostart:
            yield self._own_job("consider", "INSERT", f"NOT EXISTS ({run})")
            yield self._own_job("consider", "UPDATE", f"NOT EXISTS ({run})")
        yield self._own_job("deleted", "DELETE", f"EXISTS ({self._run('OLD')})")
        if any(state.complete_when for state in workflow.states.values()):
            yield self._own_job("check", "UPDATE", f"EXISTS ({run})")
            for child, reference in workflow.watches:
                yield from self._child_jobs(child, reference)

    def _refusals(self) -> Iterator[Trigger]:
        workflow, differs = self._workflow, self._dialect.differs
        field = workflow.field
        new, old = f"NEW.{quote(field.column)}", f"OLD.{quote(field.column)}"
        owned = f"{workflow.entity.name}.{field.name} is tracked by workflow '{workflow.name}'"
        openings = {field.default() if field.default else None, self._table.column(field.column).default}
        strange = " AND ".join(sorted(f"{new} {differs} {self._text(opening)}" for opening in openings))
        # SQLite's REPLACE overwrites a row without firing the triggers for an update or a delete.
        # The `||` keeps a planner that has no statistics from choosing the index on status over the key.
        replaced = f"EXISTS ({self._run('NEW')} AND status || '' IN ('Running', 'Faulted') AND state {differs} {new})"
        yield self._own(
            "refuse",
            "INSERT",
            f"({strange}) OR {replaced}",
            refusal=f"{owned}: leave it out of the insert, and raise an event of the workflow to change it",
        )
        recorded = f"EXISTS ({self._run('NEW')} AND state = {new})"
        events = f" ({', '.join(workflow.events)})" if workflow.events else ""
        yield self._own(
            "refuse",
            "UPDATE",
            f"{new} {differs} {old} AND NOT {recorded}",
            refusal=f"{owned}: raise an event of the workflow{events} to change it",
        )
        yield self._own(
            "keep_id",
            "UPDATE",
            f"NEW.{ID} <> OLD.{ID}",
            refusal=f"workflow '{workflow.name}' knows each {workflow.entity.name} by its id, which cannot change",
        )

    def _child_jobs(self, child: Entity, reference: Field) -> Iterator[Trigger]:
        # Whether the parent has a run is not asked: the transaction that starts one may not have committed yet.
        new, old = f"NEW.{quote(reference.column)}", f"OLD.{quote(reference.column)}"
        moved = f" AND {old} {self._dialect.differs} {new}"
        cases: list[tuple[str, Any, str, str]] = [
            ("added", "INSERT", new, ""),
            ("changed", "UPDATE", new, ""),
            ("moved", "UPDATE", old, moved),
            ("removed", "DELETE", old, ""),
        ]
        for purpose, event, parent, also in cases:
            name = f"osy_{self._workflow.name}:{child.table}:{reference.column}:{purpose}"
            yield Trigger(name, child.table, event, f"{parent} IS NOT NULL{also}", self._job("check", parent))

    def _own_job(self, kind: str, event: str, condition: str) -> Trigger:
        return self._own(kind, event, condition, statement=self._job(kind, f"{_row(event)}.{ID}"))

    def _own(self, purpose: str, event: Any, condition: str, *, statement: str = "", refusal: str = "") -> Trigger:
        entity = self._workflow.entity
        if entity.base is not None:
            family = ", ".join(self._text(member.name) for member in entity.family())
            condition = f"{_row(event)}.{TYPE} IN ({family}) AND ({condition})"
        name = f"osy_{self._workflow.name}:{purpose}:{event.lower()}"
        return Trigger(name, entity.table, event, condition, statement, refusal)

    def _run(self, row: str) -> str:
        return f"SELECT 1 FROM osy_run WHERE row_id = {row}.{ID} AND workflow = {self._name}"

    def _job(self, kind: str, row_id: str) -> str:
        now = self._dialect.now
        if self._dialect.name == "postgresql":
            now = f"CAST(extract(epoch FROM {now}) * 1000000 AS bigint)"
        values = {
            "row_id": row_id,
            "workflow": self._name,
            "kind": self._text(kind),
            "id": f"CAST({self._dialect.new_guid} AS text)",
            "due_at": now,
            "attempts": "0",
            "deaths": "0",
            "payload": "'{}'",
        }
        return f"INSERT INTO {engine_tables.JOB.name} ({quote_all(values)}) VALUES ({', '.join(values.values())})"

    def _text(self, value: object) -> str:
        return self._dialect.literal(Kind.TEXT, value)


def _row(event: str) -> str:
    return "OLD" if event == "DELETE" else "NEW"
