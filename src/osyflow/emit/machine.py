"""Prints steps as one loop over numbered blocks.

That form has no nesting for Python to refuse, and can be entered at any block, which is how a frame resumes.
"""

import ast
from collections.abc import Mapping, Sequence

from msgspec import Struct

from osyflow.check import typed
from osyflow.diagnostics import Span
from osyflow.emit import flow, runtime
from osyflow.emit import python as py
from osyflow.emit.blocks import FRAME, THROWN, VALUE, Block, Branch, Park, flatten, live_locals, reachable
from osyflow.emit.imports import Imports

PARAMETERS = (FRAME, VALUE, THROWN)
_BLOCK, _SAVED, _LABEL = "$block", "$saved", "$label"
_MOST_QUOTED = 40


class Saved(Struct, frozen=True):
    """How a frame holds a local. One with no `name` is a value computed before the checkpoint, for use after it."""

    name: str | None
    type: str
    statement: typed.Node | None
    """Where it was made."""
    source: Span | None = None
    """For one with no name, the expression whose value it is."""


class Stop(Struct, frozen=True):
    """A checkpoint, with the locals that it saves, by the names that they are saved under."""

    park: Park
    live: dict[str, str]
    spare: dict[str, str]


def flat(steps: list[flow.Step], imports: Imports) -> list[ast.stmt]:
    """The body of a plain function."""
    blocks = reachable(flatten(steps, imports, resumable=False))
    return [py.assign(_BLOCK, py.constant(0)), _Printer(blocks, {}, imports).loop()]


def resumable(
    steps: list[flow.Step], arguments: Sequence[str], saved: Mapping[str, Saved], imports: Imports
) -> tuple[list[ast.stmt], list[Stop]]:
    """The body of a function of `PARAMETERS`. `saved` has every local, in the order in which they were made."""
    blocks = reachable(flatten(steps, imports, resumable=True))
    live = live_locals(blocks, saved)
    order = {local: number for number, local in enumerate(saved)}
    parks = [each for block in blocks for each in block.instructions if isinstance(each, Park)]
    stops = [_stop(park, sorted(live[park.resume], key=order.__getitem__), saved) for park in parks]
    kept = {stop.park.resume: stop.live | stop.spare for stop in stops}
    given = live[blocks[0]].union(*(park.at.spare for park in parks))
    printer = _Printer(blocks, kept, imports)

    # A local can seem to be needed on a path that never assigns it, as when a `finally` goes on in two ways.
    start = [py.assign(local, py.null()) for local in sorted(live[blocks[0]].difference(arguments))]
    start += printer.entry(blocks[0], _names([each for each in arguments if each in given], saved))
    body = [
        py.assign(_SAVED, py.attribute(py.load(FRAME), "locals")),
        py.assign(_LABEL, py.attribute(py.load(FRAME), "label")),
        py.when(py.is_null(py.load(_LABEL)), *start),
        *(py.when(py.equals(_LABEL, park.at.label), *printer.entry(park.resume, kept[park.resume])) for park in parks),
        printer.loop(),
    ]
    return body, stops


def _stop(park: Park, live: list[str], saved: Mapping[str, Saved]) -> Stop:
    names = _names([*live, *(local for local in park.at.spare if local not in live)], saved)
    entries = [*names.items()]
    return Stop(park, dict(entries[: len(live)]), dict(entries[len(live) :]))


def _names(locals: Sequence[str], saved: Mapping[str, Saved]) -> dict[str, str]:
    """The locals by their names in a frame. A name depends on nothing but the other locals saved with it."""
    names: dict[str, str] = {}
    counts: dict[str, int] = {}
    for local in locals:
        name = saved[local].name or _operand_name(saved[local].source)
        count = counts[name] = counts.get(name, 0) + 1
        names[name if count == 1 else f"{name} {count}"] = local
    return names


def _operand_name(source: Span | None) -> str:
    """It comes from the source's own words, so it does not change if another compiler holds other values beside it."""
    return "(operand)" if source is None else f"(value of {' '.join(source.text[:_MOST_QUOTED].split())})"


class _Printer:
    def __init__(self, blocks: list[Block], kept: Mapping[Block, Mapping[str, str]], imports: Imports) -> None:
        self._blocks = blocks
        self._numbers = {block: number for number, block in enumerate(blocks)}
        self._kept = kept
        self._imports = imports

    def entry(self, block: Block, names: Mapping[str, str]) -> list[ast.stmt]:
        restore = [py.assign(local, py.item(py.load(_SAVED), py.constant(name))) for name, local in names.items()]
        return [*restore, py.assign(_BLOCK, py.constant(self._numbers[block]))]

    def loop(self) -> ast.stmt:
        body = self._dispatch(0, len(self._blocks))
        handlers = tuple(self._numbers[block.handler] if block.handler else None for block in self._blocks)
        if any(handlers):
            land = [
                py.assign(_BLOCK, py.item(py.constant(handlers), py.load(_BLOCK))),
                py.when(py.is_null(py.load(_BLOCK)), ast.Raise()),
                py.assign(THROWN, py.load("$caught")),
            ]
            body = [ast.Try(body, [ast.ExceptHandler(runtime.unwinding(self._imports), "$caught", land)], [], [])]
        return ast.While(py.constant(True), body, [])

    def _dispatch(self, first: int, end: int) -> list[ast.stmt]:
        if end - first == 1:
            return [line for each in self._blocks[first].instructions for line in self._instruction(each)]
        middle = (first + end) // 2
        is_early = py.compare(py.load(_BLOCK), ast.Lt, py.constant(middle))
        return [ast.If(is_early, self._dispatch(first, middle), self._dispatch(middle, end))]

    def _instruction(self, instruction: ast.stmt | Branch | Park) -> list[ast.stmt]:
        if isinstance(instruction, Branch):
            jump = [py.assign(_BLOCK, py.constant(self._numbers[instruction.target])), ast.Continue()]
            return jump if instruction.test is None else [py.when(instruction.test, *jump)]
        if isinstance(instruction, Park):
            # The signal comes first: if making it throws, the frame still stands where it last did.
            kept = {name: py.load(local) for name, local in self._kept[instruction.resume].items()}
            park = [
                py.assign(VALUE, instruction.at.signal),
                py.assign(py.attribute(py.load(FRAME), "locals"), py.dict_of(kept)),
                py.assign(py.attribute(py.load(FRAME), "label"), py.constant(instruction.at.label)),
                ast.Return(py.load(VALUE)),
            ]
            return [py.at(statement, instruction.at.line) for statement in park]
        return [instruction]
