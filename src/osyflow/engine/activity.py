"""What every piece of running Osy# code has around it, whether it is a function call or a workflow's step."""

import logging
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from random import Random
from typing import TYPE_CHECKING, Any, NoReturn

from osyflow import data
from osyflow.engine import inspection, renaming
from osyflow.engine.changes import JobChange
from osyflow.engine.codec import Heap
from osyflow.engine.database import STARVING_AFTER, UnitStore
from osyflow.engine.hot_rows import Unit
from osyflow.engine.records import NO_DETAILS, NO_WORKFLOW, Details, Job, JobKey, JobKind, Run, RunKey, to_json
from osyflow.engine.signals import Outage, Shutdown
from osyflow.engine.world import to_datetime, to_microseconds
from osyflow.library.errors import (
    InvalidOperationException,
    NotFoundException,
    NullReferenceException,
    OsyException,
    TimeoutException,
    ValidationException,
)
from osyflow.model.program import Workflow
from osyflow.store.writes import Guard

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine
    from osyflow.engine.versions import Version
    from osyflow.query import Catalog

logger = logging.getLogger("osyflow")
program_logger = logging.getLogger("osyflow.app")

TURN_SECONDS = 0.01
"""How long code may compute before other work gets a turn."""
STARVING_TURN_SECONDS = 1.0
"""The same, for code that keeps losing a row to that other work. It is well within a lease."""


def _only_in_bodies(*_: Any) -> NoReturn:
    raise InvalidOperationException("This can only be used in a workflow's body.")


def _only_in_tests(*_: Any) -> NoReturn:
    raise InvalidOperationException("This can only be used in a test.")


