"""A workflow and its parts, in the shape of `model.program`."""

from typing import TYPE_CHECKING

from msgspec import Struct, field

from osyflow.check.symbols.base import Code, Parameter, Symbol
from osyflow.diagnostics import Span

if TYPE_CHECKING:
    from osyflow.check.symbols.data import Collection, Entity, Enum, Field
    from osyflow.syntax.tree import Outcome


class Event(Symbol, kw_only=True):
    parameters: tuple[Parameter, ...]
    authorize: list[Code] = field(default_factory=list)
    """Rules over `this.Item` and `user`, which must all hold."""
    correlate: Code | None = None
    """A condition over `this.Item` and the event's parameters, to be run as a query."""
    renamed_from: str | None = None


class Reminder(Symbol, kw_only=True):
    """`after` and `then_every` have one parameter, `Within`."""

    after: Code
    then_every: Code | None
    accrues: bool | None
    body: Code


class Budget(Struct, eq=False):
    """An `Expire`, a `Deadline` or a slot's `Finished`."""

    span: Span
    within: Code | None
    body: Code | None
    """`on Expire`, `on Deadline` or `Unfinished`."""
    accrues: bool = True
    reminders: list[Reminder] = field(default_factory=list)


class Requirement(Symbol, kw_only=True):
    """Both take the event's parameters, and see `actor`."""

    must: Code
    message: Code


class Slot(Symbol, kw_only=True):
    event: Event
    candidates: Code | None = None
    requires: list[Requirement] = field(default_factory=list)
    finished: Budget | None = None


class State(Symbol, kw_only=True):
    terminal: Outcome | None = None
    enter: Code | None = None
    exit: Code | None = None
    message: Code | None = None
    arms: dict[str, Code] = field(default_factory=dict)
    """By the name of the slot or event that they are written on."""
    slots: dict[str, Slot] = field(default_factory=dict)
    expire: Budget | None = None
    complete_when: Code | None = None
    on_complete: Code | None = None
    on_faulted: Code | None = None
    """It has one parameter, the exception."""


class Workflow(Symbol, kw_only=True):
    """`entity`, `field`, `enum` and `initial` are None only in a program that has errors."""

    entity: Entity | None = None
    enum: Enum | None = None
    tracks_span: Span
    initial: State | None = None
    states: dict[str, State] = field(default_factory=dict)
    """In source order, terminals included."""
    autostart: bool | Code = False
    start: Code | None = None
    events: dict[str, Event] = field(default_factory=dict)
    arms: dict[str, Code] = field(default_factory=dict)
    on_faulted: Code | None = None
    deadline: Budget | None = None
    retry_attempts: Code | None = None
    retry_after: Code | None = None
    retry_max_delay: Code | None = None
    accrues: frozenset[str] | None = None
    service_hours: Code | None = None
    watches: list[Collection] = field(default_factory=list)
    """The child collections that some `complete when` reads."""
    renamed_from: str | None = None
    field: Field | None = None
