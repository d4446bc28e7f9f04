"""A compiled program, as the engine and the test runner see it."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from osyflow.model.renames import Renames

if TYPE_CHECKING:
    from osyflow.library.values import Type
    from osyflow.model.resumable import Frame, Goto, Resumable
    from osyflow.model.schema import Entity, Field, Schema

Rule = Any
"""A three-valued security rule over `this.Item` and the caller, as `query` judges it."""

OfItem = Callable[[Any], Any]
"""An expression of the workflow, given `this.Item`."""


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    default: Callable[[], Any] | None = None


class Function(Struct, frozen=True, eq=False):
    """A top-level function. `code` takes every argument by position, and checks `[Authorize]` itself."""

    name: str
    parameters: tuple[Parameter, ...]
    returns: Type
    code: Callable[..., Any]
    open_to_http: bool = False
    only_in_workflows: bool = False
    """It waits, so it has no plain form and `code` must not be called."""


class Body(Struct, frozen=True, eq=False):
    """A block of a workflow.

    `code(item, actor, *arguments)` takes all of the event's arguments (the exception, for `on Faulted`), whether or
    not the arm names them. A body that cannot checkpoint runs, and gives its `Goto` or None. One that can gives its
    first `Frame`, not yet started.
    """

    code: Callable[..., Goto | Frame | None]
    file: str = ""
    line: int = 0
    targets: tuple[str, ...] = ()
    """The states that its `goto` statements name, in source order."""


class Reminder(Struct, frozen=True, eq=False):
    """`after` and `then_every` take `this.Item` and the enclosing `Within`."""

    name: str
    after: Callable[[Any, timedelta | None], timedelta | None]
    body: Body
    then_every: Callable[[Any, timedelta | None], timedelta | None] | None = None
    accrues: bool | None = None
    """None follows the enclosing budget."""


class Budget(Struct, frozen=True, eq=False):
    """An `Expire`, a `Deadline` or a slot's `Finished`."""

    within: OfItem | None
    body: Body | None
    """`on Expire`, `on Deadline` or `Unfinished`."""
    accrues: bool = True
    reminders: tuple[Reminder, ...] = ()
    position: int = 0
    """Its offset in the source, which orders clocks that are due together."""


class Requirement(Struct, frozen=True, eq=False):
    """`must` and `message` take what a body takes."""

    name: str
    must: Callable[..., bool]
    message: Callable[..., str]


class Slot(Struct, frozen=True, eq=False):
    name: str
    event: str
    candidates: Rule | None = None
    requires: tuple[Requirement, ...] = ()
    finished: Budget | None = None


class State(Struct, frozen=True, eq=False):
    name: str
    terminal: Literal["success", "error", "cancel"] | None = None
    enter: Body | None = None
    exit: Body | None = None
    message: OfItem | None = None
    arms: dict[str, Body] = {}
    """By the name of the slot or event that they are written on."""
    slots: tuple[Slot, ...] = ()
    expire: Budget | None = None
    complete_when: OfItem | None = None
    on_complete: Body | None = None
    on_faulted: Body | None = None
    file: str = ""
    line: int = 0


class Event(Struct, frozen=True, eq=False):
    name: str
    parameters: tuple[Parameter, ...] = ()
    authorize: tuple[Rule, ...] = ()
    """All must hold."""
    correlate: Callable[..., Any] | None = None
    """Takes the event's arguments, and gives the `Query` of the rows that match."""


class Retry(Struct, frozen=True, eq=False):
    attempts: OfItem | None = None
    after: OfItem | None = None
    max_delay: OfItem | None = None


class Workflow(Struct, frozen=True, eq=False):
    name: str
    entity: Entity
    field: Field
    enum: Any
    """The tracked field's `Enum` class."""
    initial: str
    states: dict[str, State]
    """In source order, terminals included."""
    autostart: bool | OfItem = False
    start: Body | None = None
    events: dict[str, Event] = {}
    arms: dict[str, Body] = {}
    on_faulted: Body | None = None
    deadline: Budget | None = None
    retry: Retry = Retry()
    accrues: frozenset[str] | None = None
    service_hours: OfItem | None = None
    watches: tuple[tuple[Entity, Field], ...] = ()
    """The child collections that a `complete when` reads: the child entity, and its reference to the tracked row."""


class Schedule(Struct, frozen=True, eq=False):
    name: str
    cron: str
    zone: str
    code: Callable[[], Any]


class Handler(Struct, frozen=True, eq=False):
    """An `[On]` function. It hears instances of `event` and of its subclasses."""

    name: str
    event: type
    code: Callable[[Any], Any]


class Test(Struct, frozen=True, eq=False):
    """`code` runs as an anonymous caller, and enters its `[runas]` itself."""

    name: str
    file: str
    line: int
    code: Callable[[], Any]
    fixtures: tuple[Callable[[], Any], ...] = ()


class Program(Struct, frozen=True, eq=False):
    name: str
    schema: Schema
    namespace: dict[str, Any]
    """The generated module's globals. While `alarm` is true there, loops and recursion call `context.tick()`."""
    functions: dict[str, tuple[Function, ...]] = {}
    """Each name's overloads."""
    externs: dict[str, Function] = {}
    workflows: dict[str, Workflow] = {}
    schedules: tuple[Schedule, ...] = ()
    handlers: tuple[Handler, ...] = ()
    tests: tuple[Test, ...] = ()
    secrets: tuple[str, ...] = ()
    egress: tuple[str, ...] | None = None
    resumables: dict[str, Resumable] = {}
    closures: dict[str, Callable[..., Any]] = {}
    """Every lifted lambda and local function, and every function used as a value, by the stable name in its
    `__qualname__`. Captures are its leading parameters."""
    types: dict[str, type] = {}
    """The program's classes (anonymous ones too), exceptions and enums, by the stable name in their `__qualname__`."""
    renames: Renames = Renames()
    """The `[RenamedFrom]` attributes in its source."""
    outline: bytes = b""
    """A `model.outline.Outline`, as JSON."""