class Activity:
    """The shared part of `library.context.Context`, and the unit of work's `Source`."""

    __slots__ = ("computed", "current", "depth", "engine", "jobs", "program", "unit", "version")

    key: RunKey | None = None
    request: Any = None
    """The HTTP request that it serves, if any."""
    repeatable = True
    """After a lost race it can simply be run again."""

    def __init__(self, engine: Engine, caller: str, version: Version | None = None) -> None:
        self.engine = engine
        self.current = engine.versions.current
        self.version = version = version or self.current
        """Whose code it runs: the current one, unless it is a step of a run that has stayed behind."""
        self.program = version.program
        self.unit: data.UnitOfWork = Unit(version.program.schema, self, caller)  # type: ignore[arg-type]
        self.jobs: dict[JobKey, JobChange] = {}
        """What the next checkpoint does to jobs."""
        self.depth = 0
        self.computed = 0.0
        """Seconds of CPU since the last checkpoint, counted in whole turns."""

    @property
    def store(self) -> UnitStore:
        return self.engine.unit_store

    @property
    def catalog(self) -> Catalog:
        return self.version.catalog

    def new_id(self) -> str:
        return self.engine.world.new_id()

    @property
    def is_superseded(self) -> bool:
        return self.current is not self.engine.versions.current

    def has_met_a_deploy(self, outage: Outage) -> bool:
        """Whether a statement only met a schema that has just changed, so that the code can be run again."""
        self.engine.versions.refresh()
        return self.is_superseded and not outage.cut_a_commit

    @property
    def lost_races(self) -> int:
        """How often it has had to start again, if it is now first in line for a row."""
        return 0

    def close(self) -> None:
        """Let go of everything. That breaks the cycles, so nothing waits for the garbage collector."""
        self.unit.close()
        del self.unit

    def before_read(self, tables: frozenset[str]) -> None:
        """Only a step can have anything queued."""

    def rely_on(self, guard: Guard) -> None:
        """It has read values that are not yet durable. Nothing may come of it until the guard has held."""

    def note_unstarted(self, row_id: str) -> None:
        """It has created a row whose `Autostart` condition does not yet hold."""

    def before_call(self) -> None:
        """An outside call is about to be made."""

    def land(self) -> None:
        """Make what is queued durable."""

    @property
    def random(self) -> Random:
        return self.engine.world.random

    @property
    def egress(self) -> tuple[str, ...] | None:
        return self.program.egress

    @property
    def max_response_bytes(self) -> int:
        return self.engine.settings.max_response_bytes

    @property
    def stubs(self) -> dict[str, Callable[..., Any]]:
        return self.engine.stubs or {}

    def now(self) -> datetime:
        return to_datetime(self.engine.world.now())

    def durable_now(self) -> datetime:
        return self.now()

    def as_system(self) -> AbstractContextManager[None]:
        return self.unit.acting_as(data.SYSTEM)

    def principal(self, principal_id: str | None) -> Any:
        entity = self.program.schema.principal
        return None if principal_id is None or entity is None else self.unit.reference(entity, principal_id)

    # A stub runs as part of whatever reached it, and may do these two.

    def set_clock(self, instant: datetime) -> None:
        if self.engine.stubs is None:
            _only_in_tests()
        self.engine.world.frozen_at = to_microseconds(instant)

    def set_stub(self, name: str, stub: Callable[..., Any]) -> None:
        if self.engine.stubs is None:
            _only_in_tests()
        self.engine.stubs[name] = stub

    # Secrets and logs.

    def secret(self, name: str) -> str:
        return self.engine.secrets.value(name)

    def printable(self, text: str) -> str:
        return self.engine.secrets.printable(text)

    def log(self, level: int, message: str, error: BaseException | None = None) -> None:
        if program_logger.isEnabledFor(level):
            detail = error.m_ToString() if isinstance(error, OsyException) else error
            row_id, workflow = self.key or (None, None)
            text = self.printable(message if detail is None else f"{message}\n{detail}")
            program_logger.log(level, "%s", text, extra={"workflow": workflow, "row_id": row_id})

    # Sharing the thread.

    def tick(self) -> None:
        engine = self.engine
        spent = engine.scheduler.monotonic() - engine.scheduler.turn_began
        limit = engine.settings.cpu_seconds
        if self.computed + spent > limit:  # the alarm stays on, so that no loop can catch this and go on
            frames = (
                frame
                for frame, _ in traceback.walk_stack(sys._getframe())
                if frame.f_code.co_filename.lower().endswith(".osy")
            )
            place = next((f" at {frame.f_code.co_filename}:{frame.f_lineno}" for frame in frames), "")
            raise TimeoutException(
                f"The code{place} computed for more than {limit:g} seconds (the setting cpu_seconds)."
            )
        self.program.namespace["alarm"] = False
        if spent > (TURN_SECONDS if self.lost_races < STARVING_AFTER else STARVING_TURN_SECONDS):
            self.computed += spent
            if engine.abandoning:
                raise Shutdown
            self.yield_turn()

    def yield_turn(self) -> None:
        self.engine.scheduler.yield_turn()

    # The outside.

    def call_outside(self, name: str, arguments: Sequence[Any], perform: Callable[[], Any]) -> Any:
        self.before_call()
        return self.engine.outside.call(name, arguments, perform)

    def call_extern(self, name: str, arguments: Sequence[Any]) -> Any:
        return self.engine.outside.call_extern(self, name, arguments)

    # Jobs.

    def send(self, kind: JobKind, run: RunKey, details: Details = NO_DETAILS, due_at: int | None = None) -> Job:
        """Store a job with the next checkpoint."""
        job = self.new_job(kind, run, details, due_at)
        self.jobs[job.key] = (None, job)
        return job

    def new_job(self, kind: JobKind, run: RunKey, details: Details = NO_DETAILS, due_at: int | None = None) -> Job:
        world = self.engine.world
        return Job(
            run[0], run[1], kind, world.new_token(), world.now() if due_at is None else due_at, 0, 0, None, details
        )

    def pack(self, values: Sequence[Any]) -> Any:
        """An event's values, as data that another unit of work can unpack."""
        if not values:
            return None
        packed = Heap(self).encode(tuple(values))
        size, limit = len(to_json(packed)), self.engine.settings.max_event_bytes
        if size > limit:
            raise ValidationException(
                f"The event's arguments take {size:,} bytes, and the limit is {limit:,} (the setting max_event_bytes)."
            )
        return packed

    def event_details(
        self, workflow: str, event: str, arguments: Sequence[Any], key: str | None, **options: Any
    ) -> Details:
        names = tuple([parameter.name for parameter in self.program.workflows[workflow].events[event].parameters])
        return Details(event, self.pack(arguments), names, key=key, **options)

    def workflow_of(self, key: RunKey, run: Run | None) -> Workflow:
        """As the run's own version has it."""
        return inspection.version_of(self.engine, run).program.workflows[key[1]]

    def unpack(self, packed: Any) -> Sequence[Any]:
        return () if packed is None else Heap(self).decode(packed)

    def publish(self, event: Any) -> None:
        packed = self.pack([self.require(event, "event")])
        classes = {cls.__qualname__ for cls in type(event).__mro__}  # by name, since old code has classes of its own
        for handler in self.current.program.handlers:
            if handler.event.__qualname__ in classes:
                self.send("handler", (self.new_id(), NO_WORKFLOW), Details(name=handler.name, values=packed))

    # Reading runs.

    def require(self, value: Any, what: str = "row") -> Any:
        if value is None:
            raise NullReferenceException(f"The {what} is null.")
        return value

    def readable_run(self, workflow: str, row: Any) -> RunKey:
        if not self.unit.is_system and not self.unit.may_read(self.require(row)):
            raise NotFoundException(f"{row!r} was not found.")
        return renaming.run_key(self.engine.versions.renames, (self.require(row).id, workflow))

    def workflows_of(self, workflow: str | None, row: Any) -> Sequence[str]:
        return (
            [workflow]
            if workflow
            else [each.name for each in self.current.reactions[self.require(row).entity].tracking]
        )

    def peek_run(self, key: RunKey) -> Run | None:
        return inspection.read_run(self.engine, key)

    def status(self, workflow: str, row: Any) -> str | None:
        run = self.peek_run(self.readable_run(workflow, row))
        return None if run is None else run.status

    def history(self, workflow: str, row: Any) -> Sequence[tuple[Any, ...]]:
        key = self.readable_run(workflow, row)
        self.land()
        return [
            (entry.kind, to_datetime(entry.at), entry.source, entry.target, entry.slot, entry.actor, entry.message)
            for entry in inspection.read_history(self.engine, key, self.peek_run(key))
        ]

    idempotency_key: Callable[..., Any] = _only_in_bodies
    retarget: Callable[..., Any] = _only_in_bodies
    answered_by: Callable[..., Any] = _only_in_bodies
    callback_url: Callable[..., Any] = _only_in_bodies
    begin_saga: Callable[..., Any] = _only_in_bodies
    complete_saga: Callable[..., Any] = _only_in_bodies
    delay: Callable[..., Any] = _only_in_bodies
    when_all: Callable[..., Any] = _only_in_bodies
    when_any: Callable[..., Any] = _only_in_bodies
    completed_task: Callable[..., Any] = _only_in_bodies
    task_state: Callable[..., Any] = _only_in_bodies
    task_result: Callable[..., Any] = _only_in_bodies
    settle: Callable[..., Any] = _only_in_tests
    settle_all: Callable[..., Any] = _only_in_tests
    restart: Callable[..., Any] = _only_in_tests
    runas: Callable[..., Any] = _only_in_tests
