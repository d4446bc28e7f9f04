"""What the checker knows while it is inside one body: the scopes, the function that it is in, and where to report."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.check.code.signatures import Candidate
from osyflow.check.types import ERROR, VOID, Type
from osyflow.diagnostics import Diagnostic, Label, Span
from osyflow.syntax import tree


class Pending:
    """An expression that takes its type from where it goes, such as a lambda, `new()` or `[...]`.

    Exactly one of `to`, `natural` and `discard` is called on it, once, so nothing is ever checked twice.
    """

    span: Span
    description: str

    @abstractmethod
    def fits(self, target: Type, loose: bool) -> bool:
        """Whether it converts to `target`. This reports nothing."""

    @abstractmethod
    def to(self, target: Type) -> typed.Expression:
        """Convert it, reporting if it does not fit. Nothing is said about `ERROR`."""

    @abstractmethod
    def natural(self) -> typed.Expression:
        """Give it the type that it has by itself, reporting if there is none."""

    def natural_type(self) -> Type | None:
        """The type that `natural` would give, if that is already known."""
        return None

    def discard(self) -> None:
        """Report the mistakes inside it, when what holds it has failed."""
        self.to(ERROR)


Operand = typed.Expression | Pending


class LocalFunction(Struct, frozen=True):
    closure: typed.Closure
    candidate: Candidate


class CaseJumps(Struct):
    """A switch that may hold `goto case`. `wanted` holds the number of the case to run next."""

    subject: typed.Expression
    wanted: typed.Variable
    targets: dict[object, tuple[int, Span]] = {}
    """By the case's constant, or None for `default`: its number, and the first jump to it."""
    is_continued: bool = False


class Frame:
    """The body, lambda or local function that is being checked."""

    __slots__ = (
        "breakable",
        "case_jumps",
        "closure",
        "in_catch",
        "in_finally",
        "in_loop",
        "locals",
        "result",
        "returns",
    )

    def __init__(self, result: Type | None, closure: typed.Closure | None = None) -> None:
        self.closure = closure
        self.result = result
        """None while it is being inferred from `returns`."""
        self.returns: list[tuple[typed.Return, Operand | None]] = []
        self.locals: list[typed.Local] = []
        self.breakable = self.in_loop = self.in_catch = self.in_finally = False
        self.case_jumps: CaseJumps | None = None


class Scope:
    """Names, and the locals that begin anew with it. A local constant is kept as its value."""

    __slots__ = ("frame", "locals", "names", "parent", "statements")

    def __init__(self, parent: Scope | None, frame: Frame) -> None:
        self.parent = parent
        self.frame = frame
        self.names: dict[str, typed.Local | typed.Expression | LocalFunction] = {}
        self.locals: list[typed.Local] = []
        self.statements: Sequence[tree.Statement] = ()

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> typed.Local | typed.Expression | LocalFunction | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None


class Program(Protocol):
    """What all the bodies of a program share."""

    diagnostics: list[Diagnostic]
    candidates: dict[object, Sequence[Candidate]]
    """Overloads that have been looked up before."""
    rules: Mapping[type, Callable[..., Any]]
    """How to check each kind of syntax. Going through this keeps the modules that hold the rules free of cycles."""
    observe: Callable[[Context, tree.Expression, Any], None] | None
    """For an editor. It is shown the start of each chain, and then each step with the meaning of what precedes it."""

    def constant(self, code: symbols.Code, used_at: Span) -> typed.Expression: ...

    def checked_unless_begun(self, code: symbols.Code) -> typed.Body | None: ...


