"""The module that is being generated: what it defines so far, and the functions that it still owes."""

from __future__ import annotations

import ast
from collections import Counter, deque
from collections.abc import Iterator

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.diagnostics import Diagnostic, Span
from osyflow.emit import names
from osyflow.emit import python as py
from osyflow.emit.imports import Imports
from osyflow.emit.queries import QueryEmitter
from osyflow.emit.type_values import TypeValues

GENERATED = "<osyflow>"
"""The file name of code that stands for no line of the source, and so is left out of stack traces."""


class Routine(Struct, eq=False):
    """Code that becomes one top-level Python function, whose parameters are `captures` and then `parameters`.

    A parameter that is None is one that the caller passes and the code has no name for.
    """

    name: str
    span: Span
    parameters: tuple[typed.Local | None, ...]
    body: typed.Block
    captures: tuple[typed.Local, ...] = ()
    code: symbols.Code | None = None
    closure: typed.Closure | None = None

    @property
    def function(self) -> symbols.Function | None:
        """The function, method or constructor whose body this is."""
        symbol = self.code and self.code.symbol
        return symbol if isinstance(symbol, symbols.Function) and symbol.code is self.code else None

    @property
    def is_async(self) -> bool:
        source = self.function or self.closure
        return source is not None and source.is_async

    def nodes(self) -> Iterator[typed.Node]:
        """All of its own code, without that of its closures."""
        return typed.walk(self.body, into_closures=False)


class Module:
    """Asking for a function's name is what gets it generated, so code that nothing can reach costs nothing."""

    def __init__(self, model: symbols.Model, with_tests: bool) -> None:
        self.model = model
        self.with_tests = with_tests
        self.diagnostics: list[Diagnostic] = []
        self.imports = Imports()
        self.types = TypeValues(self.imports, self.define)
        self.queries = QueryEmitter(model, self.diagnostics.append)
        self.definitions: dict[str, deque[ast.stmt]] = {}
        """By the path of the file that they come from."""
        self.closures: list[str] = []
        self.resumables: dict[str, ast.expr] = {}
        self.owed: deque[tuple[Routine, bool]] = deque()
        """Each with whether it is the resumable form that is owed."""
        self.stubbed: set[symbols.Function] = set()
        self.passed_by_reference: set[typed.Local] = set()
        self.entered_slots: set[str] = set()
        """The virtual methods that resumable code calls, and that may checkpoint."""
        self._routines: dict[symbols.Code | typed.Closure, Routine] = {}
        self._asked: set[tuple[Routine, bool]] = set()
        self._taken: Counter[str] = Counter()
        for code in model.code:
            self._survey(code)

    def _survey(self, code: symbols.Code) -> None:
        assert code.checked is not None
        for node in typed.walk(code.checked.block):
            if isinstance(node, typed.Stub):
                if self.with_tests and isinstance(node.target, symbols.Function):
                    self.stubbed.add(node.target)
            elif isinstance(node, typed.Call | typed.LocalCall | typed.NewObject):
                targets = [each.target for each in node.arguments if isinstance(each, typed.Reference)]
                self.passed_by_reference.update(each.local for each in targets if isinstance(each, typed.Variable))
        for closure in code.checked.closures:
            assert closure.body is not None
            name = self.closure_name(code.key, closure.name, closure.parameters, closure.captures)
            self._routines[closure] = Routine(
                name, closure.span, closure.parameters, closure.body, closure.captures, closure=closure
            )

    def closure_name(
        self, inside: str, name: str | None, parameters: tuple[typed.Local, ...], captures: tuple[typed.Local, ...]
    ) -> str:
        """It names the captures, so that a saved closure is never given to code that expects others."""
        text = f"{inside}/{name or 'lambda'}({','.join(each.name for each in parameters)})"
        return self.unique(text + (f"[{','.join(each.name for each in captures)}]" if captures else ""))

    def unique(self, name: str) -> str:
        self._taken[name] += 1
        return name if self._taken[name] == 1 else f"{name}#{self._taken[name]}"

    def routine(self, source: symbols.Code | typed.Closure) -> Routine:
        if source not in self._routines:
            assert isinstance(source, symbols.Code)
            assert source.checked is not None
            name = self.unique(names.of_function(source.key))
            parameters = (*_implicit_parameters(source, source.checked), *source.checked.parameters)
            self._routines[source] = Routine(name, source.syntax.span, parameters, source.checked.block, code=source)
        return self._routines[source]

    def plain(self, source: symbols.Code | typed.Closure | Routine) -> ast.expr:
        """The ordinary Python function."""
        routine = source if isinstance(source, Routine) else self.routine(source)
        if self._ask(routine, resumable=False) and routine.code is None:
            self.closures.append(routine.name)
        return py.load(routine.name)

    def optional(self, code: symbols.Code | None) -> ast.expr:
        return py.null() if code is None else self.plain(code)

    def resumable(self, routine: Routine) -> ast.expr:
        """The routine's `Resumable`."""
        self._ask(routine, resumable=True)
        return py.load(names.of_resumable(routine.name))

    def _ask(self, routine: Routine, *, resumable: bool) -> bool:
        is_new = (routine, resumable) not in self._asked
        if is_new:
            self._asked.add((routine, resumable))
            self.owed.append((routine, resumable))
        return is_new

    def define(self, function: ast.FunctionDef, span: Span | None = None) -> ast.expr:
        if span is not None:
            py.at(function, span.line)
        self.definitions.setdefault(GENERATED if span is None else span.source.path, deque()).append(function)
        return py.load(function.name)

    def define_as(self, name: str, function: ast.FunctionDef, span: Span) -> None:
        """Stack traces show the function's own name, which a function of the same file may then take over."""
        rename = py.assign(name, py.load(function.name))
        self.definitions.setdefault(span.source.path, deque()).extendleft([rename, py.at(function, span.line)])

    def is_cell(self, local: typed.Local) -> bool:
        return local.mode != "value" or (local.captured and local.reassigned) or local in self.passed_by_reference


def _implicit_parameters(code: symbols.Code, body: typed.Body) -> tuple[typed.Local | None, ...]:
    if code.kind in ("body", "setting"):
        return (body.item, body.actor) if code.kind == "body" or code.has_actor else (body.item,)
    return () if body.this is None else (body.this,)
