"""The parts of a query that ordinary code computes, and the kinds of their values."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from osyflow.check import typed, types
from osyflow.emit.queries.host import Host
from osyflow.model.plan import Kind

_SCALARS = frozenset(
    {"bool", "int", "long", "double", "decimal", "char", "string", "Guid"}
    | {"DateTime", "DateOnly", "TimeOnly", "TimeSpan"}
)


def kind_of(type_: types.Type, host: Host) -> Kind:
    inner, nullable = types.underlying(type_), not types.is_value_type(type_)
    if isinstance(inner, types.EntityType):
        return Kind("row", inner.entity.name, nullable)
    if types.is_enum(inner):
        return Kind("enum", inner.name if isinstance(inner, types.Builtin) else host.type_name(inner), nullable)
    if inner == types.BYTES:
        return Kind("bytes", "", nullable)
    if inner == types.BYTE:
        return Kind("int", "", nullable)
    if isinstance(inner, types.Builtin) and inner.name in _SCALARS:
        return Kind(inner.name, "", nullable)
    return Kind("object", "", nullable)


def element_type(type_: types.Type) -> types.Type | None:
    """What a query or a collection holds. For a dictionary, that is its keys."""
    if not isinstance(type_, types.Builtin) or not type_.arguments or type_ == types.BYTES:
        return None
    if types.is_named(type_, "Func", "Action", "Task", "KeyValuePair", "InboxItem"):
        return None
    return type_.arguments[-1 if type_.name == "IGrouping" else 0]


class Arguments:
    """Collects a plan's arguments.

    As in C#, what stands outside lambdas is evaluated where it is written, and what stands inside them each time that
    the query runs. The two sets are numbered from the two ends of one tuple.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self.immediate: list[ast.expr] = []
        self.deferred: list[typed.Expression] = []
        self._guards: list[tuple[typed.Expression, bool]] = []

    def add_immediate(self, value: ast.expr) -> int:
        self.immediate.append(value)
        return len(self.immediate) - 1

    def add_deferred(self, value: typed.Expression) -> int:
        if not isinstance(value, typed.Variable | typed.Constant | typed.EnumValue):
            type_ = types.nullable(value.type)
            nothing = typed.Constant(value.span, type_, None)
            for guard, wanted in reversed(self._guards):
                branches = (value, nothing) if wanted else (nothing, value)
                value = typed.Conditional(value.span, type_, guard, *branches)
        self.deferred.append(value)
        return -len(self.deferred)

    def guard(self, condition: typed.Expression, wanted: bool) -> None:
        """Until the enclosing `guarded` ends, compute arguments only if `condition` is `wanted`.

        So `filter == null || row.Name == filter.Name` does not throw.
        """
        self._guards.append((condition, wanted))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        depth = len(self._guards)
        yield
        del self._guards[depth:]

    def now(self) -> ast.expr:
        """The whole tuple, for a query that runs at once."""
        deferred = [self._host.value(value) for value in self.deferred]
        if sum(not isinstance(value, ast.Name | ast.Constant) for value in deferred) < 2 and not any(
            isinstance(node, ast.NamedExpr) for value in deferred for node in ast.walk(value)
        ):
            return ast.Tuple([*self.immediate, *reversed(deferred)], ast.Load())
        # They are evaluated in the order written, and only then turned around.
        backwards = ast.Subscript(ast.Tuple(deferred, ast.Load()), ast.Slice(step=ast.Constant(-1)), ast.Load())
        return ast.Tuple([*self.immediate, ast.Starred(backwards, ast.Load())], ast.Load())

    def later(self) -> ast.expr:
        """A callable that gives the deferred arguments in the order written, or null if there are none."""
        return self._host.closure((), self.deferred) if self.deferred else ast.Constant(None)
