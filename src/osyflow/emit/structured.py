"""Prints steps that hold no checkpoint as ordinary nested Python, which is the fastest form."""

import ast
from typing import assert_never

from osyflow.emit import flow, runtime
from osyflow.emit import python as py
from osyflow.emit.imports import Imports

# Python refuses more than 20 nested loops and `try` parts, and its compiler recurses over every other nesting.
_MOST_BLOCKS = 16
_MOST_DEPTH = 80


def fits(steps: list[flow.Step]) -> bool:
    """Whether Python's compiler would take the nested form of `steps`."""
    pending = [(steps, 0, 0)]
    while pending:
        steps, blocks, depth = pending.pop()
        if blocks > _MOST_BLOCKS or depth > _MOST_DEPTH:
            return False
        for step in steps:
            match step:
                case flow.Choice():
                    for number, arm in enumerate(step.arms, 1):
                        pending += [(arm.prelude, blocks, depth + number), (arm.body, blocks, depth + number)]
                    pending.append((step.otherwise, blocks, depth + len(step.arms)))
                case flow.Block() | flow.Each():
                    pending.append((step.body, blocks + 1, depth + 1))
                case flow.Loop():
                    pending += [(part, blocks + 1, depth + 2) for part in (step.prelude, step.body, step.tail)]
                case flow.Catch():
                    pending += [(step.body, blocks + 1, depth + 1), (step.handler, blocks + 2, depth + 2)]
                case flow.Finally():
                    pending += [(step.body, blocks + 3, depth + 1), (step.cleanup, blocks + 2, depth + 2)]
    return True


def nested(steps: list[flow.Step], imports: Imports) -> list[ast.stmt]:
    return _Printer(imports).steps(steps)


class _Level:
    """One Python loop. A jump past it sets a flag, breaks, and is taken again outside."""

    def __init__(self, *targets: flow.Target) -> None:
        self.targets = targets
        self.escapes: dict[flow.Target, str] = {}


class _Printer:
    def __init__(self, imports: Imports) -> None:
        self._imports = imports
        self._levels: list[_Level] = []
        self._flags = 0
        self._raised: list[str] = []

    def steps(self, steps: list[flow.Step]) -> list[ast.stmt]:
        return [statement for step in steps for statement in self._step(step)]

    def _step(self, step: flow.Step) -> list[ast.stmt]:
        match step:
            case ast.stmt():
                return [step]
            case flow.Choice():
                rest = self.steps(step.otherwise)
                for arm in reversed(step.arms):
                    choice = ast.If(arm.test, py.suite(self.steps(arm.body)), rest)
                    rest = [*self.steps(arm.prelude), choice]
                return rest
            case flow.Jump():
                return self._jump(step.target)
            case flow.Leave():
                return [py.at(ast.Return(runtime.plain_result(step.kind, step.value, self._imports)), step.line)]
            case flow.Block():
                if not step.end.used:
                    return self.steps(step.body)
                self._levels.append(_Level(step.end))
                return self._close(ast.While(py.constant(True), [*self.steps(step.body), ast.Break()], []))
            case flow.Each():
                self._levels.append(_Level(step.end, step.again))
                return self._close(ast.For(py.store(step.variable), step.items, py.suite(self.steps(step.body)), []))
            case flow.Loop():
                return self._loop(step)
            case flow.Catch():
                return self._catch(step)
            case flow.Finally():
                return self._finally(step)
            case flow.Suspend():
                raise TypeError(f"the checkpoint {step.label} has no nested form")
        assert_never(step)

    def _flag(self) -> str:
        self._flags += 1
        return f"$flag{self._flags}"

    def _jump(self, target: flow.Target) -> list[ast.stmt]:
        level = self._levels[-1]
        if target in level.targets:
            return [ast.Break() if target.kind == "break" else ast.Continue()]
        if target not in level.escapes:
            level.escapes[target] = self._flag()
        self._raised.append(level.escapes[target])
        return [py.assign(level.escapes[target], py.constant(True)), ast.Break()]

    def _close(self, loop: ast.stmt) -> list[ast.stmt]:
        escapes = self._levels.pop().escapes
        before = [py.assign(flag, py.constant(False)) for flag in escapes.values()]
        after = [py.when(py.load(flag), *self._jump(target)) for target, flag in escapes.items()]
        return [*before, loop, *after]

    def _loop(self, loop: flow.Loop) -> list[ast.stmt]:
        self._levels.append(_Level(loop.end, loop.again))
        prelude, body, tail = self.steps(loop.prelude), self.steps(loop.body), self.steps(loop.tail)
        before = []
        if tail and loop.again.used:
            # Python's `continue` goes to the top, so the tail stands there and sits out the first pass.
            started = self._flag()
            before = [py.assign(started, py.constant(False))]
            prelude = [ast.If(py.load(started), tail, [py.assign(started, py.constant(True))]), *prelude]
            tail = []
        if not py.is_true(loop.test):
            prelude.append(py.when(py.negate(loop.test), ast.Break()))
        return [*before, *self._close(ast.While(py.constant(True), py.suite(prelude + body + tail), []))]

    def _catch(self, step: flow.Catch) -> list[ast.stmt]:
        before = len(self._raised)
        body = py.suite(self.steps(step.body))
        # A jump is called off if a `finally` on its way throws.
        handler = [py.assign(flag, py.constant(False)) for flag in dict.fromkeys(self._raised[before:])]
        handler.append(py.assign(step.error, runtime.translated(py.load("$caught"), self._imports)))
        handler += self.steps(step.handler)
        return [ast.Try(body, [ast.ExceptHandler(py.load("Exception"), "$caught", handler)], [], [])]

    def _finally(self, step: flow.Finally) -> list[ast.stmt]:
        error = py.load(step.error)
        note = ast.ExceptHandler(
            py.load("BaseException"), "$caught", [py.assign(step.error, py.load("$caught")), ast.Raise()]
        )
        cleans = py.any_of([py.is_null(error), py.call(py.load("isinstance"), error, runtime.unwinding(self._imports))])
        body = py.suite(self.steps(step.body))
        cleanup = py.when(cleans, *py.suite(self.steps(step.cleanup)))
        return [py.assign(step.error, py.null()), py.at(ast.Try(body, [note], [], [cleanup]), step.line)]
