"""The state of lowering one function to steps, and the order of evaluation.

Lowering an expression may add steps, and gives a Python expression that is to be evaluated after them and before any
later step. `operands` is what keeps that promise between neighbours.
"""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from osyflow.check import typed, types
from osyflow.check.types import Type
from osyflow.diagnostics import Span
from osyflow.emit import fingerprints, flow, names, ranges
from osyflow.emit import python as py
from osyflow.emit.machine import Saved
from osyflow.emit.module import Module, Routine
from osyflow.model import outline

Rules = Mapping[type, Callable[["Lowering", Any], ast.expr]]
"""How to lower each class of expression."""

# Python's compiler recurses over an expression, so a deep one is cut into statements.
_MOST_NESTING = 24
_MOST_SPARE = 16
_SMALL = {*types.NUMERIC, types.BOOL, types.CHAR, types.GUID}
_SMALL |= {types.DATE_TIME, types.DATE_ONLY, types.TIME_ONLY, types.TIME_SPAN}


class Lowering:
    def __init__(
        self,
        module: Module,
        routine: Routine,
        rules: Rules,
        query: Callable[[Lowering, typed.Expression], ast.expr],
        *,
        resumable: bool = False,
    ) -> None:
        self.module = module
        self.imports = module.imports
        self.routine = routine
        self.resumable = resumable
        self.steps: list[flow.Step] = []
        self.saved: dict[str, Saved] = {}
        self.locals: dict[typed.Local, str] = {}
        self.bounds: dict[ast.expr, ranges.Bounds] = {}
        """The least and greatest values of the integers for which more is known than their type says."""
        self.facts: dict[typed.Local, ranges.Bounds] = {}
        """The same, of variables."""
        self._assumed: list[tuple[typed.Local, ranges.Bounds | None]] = []
        self.floored: dict[ast.expr, ast.expr] = {}
        """For some remainders, Python's own, which is quicker and is zero exactly when C#'s is."""
        self.depth_argument: ast.expr | None = None
        """What a call of this very function passes as its depth, if it counts that way."""
        self.line = routine.span.line
        self.statement: typed.Node | None = None
        self.conditions: list[typed.Expression] = []
        """Those of the branches that the statement is in."""
        self.spare: list[str] = []
        """The small locals that are in scope and certainly assigned."""
        self.mentioned: dict[str, int] = {}
        """When the code first used each local of the source."""
        self._expression: typed.Expression | None = None
        self._digests: dict[typed.Node, str] = {}
        self._sources: dict[ast.expr, Span] = {}
        self._taken: set[str] = set()
        self._rules = rules
        self._query = query
        self._fixed: set[str] = set()
        self._labels: Counter[str] = Counter()
        self._nesting = 0
        self._scratch = 0

    def add(self, step: flow.Step) -> None:
        self.steps.append(py.at(step, self.line) if isinstance(step, ast.stmt) else step)

    @contextmanager
    def apart(self) -> Iterator[list[flow.Step]]:
        """Collects the steps that are added meanwhile, instead of running them here."""
        outer, self.steps = self.steps, []
        yield self.steps
        self.steps = outer

    # Locals.

    def name(self, local: typed.Local) -> str:
        name = self._declare(local)
        self.mentioned.setdefault(name, len(self.mentioned))
        return name

    def offer(self, local: typed.Local) -> None:
        """Let frames save a local that has just been assigned, if it is small, so that a later version can use it."""
        type_ = types.underlying(local.type)
        is_small = type_ in _SMALL or isinstance(type_, types.EntityType | types.EnumType)
        is_plain = local.role != "temporary" and not self.module.is_cell(local)
        if is_small and is_plain and len(self.spare) < _MOST_SPARE and self.name(local) not in self.spare:
            self.spare.append(self.name(local))

    def _declare(self, local: typed.Local) -> str:
        if local not in self.locals:
            is_cell = self.module.is_cell(local)
            self.locals[local] = name = self.hidden(names.of_local(local), self.module.held_type(local), local.span)
            if is_cell or not local.reassigned:
                self._fixed.add(name)
        return self.locals[local]

    def variable(self, local: typed.Local) -> ast.expr:
        holder = py.load(self.name(local))
        return py.attribute(holder, "value") if self.module.is_cell(local) else holder

    def begin(self, locals: Iterable[typed.Local]) -> None:
        """Start the lives of a scope's locals, so that closures made on each pass get their own."""
        for local in locals:
            name = self._declare(local)
            if self.module.is_cell(local):
                self.add(py.assign(name, self.imports.call("library.values", "Cell")))
            elif local.captured:
                self.add(py.assign(name, py.null()))

    def hidden(self, saved_as: str | None, type_: Type | str, source: Span | None = None) -> str:
        """A new local."""
        name = f"%{saved_as or ''}.{len(self.saved)}"
        self.saved[name] = Saved(saved_as, str(type_), self.statement, source)
        return name

    def temporary(self, type_: Type | str, source: Span | None = None) -> ast.Name:
        """A new local that nothing changes between its being assigned and its last use."""
        name = self.hidden(None, type_, source or (self._expression.span if self._expression else None))
        self._fixed.add(name)
        return py.load(name)

    def assume(self, condition: typed.Expression, holds: bool) -> None:
        """Narrow the facts by the way that a condition has turned out, until the enclosing `assuming` ends."""
        if not self.resumable:
            for local, bounds in ranges.given(condition, holds, self.facts, self.module).items():
                self._assumed.append((local, self.facts.get(local)))
                self.facts[local] = bounds

    @contextmanager
    def assuming(self, condition: typed.Expression | None = None) -> Iterator[None]:
        depth = len(self._assumed)
        if condition is not None:
            self.assume(condition, True)
        yield
        while len(self._assumed) > depth:
            local, before = self._assumed.pop()
            self.facts[local] = before or ranges.LIMITS[local.type]

    # Expressions.

    def value(self, expression: typed.Expression) -> ast.expr:
        outer, self.line = self.line, expression.span.line
        around, self._expression = self._expression, expression
        self._nesting += 1
        rule = self._query if self.module.queries.handles(expression) else self._rules[type(expression)]
        value = py.at(rule(self, expression), self.line)
        if self.resumable:
            self._sources[value] = expression.span
        if self._nesting % _MOST_NESTING == 0:
            value = self.hold(value, expression.type)
        self._nesting -= 1
        self.line, self._expression = outer, around
        return value

    def effect(self, expression: typed.Expression) -> None:
        self.discard(self.value(expression))

    def discard(self, value: ast.expr) -> None:
        if not isinstance(value, ast.Name | ast.Constant):
            self.add(ast.Expr(value))

    def operands(
        self,
        expressions: Iterable[typed.Expression],
        lower: Callable[[typed.Expression], ast.expr] | None = None,
    ) -> list[ast.expr]:
        """Values to be evaluated in order. One that would be overtaken by a later one's steps is held first."""
        lowered = []
        for expression in expressions:
            value = self.value(expression) if lower is None else lower(expression)
            lowered.append((value, expression.type, len(self.steps)))
        values = [value for value, _, _ in lowered]
        overtaken = [index for index, (_, _, end) in enumerate(lowered) if end < len(self.steps)]
        if overtaken:
            start = lowered[0][2]
            later, self.steps[start:] = self.steps[start:], []
            for index in overtaken:
                value, type_, end = lowered[index]
                values[index] = self.hold(value, type_)
                self.steps += later[end - start : lowered[index + 1][2] - start]
        return values

    def hold(self, value: ast.expr, type_: Type | str) -> ast.expr:
        """Evaluate `value` now. The result stays the same whatever steps follow."""
        if isinstance(value, ast.Constant):
            return value
        if isinstance(value, ast.Name) and (value.id in self._fixed or value.id not in self.saved):
            return value
        held = self.temporary(type_, self._sources.get(value))
        self.add(py.assign(held, value))
        if value in self.bounds:
            self.bounds[held] = self.bounds[value]
        return held

    def simple(self, value: ast.expr, type_: Type | str) -> ast.expr:
        """Evaluate `value` now, unless it is a name. The result can be read again and again until the next step."""
        return value if isinstance(value, ast.Name) else self.hold(value, type_)

    def twice(self, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """`value` for its first use within one expression, and for its later ones."""
        if isinstance(value, ast.Name | ast.Constant):
            return value, value
        self._scratch += 1
        name = f"$scratch{self._scratch}"
        return ast.NamedExpr(py.store(name), value), py.load(name)

    def unless_null(self, value: ast.expr, convert: Callable[[ast.expr], ast.expr]) -> ast.expr:
        """`convert` must add no step."""
        first, again = self.twice(value)
        return ast.IfExp(py.is_null(first), py.null(), convert(again))

    # Checkpoints.

    def suspend(
        self, name: str, signal: ast.expr, type_: Type | str, callees: Iterable[Routine] = (), *, starts: bool = False
    ) -> ast.expr:
        """Stop at a checkpoint, and give the engine's answer. Labels that read alike are numbered as they evaluate."""
        label = name
        while label in self._taken:
            self._labels[name] += 1
            label = f"{name} #{self._labels[name] + 1}"
        self._taken.add(label)
        conditions = " ".join(map(self.digest, self.conditions))
        marks = (conditions, "") if outline.is_labelled(name) else (self.digest(self._expression), conditions)
        site = outline.Site(name, marks, str(type_), callees=tuple(each.name for each in callees), starts_task=starts)
        result = self.temporary(type_)
        self.add(flow.Suspend(label, signal, result.id, self.line, site, tuple(self.spare), len(self.mentioned)))
        return result

    def digest(self, node: typed.Node | None) -> str:
        """Of a statement or an expression, without the blocks in it."""
        if node is not None and node not in self._digests:
            self._digests[node] = fingerprints.of_code([node], into_blocks=False)
        return "" if node is None else self._digests[node]
