"""Flattens steps to numbered blocks that jump to each other, and finds the locals that each block needs."""

import ast
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import count
from typing import assert_never

from msgspec import Struct

from osyflow.emit import flow, runtime
from osyflow.emit import python as py
from osyflow.emit.imports import Imports
from osyflow.model.outline import LOOP

FRAME, VALUE, THROWN = "$frame", "$value", "$thrown"


class Branch(Struct):
    """Go to `target` if `test` holds, and else on with the same block. With no test, always."""

    test: ast.expr | None
    target: Block


class Park(Struct):
    """Stop at a checkpoint. The other fields are those of its `Label` and its `Site`."""

    at: flow.Suspend
    resume: Block
    guarded: bool
    cleaning: bool
    nesting: tuple[str, ...]
    path: tuple[tuple[int, int], ...]
    cleanups: tuple[tuple[flow.Finally, tuple[str, ...]], ...]
    """Each `finally` that it is in, with the jumps that may be waiting for it to end."""


class Block(Struct, eq=False):
    """A throw anywhere in it goes to `handler`, with the exception in `THROWN`, or else out of the function."""

    handler: Block | None
    instructions: list[ast.stmt | Branch | Park] = []


class _Guard(Struct):
    """A `finally` that is still to run, and the ways out that have asked for it."""

    step: flow.Finally
    cleanup: Block
    exits: dict[str, flow.Target | None] = {}


def flatten(steps: list[flow.Step], imports: Imports, *, resumable: bool) -> list[Block]:
    """The first block is the entry. No block runs off its end, provided that `steps` do not."""
    flattener = _Flattener(imports, resumable)
    flattener.steps(steps)
    return flattener.blocks


