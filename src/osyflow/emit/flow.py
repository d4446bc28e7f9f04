"""Control flow, between the typed tree and Python.

A body is lowered once, to these steps. Their leaves are Python expressions and simple statements that hold no
checkpoint and assign no local on the way. `structured` prints steps as nested Python, and `machine` as a loop over
blocks that can stop and be entered again.
"""

import ast
from typing import Literal

from msgspec import Struct

from osyflow.model.outline import Site


class Target(Struct, eq=False):
    """Where a jump leads: the end of a loop or a block, or the tail of a loop."""

    kind: Literal["break", "continue"]
    used: bool = False


class Jump(Struct):
    target: Target


class Arm(Struct):
    """`prelude` runs, if no earlier arm was taken, before `test` is read."""

    prelude: list[Step]
    test: ast.expr
    body: list[Step]


class Choice(Struct):
    arms: list[Arm]
    otherwise: list[Step] = []


class Block(Struct):
    end: Target
    body: list[Step]


class Loop(Struct):
    """Repeats `prelude`, `test`, `body` and `tail`. `name` is what a parked frame calls it."""

    name: str
    prelude: list[Step]
    test: ast.expr
    body: list[Step]
    tail: list[Step]
    end: Target
    again: Target


class Each(Struct):
    """Runs `body` with `variable` set to each of `items`, a sequence that nothing changes.

    A frame keeps the sequence in the local `snapshot`, and its place there in `position`.
    """

    name: str
    variable: str
    items: ast.expr
    body: list[Step]
    end: Target
    again: Target
    snapshot: str
    position: str


class Catch(Struct):
    """When `body` throws what Osy# can catch, `handler` runs with the Osy# exception in the local `error`."""

    body: list[Step]
    error: str
    handler: list[Step]


class Finally(Struct):
    """`cleanup` runs however `body` ends, with what is being thrown, or None, in the local `error`.

    A frame keeps the way out in the local `exit`, and the result or move that waits for the clean-up in `result`.
    """

    name: str
    body: list[Step]
    cleanup: list[Step]
    error: str
    exit: str
    result: str
    line: int


class Leave(Struct):
    """The end of the function. The value of a `goto` is the pair of the state's name and whether it is fresh."""

    kind: Literal["return", "goto"]
    value: ast.expr
    line: int


class Suspend(Struct):
    """A checkpoint: hands `signal` to the engine, and puts the answer in the local `result`."""

    label: str
    signal: ast.expr
    result: str | None
    line: int
    site: Site
    """What is known of it before the code is flattened."""
    spare: tuple[str, ...]
    """Locals to save even if nothing reads them again. All of them have been assigned."""
    touched: int
    """How many of the function's locals have been mentioned so far."""


Step = ast.stmt | Jump | Choice | Block | Loop | Each | Catch | Finally | Leave | Suspend


def only_if(test: ast.expr, body: list[Step], otherwise: list[Step] | None = None) -> Choice:
    return Choice([Arm([], test, body)], otherwise or [])
