"""The module that is being generated: what it defines so far, and the functions that it still owes."""

import ast
from collections import Counter, deque
from collections.abc import Iterator

from msgspec import Struct

from osyflow.check import symbols, typed, types
from osyflow.diagnostics import Diagnostic, Span
from osyflow.emit import names
from osyflow.emit import python as py
from osyflow.emit.imports import Imports
from osyflow.emit.queries import QueryEmitter
from osyflow.emit.type_values import TypeValues
from osyflow.model import outline
from osyflow.model.present import NUMBERS, Present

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

    def __init__(self, model: symbols.Model, with_tests: bool, onto: Present | None = None) -> None:
        self.model = model
        self.onto = onto
        """For an old version, the program that it is to be linked onto."""
        self.with_tests = with_tests
        self.diagnostics: list[Diagnostic] = []
        self.imports = Imports()
        self.types = TypeValues(self.imports, self.define, self.is_gone)
        self.queries = QueryEmitter(model, self.diagnostics.append)
        self.definitions: dict[str, deque[ast.stmt]] = {}
        """By the path of the file that they come from."""
        self.closures: list[Routine] = []
        self.sites: dict[Routine, dict[str, outline.Site]] = {}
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
            name = f"{code.key}/{closure.name or 'lambda'}"
            routine = self._routines[closure] = self.lift(
                name, closure.span, closure.parameters, closure.body, closure.captures
            )
            routine.closure = closure

    def lift(
        self,
        name: str,
        span: Span,
        parameters: tuple[typed.Local, ...],
        body: typed.Block,
        captures: tuple[typed.Local, ...],
    ) -> Routine:
        """The name lists the captures in alphabetical order, so a saved closure never meets code that expects others.

        Closures that would share a name must be lifted in source order.
        """
        captures = tuple(sorted(captures, key=lambda local: (local.name, local.span.start)))
        name += f"({','.join(each.name for each in parameters)})"
        name += f"[{','.join(each.name for each in captures)}]" if captures else ""
        return Routine(self.unique(name), span, parameters, body, captures)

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
            self.closures.append(routine)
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

    def held_type(self, local: typed.Local) -> str:
        if local.mode != "value":
            return f"the caller's {local.type}"
        return f"{outline.CELL * self.is_cell(local)}{local.type}"

    # An old version.

    def is_gone(self, symbol: symbols.Entity | symbols.Field | symbols.Enum | symbols.EnumMember) -> bool:
        if self.onto is None:
            return False
        if isinstance(symbol, symbols.Field):
            return symbol.name not in self.onto.entities.get(symbol.entity.name, {})
        if isinstance(symbol, symbols.EnumMember):
            return symbol.name not in self.onto.enums.get(symbol.enum.key, {})
        if isinstance(symbol, symbols.Enum):
            return symbol.key not in self.onto.enums
        return symbol.name not in self.onto.entities

    def widened_to(self, field: symbols.Field) -> str | None:
        """The kind of number that the field has become, if it is another."""
        if self.onto is None:
            return None
        was, now = str(types.underlying(field.type)), self.onto.entities.get(field.entity.name, {}).get(field.name)
        return now if was != now and was in NUMBERS and now in NUMBERS else None

    def former_numbers(self, type_: types.Type) -> ast.expr | None:
        """The numbers that this version gives an enum's members, if they are no longer theirs."""
        if self.onto is None or not isinstance(type_, types.EnumType):
            return None
        numbers = {name: member.number for name, member in type_.enum.members.items()}
        if not self.onto.is_renumbered(type_.enum.key, numbers):
            return None
        table = {name: py.constant(number) for name, number in numbers.items()}
        return self.imports.constant(("numbers", type_), "numbers", lambda: py.dict_of(table))

    def holder(self, member: symbols.Field | symbols.Property | symbols.Function, target: ast.expr) -> ast.expr:
        """What has the member as this version knows it."""
        if isinstance(member, symbols.Field):
            differs = self.widened_to(member) is not None
        else:
            differs = self.onto is not None and isinstance(member.owner, symbols.Entity)
        return py.call(py.load(names.VIEW), target) if differs else target


def _implicit_parameters(code: symbols.Code, body: typed.Body) -> tuple[typed.Local | None, ...]:
    if code.kind in ("body", "setting"):
        return (body.item, body.actor) if code.kind == "body" or code.has_actor else (body.item,)
    return () if body.this is None else (body.this,)