class _Flattener:
    def __init__(self, imports: Imports, resumable: bool) -> None:
        self._imports = imports
        self._resumable = resumable
        self._handler: Block | None = None
        self._current = Block(None)
        self.blocks = [self._current]
        self._guards: list[_Guard] = []
        self._targets: dict[flow.Target, tuple[Block, int]] = {}
        self._nesting: list[str] = []
        self._forks = count()
        self._cleaning: list[_Guard] = []
        self._path: list[tuple[int, int]] = []

    def _new(self) -> Block:
        return Block(self._handler)

    def _add(self, *instructions: ast.stmt | Branch | Park) -> None:
        self._current.instructions += instructions

    def _start(self, block: Block) -> None:
        self.blocks.append(block)
        self._current = block

    def _enter(self, block: Block) -> None:
        self._add(Branch(None, block))
        self._start(block)

    def _target(self, target: flow.Target) -> Block:
        block = self._new()
        self._targets[target] = (block, len(self._guards))
        return block

    @contextmanager
    def _inside(self, part: str, handler: Block | None) -> Iterator[None]:
        outer, self._handler = self._handler, handler
        self._nesting.append(part)
        yield
        self._nesting.pop()
        self._handler = outer

    @contextmanager
    def _along(self, fork: int, arm: int) -> Iterator[None]:
        self._path.append((fork, arm))
        yield
        self._path.pop()

    def steps(self, steps: list[flow.Step]) -> None:
        for step in steps:
            match step:
                case ast.stmt():
                    self._add(step)
                case flow.Choice():
                    self._choice(step)
                case flow.Jump():
                    self._jump(step.target)
                case flow.Leave():
                    self._leave(step)
                case flow.Block():
                    end = self._target(step.end)
                    self.steps(step.body)
                    self._enter(end)
                case flow.Loop():
                    self._loop(step)
                case flow.Each():
                    self._each(step)
                case flow.Catch():
                    self._catch(step)
                case flow.Finally():
                    self._finally(step)
                case flow.Suspend():
                    self._suspend(step)
                case _:
                    assert_never(step)

    def _choice(self, choice: flow.Choice) -> None:
        end = self._new()
        bodies = [self._new() for _ in choice.arms]
        for arm, body in zip(choice.arms, bodies, strict=True):
            self.steps(arm.prelude)
            self._add(Branch(arm.test, body))
        fork = next(self._forks)
        with self._along(fork, 0):
            self.steps(choice.otherwise)
        for number, (arm, body) in enumerate(zip(choice.arms, bodies, strict=True), 1):
            self._add(Branch(None, end))
            self._start(body)
            with self._along(fork, number):
                self.steps(arm.body)
        self._enter(end)

    def _loop(self, loop: flow.Loop) -> None:
        top, again, end = self._new(), self._target(loop.again), self._target(loop.end)
        with self._inside(loop.name, self._handler), self._along(next(self._forks), LOOP):
            self._enter(top)
            self.steps(loop.prelude)
            if not py.is_true(loop.test):
                self._add(Branch(py.negate(loop.test), end))
            self.steps(loop.body)
            self._enter(again)
            self.steps(loop.tail)
            self._add(Branch(None, top))
        self._start(end)

    def _each(self, each: flow.Each) -> None:
        snapshot, position = py.load(each.snapshot), py.load(each.position)
        self._add(py.assign(snapshot, each.items), py.assign(position, py.constant(0)))
        more = py.compare(position, ast.Lt, py.call(py.load("len"), snapshot))
        take = py.assign(each.variable, py.item(snapshot, position))
        advance = py.assign(position, ast.BinOp(position, ast.Add(), py.constant(1)))
        self._loop(flow.Loop(each.name, [], more, [take, advance, *each.body], [], each.end, each.again))

    def _jump(self, target: flow.Target) -> None:
        block, guards = self._targets[target]
        if len(self._guards) == guards:
            self._add(Branch(None, block))
        else:
            self._guards[-1].exits[target.kind] = target
            self._clean_up(target.kind, py.null(), py.null())

    def _leave(self, leave: flow.Leave) -> None:
        if self._guards:
            self._guards[-1].exits[leave.kind] = None
            self._clean_up(leave.kind, leave.value, py.null(), leave.line)
        else:
            result = runtime.resumable_result if self._resumable else runtime.plain_result
            self._add(py.at(ast.Return(result(leave.kind, leave.value, self._imports)), leave.line))

    def _clean_up(self, exit: str, result: ast.expr, error: ast.expr, line: int = 0) -> None:
        guard = self._guards[-1]
        self._add(
            py.at(py.assign(guard.step.result, result), line or guard.step.line),
            py.assign(guard.step.error, error),
            py.assign(guard.step.exit, py.constant(exit)),
            Branch(None, guard.cleanup),
        )

    def _catch(self, catch: flow.Catch) -> None:
        landing, passing, end = self._new(), self._new(), self._new()
        with self._inside("try", landing):
            self._enter(self._new())
            self.steps(catch.body)
            self._add(Branch(None, end))
        self._start(passing)
        self._add(ast.Raise(py.load(THROWN)))
        self._start(landing)
        self._add(Branch(py.negate(py.call(py.load("isinstance"), py.load(THROWN), py.load("Exception"))), passing))
        self._add(py.assign(catch.error, runtime.translated(py.load(THROWN), self._imports)))
        with self._inside("catch", self._handler):
            self.steps(catch.handler)
        self._enter(end)

    def _finally(self, step: flow.Finally) -> None:
        landing, failed, end = self._new(), self._new(), self._new()
        guard = _Guard(step, Block(failed))
        self._guards.append(guard)
        with self._inside(step.name, landing):
            self._enter(self._new())
            self.steps(step.body)
            self._clean_up("end", py.null(), py.null())
        self._start(landing)
        self._translate_thrown()
        if self._resumable:
            with self._when(py.call(py.load("isinstance"), py.load(THROWN), runtime.abandon(self._imports))):
                self._clean_up("abandon", py.null(), py.load(THROWN))
        self._clean_up("throw", py.null(), py.load(THROWN))
        self._guards.pop()

        self._cleaning.append(guard)
        with self._inside("finally", failed):
            self._start(guard.cleanup)
            self.steps(step.cleanup)
        self._cleaning.pop()
        self._enter(self._new())
        self._go_on(guard)
        self._add(Branch(None, end))

        self._start(failed)
        self._translate_thrown()
        self._go_on_abandoning(step, py.load(THROWN), py.load(THROWN))
        self._add(py.at(ast.Raise(py.load(THROWN)), step.line))
        self._start(end)

    def _translate_thrown(self) -> None:
        thrown = py.load(THROWN)
        is_error = py.call(py.load("isinstance"), thrown, py.load("Exception"))
        self._add(py.assign(thrown, ast.IfExp(is_error, runtime.translated(thrown, self._imports), thrown)))

    @contextmanager
    def _when(self, test: ast.expr) -> Iterator[None]:
        """What is added inside must end by leaving its block."""
        taken, before = self._new(), self._current
        self._add(Branch(test, taken))
        self._start(taken)
        yield
        self._current = before

    def _go_on(self, guard: _Guard) -> None:
        """After a clean-up, take the way out that it delayed."""
        step = guard.step
        self._go_on_abandoning(step, py.load(step.error), py.call(runtime.abandon(self._imports)))
        with self._when(py.equals(step.exit, "throw")):
            self._add(py.at(ast.Raise(py.load(step.error)), step.line))
        for kind, target in guard.exits.items():
            with self._when(py.equals(step.exit, kind)):
                if target is not None:
                    self._jump(target)
                else:
                    self._leave(flow.Leave("goto" if kind == "goto" else "return", py.load(step.result), step.line))

    def _go_on_abandoning(self, step: flow.Finally, in_flight: ast.expr, if_abandoned_meanwhile: ast.expr) -> None:
        """An abandoned body meets no `catch` on its way out, even when its clean-up has failed."""
        if not self._resumable or self._cleaning:
            return
        abandoned = py.attribute(py.load(FRAME), "abandoned")
        with self._when(py.equals(step.exit, "abandon")):
            self._add(py.assign(abandoned, py.constant(False)))
            self._abandon(in_flight, step.line)
        with self._when(abandoned):
            self._add(py.assign(abandoned, py.constant(False)))
            self._abandon(if_abandoned_meanwhile, step.line)

    def _abandon(self, error: ast.expr, line: int) -> None:
        if self._guards:
            self._clean_up("abandon", py.null(), error)
        else:
            self._enter(Block(None))
            self._add(py.at(ast.Raise(error), line))

    def _suspend(self, suspend: flow.Suspend) -> None:
        resume = self._new()
        cleanups = tuple((guard.step, tuple(guard.exits)) for guard in self._cleaning)
        place = tuple(self._nesting), tuple(self._path), cleanups
        self._add(Park(suspend, resume, bool(self._guards), bool(self._cleaning), *place))
        self._start(resume)
        with self._when(py.is_not_null(py.load(THROWN))):
            self._add(py.at(ast.Raise(py.load(THROWN)), suspend.line))
        if suspend.result is not None:
            self._add(py.assign(suspend.result, py.load(VALUE)))


