"""Follows the calls that reach stubs, and tells which of them a crash made happen again."""

import gc
import sys
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from osyflow.data.rows import Row
from osyflow.engine.changes import Change, Trigger
from osyflow.engine.step import Step
from osyflow.library.context import current
from osyflow.library.errors import OsyException
from osyflow.library.members.http import parameter_count
from osyflow.model.program import Program
from osyflow.testing.harness import Stubs

Key = Literal["same", "changed", "missing", "unavailable"]


class Repeat(Struct, frozen=True):
    """A call that was made twice.

    `key` says what became of `Workflow.IdempotencyKey`: both calls carried the `same`, it `changed`, it was `missing`,
    or it is `unavailable`, as in a handler or a schedule. `noticed` means that a test failed by the repeat alone.
    """

    file: str
    line: int
    call: str
    key: Key
    noticed: bool = False


class _Call(Struct, eq=False):
    owner: Hashable
    """The run, or the job of the handler or schedule."""
    site: tuple[str, int, str]
    trigger: Trigger | None
    keys: frozenset[str]
    result: Any = None
    error: OsyException | None = None


class Calls(Stubs):
    """A test's stubs. With `absorbs_repeats`, a repeated call gets the first one's answer, and its stub is not run."""

    def __init__(self, program: Program, absorbs_repeats: bool) -> None:
        super().__init__()
        self.issued_keys: set[str] = set()
        self.repeats: list[Repeat] = []
        self._program = program
        self._absorbs_repeats = absorbs_repeats
        self._at_risk: list[_Call] = []
        self._lost: list[_Call] = []

    def __setitem__(self, name: str, stub: Callable[..., Any]) -> None:
        def followed(*arguments: Any) -> Any:
            return self._call(name, arguments, lambda: stub(*arguments))

        # `Http` gives a stub only the arguments that it takes, and the key may be in the others.
        def followed_request(url: Any, second: Any, third: Any = None, fourth: Any = None) -> Any:
            arguments = (url, second, third, fourth)
            return self._call(name, arguments, lambda: stub(*arguments[: parameter_count(stub)]))

        if name.startswith("Secret."):
            super().__setitem__(name, stub)
        else:
            super().__setitem__(name, followed_request if name.startswith("Http.") else followed)

    def note_landed(self, changes: Sequence[Change]) -> None:
        """Forget the calls that no crash can repeat any more."""
        done = {key[:2] for change in changes for key, (before, _) in change.jobs.items() if before is not None}
        self._at_risk = [
            call for call in self._at_risk if not (call.trigger.landed if call.trigger else call.owner in done)
        ]

    def note_crash(self) -> None:
        self._lost, self._at_risk = self._at_risk, []

    def _call(self, name: str, arguments: Sequence[Any], answer: Callable[[], Any]) -> Any:
        context: Any = current.get()
        trigger = context.trigger if isinstance(context, Step) else None
        owner = context.key if trigger else context.origin
        if owner is None:  # the test's own code, which no crash interrupts
            return answer()
        texts = list(_texts_in(arguments, self._program))
        keys = frozenset(key for key in self.issued_keys if any(key in text for text in texts))
        call = _Call(owner, (*self._place(name), name.partition("(")[0]), trigger, keys)
        self._at_risk.append(call)
        first = next((lost for lost in self._lost if (lost.owner, lost.site) == (owner, call.site)), None)
        if first is not None:
            self._lost.remove(first)
            self.repeats.append(Repeat(*call.site, _fate_of_key(first, call)))
            if self._absorbs_repeats:
                if first.error is not None:
                    raise first.error
                return first.result
        try:
            call.result = answer()
        except OsyException as error:
            call.error = error
            raise
        return call.result

    def _place(self, name: str) -> tuple[str, int]:
        stack = traceback.walk_stack(sys._getframe())
        places = ((frame.f_code.co_filename, line) for frame, line in stack)
        # An ordinary function looks for its own stub, so the line of the call is one frame further out.
        wanted = 1 if name.startswith("Http.") or name in self._program.externs else 2
        return [("", 0), *islice((place for place in places if place[0].lower().endswith(".osy")), wanted)][-1]


def _fate_of_key(first: _Call, second: _Call) -> Key:
    if not (first.keys and second.keys):
        return "missing" if second.trigger else "unavailable"
    return "same" if first.keys == second.keys else "changed"


def _texts_in(arguments: Sequence[Any], program: Program) -> Iterator[str]:
    """The strings at any depth in collections, the program's objects, and rows' own fields."""
    containers = (list, tuple, set, dict, *program.types.values())
    waiting, seen = list(arguments), set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, bytes | bytearray):
            yield value.decode(errors="replace")
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Row):
                waiting += value.values or ()
            elif isinstance(value, containers):
                waiting += gc.get_referents(value)
