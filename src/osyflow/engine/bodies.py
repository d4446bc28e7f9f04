"""What a workflow's body can ask for."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from osyflow.engine import callbacks, clocks, events, renaming, sagas, tasks
from osyflow.engine.records import STARTS, Details
from osyflow.engine.step import Step
from osyflow.library.errors import InvalidOperationException
from osyflow.library.values import snapshot
from osyflow.model.resumable import Saga, Task


class BodyContext(Step):
    """The `library.context.Context` of a step. What it asks of other runs is stored with its next checkpoint."""

    __slots__ = ()

    def commit(self) -> None:
        raise InvalidOperationException("In a workflow, UnitOfWork.Commit() cannot be reached through a delegate.")

    def discard(self) -> None:
        self.unit.discard(self.item, self.workflow.field)

    def run_workflow(self, workflow: str, row: Any) -> None:
        self.send("start", self.readable_run(workflow, row), Details(explicit=True, deferred=True))

    def raise_event(self, workflow: str, row: Any, event: str, arguments: Sequence[Any], key: str | None) -> None:
        details = self.event_details(workflow, event, arguments, events.key_of(key), actor=self.actor, trusted=True)
        self.send("event", self.readable_run(workflow, row), details)

    def correlate(self, workflow: str, event: str, arguments: Sequence[Any], key: str | None) -> str:
        rows = events.correlated_rows(self, workflow, event, arguments)
        if len(rows) != 1:
            return "Ambiguous" if rows else "NoSuchKey"
        run = self.peek_run((rows[0].id, workflow))
        if not events.is_heard(self.workflow_of((rows[0].id, workflow), run), run, event):
            return "NotRunning"
        self.raise_event(workflow, rows[0], event, arguments, key)
        return "Deposited"

    def redeem(self, token: str, json: str) -> None:
        self.send("event", *callbacks.read_link(self, token, json))

    def stop(self, workflow: str | None, row: Any) -> None:
        for name in self.workflows_of(workflow, row):
            self.send("stop", self.readable_run(name, row), Details(actor=self.actor))

    def idempotency_key(self) -> str:
        job = self.trigger.job
        stretch = "start" if job.kind in STARTS else (job.kind == "event" and job.details.key) or job.kind + job.id
        run = (self.key[0], renaming.first_name(self.engine.versions.renames, self.key[1]))
        return hashlib.sha256(repr((run, stretch, self.calls)).encode()).hexdigest()[:32]

    def retarget(self) -> None:
        clocks.retarget(self)

    def answered_by(self, slot: str) -> str | None:
        return self.run.answers.get(slot)

    def callback_url(self, slot: str) -> str:
        return callbacks.make_link(self, slot)

    def begin_saga(self) -> Saga:
        return Saga([])

    def complete_saga(self, saga: Saga) -> None:
        sagas.complete(self, saga)

    def delay(self, span: timedelta) -> Task:
        return tasks.delay(self, self.require(span, "span"))

    def when_all(self, members: Sequence[Task]) -> Task:
        return tasks.join(self, "all", snapshot(members))

    def when_any(self, members: Sequence[Task]) -> Task:
        return tasks.join(self, "any", snapshot(members))

    def completed_task(self, value: Any) -> Task:
        return tasks.completed(self, value)

    def task_state(self, task: Task) -> tuple[bool, bool]:
        return tasks.state(self, task)

    def task_result(self, task: Task) -> Any:
        return tasks.result(self, task)