def leaves(instruction: ast.stmt | Branch | Park) -> bool:
    """Whether the rest of its block is never reached."""
    if isinstance(instruction, Branch):
        return instruction.test is None
    return isinstance(instruction, Park | ast.Return | ast.Raise)


def reachable(blocks: list[Block]) -> list[Block]:
    """The blocks that can run, in order, each cut after the instruction that leaves it."""
    found, pending = {blocks[0]}, [blocks[0]]
    while pending:
        block = pending.pop()
        last = next(index for index, instruction in enumerate(block.instructions) if leaves(instruction))
        del block.instructions[last + 1 :]
        for successor in _successors(block):
            if successor not in found:
                found.add(successor)
                pending.append(successor)
    return [block for block in blocks if block in found]


def _successors(block: Block) -> Iterator[Block]:
    if block.handler is not None:
        yield block.handler
    for instruction in block.instructions:
        if isinstance(instruction, Branch):
            yield instruction.target
        elif isinstance(instruction, Park):
            yield instruction.resume


def live_locals(blocks: list[Block], tracked: Container[str]) -> dict[Block, set[str]]:
    """For each block, those of `tracked` that may be read, from its start, before they are next assigned."""
    effects = {block: [_effect(each, tracked) for each in reversed(block.instructions)] for block in blocks}
    live: dict[Block, set[str]] = {block: set() for block in blocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            needed: set[str] = set()
            for assigned, read, successor in effects[block]:
                needed -= assigned
                needed |= read
                if successor is not None:
                    needed |= live[successor]
            if block.handler is not None:
                needed |= live[block.handler]
            if needed != live[block]:
                live[block] = needed
                changed = True
    return live


def _effect(instruction: ast.stmt | Branch | Park, tracked: Container[str]) -> tuple[set[str], set[str], Block | None]:
    """What the instruction assigns, what it reads, and where it may go."""
    code: ast.AST | None
    successor: Block | None
    match instruction:
        case Branch():
            code, successor = instruction.test, instruction.target
        case Park():
            code, successor = instruction.at.signal, instruction.resume
        case _:
            code, successor = instruction, None
    names = [node for node in ast.walk(code) if isinstance(node, ast.Name) and node.id in tracked] if code else []
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return assigned, {name.id for name in names if isinstance(name.ctx, ast.Load)}, successor
