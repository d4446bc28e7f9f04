"""A workflow and its members.

The parser reports a setting or block given twice, and keeps the first. It also reports a missing `Within`, `After`,
`Must` or `Message` where one is required, and leaves an `ErrorExpression`. A missing `Tracks` or `Initial` is left to
the checker.
"""

import typing

from osyflow.syntax.tree.base import Identifier, Node
from osyflow.syntax.tree.code import Attribute, Block, Expression, Parameter

Outcome = typing.Literal["success", "error", "cancel"]


class Remind(Node, frozen=True):
    name: Identifier
    after: Expression
    then_every: Expression | None
    accrues: Expression | None
    body: Block


class Deadline(Node, frozen=True):
    within: Expression
    reminders: tuple[Remind, ...]


class Retry(Node, frozen=True):
    attempts: Expression | None
    after: Expression | None
    max_delay: Expression | None


class Event(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    name: Identifier
    parameters: tuple[Parameter, ...]


class ArmCase(Node, frozen=True):
    """`when (condition) { }`. The condition is None for `default { }`, which is always put last."""

    condition: Expression | None
    body: Block


class Arm(Node, frozen=True):
    """`on Trigger(parameters) { }`. A plain body is one case with no condition.

    The parameters are None when the parentheses are left out.
    """

    trigger: Identifier
    parameters: tuple[Parameter, ...] | None
    cases: tuple[ArmCase, ...]


class Requirement(Node, frozen=True):
    name: Identifier
    must: Expression
    message: Expression


class Finished(Node, frozen=True):
    within: Expression | None
    accrues: Expression | None
    reminders: tuple[Remind, ...]
    unfinished: Block | None


class Subscribe(Node, frozen=True):
    event: Identifier
    parameters: tuple[Parameter, ...]
    alias: Identifier | None
    candidates: Expression | None
    requirements: tuple[Requirement, ...]
    finished: Finished | None


class Expire(Node, frozen=True):
    """Either form: `Expire = within;` or `Expire { Within = ...; Accrues = ...; }`."""

    within: Expression
    accrues: Expression | None


class State(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    name: Identifier
    enter: Block | None
    exit: Block | None
    subscriptions: tuple[Subscribe, ...]
    expire: Expire | None
    complete_when: Expression | None
    arms: tuple[Arm, ...]


class Terminal(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    outcome: Outcome
    name: Identifier
    message: Expression | None
    enter: Block | None


class Workflow(Node, frozen=True):
    """Each setting is whatever expression was written; `Accrues = [A, B];` is a `Collection`.

    `states` holds states and terminals in source order.
    """

    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    tracks: Expression | None
    initial: Expression | None
    autostart: Expression | None
    accrues: Expression | None
    service_hours: Expression | None
    deadline: Deadline | None
    retry: Retry | None
    start: Block | None
    events: tuple[Event, ...]
    arms: tuple[Arm, ...]
    states: tuple[State | Terminal, ...]
