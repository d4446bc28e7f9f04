"""What the engine stores about a run. These shapes are the stored format: changing one needs a migration.

They hold plain data, and so no cycle, which lets the most numerous stay out of garbage collection.
"""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

RunKey = tuple[str, str]
"""A row's id and a workflow's name."""
JobKey = tuple[str, str, str, str]

Status = Literal["Running", "Faulted", "Succeeded", "Failed", "Cancelled"]
ENDED = frozenset({"Succeeded", "Failed", "Cancelled"})

JobKind = Literal[
    "start",  # start the run, if nobody has
    "consider",  # start it if its Autostart condition holds
    "await",  # start it if need be, and tell the sender how it ends
    "release",  # the sender has stopped waiting
    "event",
    "stop",
    "deleted",  # the row is gone
    "retry",  # an operator gives the run's faults new attempts
    "check",  # something that `complete when` reads has changed
    "clock",
    "resume",  # go on with strands that are ready
    "rescue",  # run `on Faulted` in place of a job that has no attempt left
    "timer",  # a `Task.Delay` is over
    "wake",  # an awaited child has ended
    "migrate",  # move the run to the current version; never stored
    "move",  # offer the next page of runs the current version
    "handler",  # an app event, for one `[On]` function
    "tick",  # a schedule
]
TIMED = frozenset({"clock", "timer", "tick"})
STARTS = frozenset({"start", "consider", "await"})
FOR_STRANDS = frozenset({"resume", "timer", "wake"})
NO_WORKFLOW = ""
"""The workflow of a handler's or a schedule's job."""


class Waiter(Struct, frozen=True, gc=False, array_like=True):
    """One `await` of a child. `wait` is unique to it, so a late answer to an earlier one is recognised."""

    run: RunKey
    strand: int
    wait: str
    releasing: bool = False
    """It has called the child off, and stays only to learn whether the child had succeeded."""


class Details(Struct, frozen=True, gc=False, omit_defaults=True):
    """A job's payload. Each kind uses a few of the fields."""

    name: str = ""
    """The event, clock, handler or schedule."""
    values: Any = None
    """Encoded: an event's arguments, an app event, or the exception for `on Faulted`."""
    parameters: tuple[str, ...] = ()
    """The names of the event's arguments, since the run may be on another version than the raiser."""
    actor: str | None = None
    trusted: bool = False
    """Raised by the system or by a body, so `Candidates` does not apply."""
    public: bool = False
    """Raised over HTTP, so only an event with `[Authorize]` or a slot with `Candidates` may take it."""
    key: str | None = None
    """An event's key, a clock's reminder, or a schedule's timetable."""
    link: tuple[int, str, str] | None = None
    """The visit, state and slot of the callback link that raised the event."""
    explicit: bool = False
    """A start by a bare `Workflow.Run`, a correlated event, or a stop that runs no body."""
    deferred: bool = False
    """A start that nobody waits for."""
    has_held: bool = False
    """An earlier attempt at this `consider` found that the `Autostart` condition held."""
    creator: RunKey | None = None
    """The run that created the row. For a `move`, the last run that has had its turn."""
    waiter: Waiter | None = None
    outcome: Status | Literal["Released", "Cycle"] | None = None
    message: str | None = None
    strands: tuple[int, ...] = ()
    starts: tuple[JobKey, ...] = ()
    """The starts that must be done before the strands go on."""
    rank: tuple[int, int] = (0, 0)
    """Orders clocks that are due together."""
    failed: Job | None = None


NO_DETAILS = Details()


class Job(Struct, frozen=True, gc=False, array_like=True):
    """One piece of deferred work. Without `due_at` it has no attempt left, and waits for an operator."""

    row_id: str
    workflow: str
    kind: JobKind
    id: str
    due_at: int | None
    attempts: int = 0
    deaths: int = 0
    """How often a worker has died while it held this job."""
    holder: str | None = None
    details: Details = NO_DETAILS

    @property
    def run(self) -> RunKey:
        return self.row_id, self.workflow

    @property
    def key(self) -> JobKey:
        return self.row_id, self.workflow, self.kind, self.id

    @property
    def order(self) -> tuple[int, tuple[int, int], str]:
        return self.due_at or 0, self.details.rank, self.id


