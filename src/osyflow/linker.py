"""Turns a compiled program into a `Program`, and holds the few helpers that only generated code calls.

It never imports the compiler, so that a cached program starts quickly.
"""

import marshal
from collections.abc import Callable
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any

from osyflow.library.context import current
from osyflow.library.errors import AssertionFailed, OverflowException, StackOverflowException
from osyflow.model.program import Program
from osyflow.model.resumable import MAX_DEPTH, Abandon

PROGRAM = "$program"
"""The global in which the generated module leaves its `Program`."""

CURRENT = "$current"
"""The global in which an old version finds the current `Program`."""

UNWINDING = (Exception, Abandon, AssertionFailed)
"""All that makes a `finally` run. The engine's other signals end a stretch that is then dropped, or a whole test."""


def link(compiled: bytes, onto: Program | None = None) -> Program:
    """Run what `emit` made. Each call gives a program with types and static fields of its own.

    What was emitted as an old version needs the current program, whose schema and enums it then shares.
    """
    namespace: dict[str, Any] = {"__name__": "osyflow.generated", "alarm": False, CURRENT: onto}
    for code in marshal.loads(compiled):
        exec(code, namespace)
    program: Program = namespace[PROGRAM]
    return program


def forget_statics(program: Program) -> None:
    """Static fields are initialised again on their next use."""
    program.namespace.update({name: None for name in program.namespace if name.startswith("statics of ")})


def too_deep(function: str, place: str) -> StackOverflowException:
    return StackOverflowException(f"Calls are nested {MAX_DEPTH:,} deep at {function} ({place}).")


def array_size(size: int) -> int:
    if size < 0:
        raise OverflowException
    return size


def stored_property(attribute: str) -> property:
    return property(attrgetter(attribute), lambda owner, value: setattr(owner, attribute, value))


def giving(value: Any) -> Callable[[], Any]:
    return lambda: value


def leave(manager: AbstractContextManager[None], error: BaseException | None) -> None:
    if error is None:
        manager.__exit__(None, None, None)
    else:
        manager.__exit__(type(error), error, error.__traceback__)


def as_system(code: Callable[[], Any]) -> Any:
    with current.get().as_system():
        return code()


def run_as(caller: str | Callable[[], Any], code: Callable[[], Any]) -> None:
    """`caller` is "System", "Anonymous", or the code that finds a principal's row."""
    with current.get().runas(caller if isinstance(caller, str) else as_system(caller)):
        code()


def task_succeeded(task: Any) -> bool:
    finished, failed = current.get().task_state(task)
    return finished and not failed


def principal_row(id: str | None) -> Any:
    unit = current.get().unit
    return None if id is None else unit.find(unit.schema.principal, id)