class Context:
    def __init__(self, program: Program, code: symbols.Code) -> None:
        self.program = program
        self.code = code
        self.scope = Scope(None, Frame(code.result))
        self.this: typed.Local | None = None
        self.item: typed.Local | None = None
        self.closures: list[typed.Closure] = []
        self.functions: dict[tree.Function, LocalFunction] = {}
        self.unassigned: set[typed.Local] = set()
        """The locals that may be in scope without a value."""
        self.read_only: dict[typed.Local, str] = {}
        """Why each cannot be assigned."""
        self.labels: dict[tuple[str, str], Span] = {}
        self.awaited: tree.Node | None = None
        self.resource: tree.Node | None = None
        """The value of the `using` that is being declared."""
        self.assigned: Span | None = None
        """Of the place that a plain assignment is about to write, which need not be readable."""
        self.trials = 0
        """How many of the lambdas around here are only being tried."""
        self.in_bulk = False
        self.after_syntax_error = False

    def operand(self, node: tree.Expression) -> Operand:
        found: Operand = self.program.rules[type(node)](self, node)
        return found

    def settle(self, operand: Operand) -> typed.Expression:
        """The operand as a value with a type of its own."""
        value = operand.natural() if isinstance(operand, Pending) else operand
        if value.type == VOID:
            return self.error("void-value", value.span, "this gives no value", "Make it a statement of its own.")
        return value

    def value(self, node: tree.Expression) -> typed.Expression:
        return self.settle(self.operand(node))

    def statement(self, node: tree.Statement, into: list[typed.Statement]) -> None:
        self.program.rules[type(node)](self, node, into)

    def error(self, code: str, span: Span, message: str, hint: str, related: Sequence[Label] = ()) -> typed.Invalid:
        self.program.diagnostics.append(Diagnostic(code, message, Label(span), tuple(related), hint))
        return invalid(span)

    def unsupported(self, span: Span, what: str, hint: str) -> typed.Invalid:
        return self.error("not-supported", span, f"{what} is not supported", hint)

    def enter(self, *, sharing_locals: bool = False) -> Scope:
        """Open a scope. One that shares its parent's locals only limits where their names can be used."""
        parent = self.scope
        self.scope = Scope(parent, parent.frame)
        if sharing_locals:
            self.scope.locals = parent.locals
        return self.scope

    def leave(self) -> tuple[typed.Local, ...]:
        """Close the scope, and give its locals."""
        scope = self.scope
        assert scope.parent is not None
        self.scope = scope.parent
        return tuple(scope.locals)

    def name(self, name: tree.Identifier, meaning: typed.Local | typed.Expression | LocalFunction) -> None:
        """Bring a name into scope. Only a lambda or a local function may hide a local that is around it."""
        scope: Scope | None = self.scope
        while scope is not None and scope.frame is self.scope.frame:
            earlier = scope.names.get(name.text)
            if earlier is not None and name.text:
                first = earlier.closure.span if isinstance(earlier, LocalFunction) else earlier.span
                message = f"'{name.text}' is already declared in this scope or in one around it"
                self.error("duplicate-name", name.span, message, "Rename one of them.", [Label(first, "declared here")])
                break
            scope = scope.parent
        self.scope.names[name.text] = meaning

    def declare(self, name: tree.Identifier, type_: Type, *, assigned: bool = True) -> typed.Local:
        local = typed.Local(name.text, type_, name.span)
        self.name(name, local)
        self.scope.locals.append(local)
        self.scope.frame.locals.append(local)
        if not assigned:
            self.unassigned.add(local)
        return local

    def temporary(self, span: Span, type_: Type) -> typed.Variable:
        local = typed.Local("temporary", type_, span, "temporary")
        self.scope.frame.locals.append(local)
        return typed.Variable(span, type_, local)

    def spill(self, value: typed.Expression, effects: list[typed.Expression]) -> typed.Expression:
        """Evaluate `value` among `effects`, and give what reads its result."""
        if isinstance(value, typed.Constant | typed.EnumValue | typed.Reference | typed.Invalid):
            return value
        variable = self.temporary(value.span, value.type)
        effects.append(typed.Assign(value.span, value.type, variable, value))
        return variable

    def repeatable(self, value: typed.Expression, effects: list[typed.Expression]) -> typed.Expression:
        """As `spill`, but a local or a path of entity fields stays as it is, which a query can translate."""
        root = value
        while isinstance(root, typed.FieldAccess | typed.AnonymousAccess):
            root = root.target
        return value if isinstance(root, typed.Variable) else self.spill(value, effects)


def invalid(span: Span) -> typed.Invalid:
    return typed.Invalid(span, ERROR)


def read(local: typed.Local, span: Span) -> typed.Variable:
    return typed.Variable(span, local.type, local)


def after(effects: Sequence[typed.Expression], result: typed.Expression) -> typed.Expression:
    return typed.Sequence(result.span, result.type, tuple(effects), result) if effects else result


def describe(operand: Operand) -> str:
    return operand.description if isinstance(operand, Pending) else f"'{operand.type}'"


def discard(*operands: Operand) -> None:
    for operand in operands:
        if isinstance(operand, Pending):
            operand.discard()