class Clock(Struct, frozen=True, omit_defaults=True):
    """An armed clock. It has run for `used` before `since`, and is due once it has run for `length`."""

    owner: str
    """`Expire`, `Deadline` or a slot's name."""
    length: int
    since: int | None
    """None while it is paused."""
    reminder: str = ""
    repeating: bool = False
    used: int = 0
    due_at: int | None = None
    job: str | None = None


class Fault(Struct, frozen=True, omit_defaults=True):
    """A job that has failed, and is being retried or is `exhausted`."""

    kind: JobKind
    job: str
    message: str
    arm: str = ""
    exhausted: bool = False
    cleanup: bool = False
    reminder_of: str = ""


class Entry(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """One line of a run's history."""

    kind: str
    at: int
    source: str | None = None
    target: str | None = None
    slot: str | None = None
    actor: str | None = None
    message: str | None = None
    stack: str | None = None


class Run(Struct, omit_defaults=True, gc=False):
    """A run. A stretch edits a shallow copy, so the collections are replaced and never changed in place."""

    status: Status = "Running"
    state: str | None = None
    """None until the run has entered a state."""
    version: int = 0
    holder: str | None = None
    """The worker that has its lease."""
    started_at: int = 0
    message: str | None = None
    code: int = 0
    """The number of the deployed version whose code it runs."""

    recent: tuple[Entry, ...] = ()
    """The end of its history. Most runs have no more, and so need no other row."""
    spilled: bool = False
    """Earlier history is in a table of its own."""
    begun: bool = False
    """Something of its first step has landed."""
    origin: Literal["autostart", "bare", "await"] = "autostart"
    creator: RunKey | None = None
    waiters: tuple[Waiter, ...] = ()
    made: tuple[str, ...] = ()
    """The last rows that it created whose `Autostart` condition did not yet hold."""
    assigned: str | None = None
    """What a handler has put in the tracked field, if that is not the state."""
    visit: int = 0
    entered: bool = False
    """The visit's `enter` has finished."""
    opened_at: int | None = None
    """When the visit's slots opened and its clocks were armed."""
    deadline_armed: bool = False
    completed: bool = False
    answers: dict[str, str | None] = {}
    """Who answered each answered slot."""
    breaches: dict[str, int] = {}
    """When each slot that is past its budget fell due."""
    clocks: tuple[Clock, ...] = ()
    faults: tuple[Fault, ...] = ()
    parked_arms: tuple[str, ...] = ()
    strands: int = 0
    """How many have not finished."""
    last_part: int = 0
    litter: bool = False
    """There may be parts that no strand will remove: tasks' results and shared objects."""
    undos_owed: int = 0
    last_sent: tuple[int, str] | None = None
    """The due time and id of its latest message, once it has raised an event."""

    def agrees_with(self, held: object) -> bool:
        """Whether its row's tracked field holds what it last wrote, if it has written anything."""
        return self.state is None or held == (self.assigned or self.state)


to_json = msgspec.json.Encoder().encode
_read_run = msgspec.json.Decoder(Run).decode
_read_details = msgspec.json.Decoder(Details).decode
read_entries = msgspec.json.Decoder(list[Entry]).decode


def run_from_row(row: Sequence[Any]) -> Run:
    run = _read_run(row[7])
    run.status, run.state, run.version, run.holder, run.started_at, run.message, run.code = row[:7]
    return run


def run_to_row(key: RunKey, run: Run, now: int) -> tuple[Any, ...]:
    rest = replace(run, status="Running", state=None, version=0, holder=None, started_at=0, message=None, code=0)
    data = to_json(rest).decode()
    return *key, run.status, run.state, run.version, run.holder, run.started_at, now, run.message, run.code, data


def job_from_row(row: Sequence[Any]) -> Job:
    row_id, workflow, kind, job_id, due_at, attempts, deaths, holder, payload = row
    return Job(row_id, workflow, kind, job_id, due_at, attempts, deaths, holder, _read_details(payload))


def job_to_row(job: Job) -> tuple[Any, ...]:
    return *job.key, job.due_at, job.attempts, job.deaths, job.holder, to_json(job.details).decode()
