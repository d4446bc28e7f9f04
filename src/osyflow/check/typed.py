"""The typed tree: code with every name, overload and conversion resolved, and most of C#'s forms lowered away.

Use it as `from osyflow.check import typed`. Nodes compare by identity, and their children evaluate in field order
unless a node says otherwise.

What has no node of its own:

- `this`, `this.Item`, `actor` and `user` are `Local`s, so lambdas capture them like any other.
- Compound assignment, `++`, `??=`, patterns, switch expressions, and initialisers that call `Add` or an indexer are
  `Sequence`s over temporary locals, with `Conditional`, `Logical` and `TypeTest`. A subject that is a local or a path
  of entity fields is repeated with no temporary, so a pattern in a query is a plain condition.
- A function or method used as a value is a `Lambda` that calls it.
- Constants, `nameof` and arithmetic on constants are folded into `Constant`.
- Arguments are one for each parameter, in the parameters' order, with defaults filled in and `params` gathered into a
  `Collection`. Named arguments written out of order are evaluated into temporaries by a `Sequence` around the call.
- Conversions that do nothing at run time (to a base type, to `T?`, `int` to `long`) are `Convert`s of kind `identity`,
  or are left out. So an operand's type may be narrower than the place that holds it.
"""

from __future__ import annotations

import typing
from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from osyflow.check.types import Type
from osyflow.diagnostics import Span

if TYPE_CHECKING:
    from osyflow.check import symbols
    from osyflow.library import declare

Role = typing.Literal["variable", "parameter", "temporary", "this", "item", "actor", "user"]
Value = bool | int | float | Decimal | str | None


class Local(Struct, eq=False):
    """One declaration of a variable. Names repeat within a body: `Body.locals` gives an order to tell them apart."""

    name: str
    type: Type
    span: Span
    role: Role = "variable"
    mode: typing.Literal["value", "out", "ref"] = "value"
    """For a parameter of a function of the program: whether the caller passes a `Reference`."""
    captured: bool = False
    """A lambda or a local function other than the one that declares it uses it."""
    reassigned: bool = False
    """It is written somewhere other than where it is declared. If also captured, it must live in a cell."""


class Closure(Struct, eq=False):
    """A lambda or a local function."""

    name: str | None
    span: Span
    parameters: tuple[Local, ...]
    returns: Type
    """What its `return`s give. If it is async, a call gives the task of that."""
    is_async: bool = False
    body: Block | None = None
    """Always there once checking is over."""
    captures: tuple[Local, ...] = ()
    """The outer locals that it needs, including those of the closures that it makes or calls."""
    locals: tuple[Local, ...] = ()
    """What it declares itself, apart from parameters."""

    @property
    def expression(self) -> Expression | None:
        """The value, if the body is a single `return` or `=> value`."""
        return _sole_value(self.body)


class Body(Struct, frozen=True, eq=False):
    """A checked `Code`. An expression is a block that returns it, and an arm's cases are an `If`.

    A constructor's block always begins with the `Evaluate` of its `: this(...)` or `: base(...)`, written or implied,
    if there is one to run. Field initialisers are not in it: they all run first, when the object is made.
    """

    block: Block
    parameters: tuple[Local, ...]
    """One for each of the `Code`'s parameters."""
    locals: tuple[Local, ...]
    """All that it declares outside closures, temporaries included, in source order."""
    closures: tuple[Closure, ...]
    """Its lambdas and local functions at any depth, in source order."""
    this: Local | None = None
    """In an instance member, and in a rule or an invariant of an entity."""
    item: Local | None = None
    """`this.Item`, in any part of a workflow."""
    actor: Local | None = None
    user: Local | None = None
    """In a rule, whatever name it goes by there."""

    @property
    def expression(self) -> Expression | None:
        """The value, if the body is a single `return` or an expression."""
        return _sole_value(self.block)


def _sole_value(block: Block | None) -> Expression | None:
    if block is not None and len(block.statements) == 1 and isinstance(block.statements[0], Return):
        return block.statements[0].value
    return None


class Node(Struct, frozen=True, eq=False):
    span: Span


class Expression(Node, frozen=True):
    type: Type


class Statement(Node, frozen=True):
    pass


# Values.


class Invalid(Expression, frozen=True):
    """A mistake that has been reported. A program that has one is never emitted."""


class Constant(Expression, frozen=True):
    """Null, a bool, a number, a char or a string, in its run-time form."""

    value: Value


class EnumValue(Expression, frozen=True):
    """A member of an `EnumType` or of a library enum."""

    name: str


class Default(Expression, frozen=True):
    """The zero of a value type that has no `Constant`, such as `DateTime`."""


class Hole(Node, frozen=True):
    """A value as text, by its static type. Null gives the empty string."""

    value: Expression
    alignment: int | None = None
    format: str | None = None


class Concatenate(Expression, frozen=True):
    """An interpolated string, or a whole chain of string `+`."""

    parts: tuple[str | Hole, ...]


class Spread(Node, frozen=True):
    """`..operand`: any in-memory sequence."""

    operand: Expression


class Collection(Expression, frozen=True):
    """A new list, array, `byte[]`, sequence or `HashSet`, as `type` says."""

    elements: tuple[Expression | Spread, ...]


class NewArray(Expression, frozen=True):
    """`new T[size]`, full of `fill`."""

    size: Expression
    fill: Expression


class NewAnonymous(Expression, frozen=True):
    """The names are in its type."""

    values: tuple[Expression, ...]


class Initialize(Node, frozen=True):
    """`Member = value` in an object initialiser."""

    member: symbols.Field | symbols.Variable | symbols.Property
    value: Expression


class NewRow(Expression, frozen=True):
    """`new Entity { ... }`. The row is inserted once its initialisers have run."""

    entity: symbols.Entity
    members: tuple[Initialize, ...]


class NewObject(Expression, frozen=True):
    """`new Class(arguments) { ... }`.

    For a class that declares no constructor, `constructor` is that of its nearest base that does. If there is none, it
    is None, and the arguments are none, or for an exception its message and perhaps its inner exception.
    """

    declaration: symbols.Class
    constructor: symbols.Function | None
    arguments: tuple[Expression, ...]
    members: tuple[Initialize, ...]


class Lambda(Expression, frozen=True):
    closure: Closure


# Places. The target of an `Assign` or a `Reference` is one of these.


class Variable(Expression, frozen=True):
    local: Local


class FieldAccess(Expression, frozen=True):
    """A field of a row, `Id` included."""

    target: Expression
    field: symbols.Field


class ObjectField(Expression, frozen=True):
    """A field of a class. A static one has no target. A constant is folded, unless its value is no `Constant`."""

    target: Expression | None
    field: symbols.Variable


class PropertyAccess(Expression, frozen=True):
    """A property of a class, or a computed member of an entity."""

    target: Expression | None
    property: symbols.Property
    through_base: bool = False


class AnonymousAccess(Expression, frozen=True):
    target: Expression
    name: str


class LibraryCall(Expression, frozen=True):
    """Any use of the library: a method, property, indexer, constructor or operator, as `member` says."""

    member: declare.Member
    receiver: Expression | None
    arguments: tuple[Expression, ...]
    type_arguments: dict[str, Type] = {}
    """What each type variable of the member and of its owner stands for."""


# Operations.


class Assign(Expression, frozen=True):
    """Evaluates the target's parts, then the value, stores it, and gives it."""

    target: Expression
    value: Expression


class Sequence(Expression, frozen=True):
    """Evaluates the effects in turn, and then gives the result."""

    effects: tuple[Expression, ...]
    result: Expression


class Reference(Expression, frozen=True):
    """An `out` or `ref` argument. The parts of its target have no effects, so it can be written after the call."""

    target: Expression
    mode: typing.Literal["out", "ref"]


ConversionKind = typing.Literal["identity", "numeric", "unwrap", "box", "cast", "materialize", "enum"]


class Convert(Expression, frozen=True):
    """From `operand.type` to `type`.

    - `identity` does nothing.
    - `numeric` goes between numbers and `char`. It truncates, and throws on overflow. If `type` is nullable, null passes.
    - `unwrap` goes from `T?` to `T`, and throws `NullReferenceException` on null.
    - `box` goes from a value type, perhaps nullable, to `object`.
    - `cast` narrows a reference or unboxes, and throws `InvalidCastException`. Null passes if `type` admits it.
    - `materialize` gives the items of a query, `HashSet`, `Dictionary`, string or `byte[]` as a new `list`.
    - `enum` goes between an enum and `int`. If `type` is nullable, null passes.
    """

    kind: ConversionKind
    operand: Expression


class TypeTest(Expression, frozen=True):
    """Whether the operand is not null and is a `tested`, which is never nullable."""

    operand: Expression
    tested: Type


class TryCast(Expression, frozen=True):
    """`operand as type`"""

    operand: Expression


class Unary(Expression, frozen=True):
    """`-`, `!` or `~` on `operand_type`, which is never nullable. If lifted, null gives null."""

    operator: str
    operand: Expression
    operand_type: Type
    lifted: bool = False


class Binary(Expression, frozen=True):
    """`* / % + - << >> >>> & ^ | < > <= >= == !=`

    Both operands have been converted to `operand_type`, which is never nullable, except that a shift count is an `int`
    and that in date and time arithmetic it is the left operand's type and the right may differ (`DateTime - DateTime`,
    `DateTime + TimeSpan`, `TimeSpan * double`). `==` on `object` or on a class compares references.

    If lifted, an operand may be null: arithmetic then gives null, an order gives false, `==` holds for two nulls, and
    `&` and `|` on bools are three-valued. Comparing with the literal `null` is an `IsNull`.
    """

    operator: str
    left: Expression
    right: Expression
    operand_type: Type
    lifted: bool = False


class IsNull(Expression, frozen=True):
    operand: Expression
    negated: bool = False


class Logical(Expression, frozen=True):
    """A whole chain of `&&`, or of `||`."""

    operator: typing.Literal["&&", "||"]
    operands: tuple[Expression, ...]


class Coalesce(Expression, frozen=True):
    """`left ?? right`"""

    left: Expression
    right: Expression


class Conditional(Expression, frozen=True):
    condition: Expression
    when_true: Expression
    when_false: Expression


class ConditionalAccess(Expression, frozen=True):
    """`target?.rest`: null if the target is null, else `access`, which reads the target from `local`."""

    target: Expression
    local: Local
    access: Expression


class Raise(Expression, frozen=True):
    """`throw exception`, as an expression."""

    exception: Expression


class Call(Expression, frozen=True):
    """A function, method or extern, or the constructor that `: base(...)` or `: this(...)` runs on the receiver.

    If the function is async, this starts a task, unless it stands directly in an `Await`.
    """

    function: symbols.Function
    receiver: Expression | None
    arguments: tuple[Expression, ...]
    through_base: bool = False


class InitializeException(Expression, frozen=True):
    """`: base(...)` where no base class declares a constructor: an exception's message and inner exception, if given."""

    receiver: Expression
    arguments: tuple[Expression, ...]


class LocalCall(Expression, frozen=True):
    """A call of a local function. Its captures are all in scope here."""

    closure: Closure
    arguments: tuple[Expression, ...]


class Invoke(Expression, frozen=True):
    """A call of a `Func` or an `Action`."""

    callee: Expression
    arguments: tuple[Expression, ...]


# Queries.


class QueryRoot(Expression, frozen=True):
    entity: symbols.Entity


class ChildRows(Expression, frozen=True):
    """A row's child collection, which is a `Query<T>`."""

    target: Expression
    collection: symbols.Collection


class QueryOperator(Expression, frozen=True):
    """An operator on a `Query<T>`, which the database runs.

    `Where Select OrderBy OrderByDescending ThenBy ThenByDescending GroupBy Include` take a `Lambda`, `Skip Take` an
    `int`, `Contains` a value, and `Distinct ToList` nothing. `First Single Last` (and `...OrDefault`), `Any All Count
    LongCount Sum Min Max Average` take a `Lambda` or nothing. The items of `GroupBy` are `IGrouping<K, T>`, whose `Key`
    and aggregates are `LibraryCall`s. Any other method is a `LibraryCall` on the materialized query.
    """

    operator: str
    source: Expression
    arguments: tuple[Expression, ...]


class Bulk(Expression, frozen=True):
    """`query.Update(action)`, `query.Delete()` or `query.Insert(make)`. It gives the count."""

    operator: typing.Literal["Update", "Delete", "Insert"]
    source: Expression
    action: Expression | None


# Security and settings.


class PolicyCall(Expression, frozen=True):
    policy: symbols.Policy
    arguments: tuple[Expression, ...]


class PrincipalValue(Expression, frozen=True):
    principal: symbols.Principal


class SecretValue(Expression, frozen=True):
    name: str


class SettingValue(Expression, frozen=True):
    """`App.Setting<T>()`"""

    declaration: symbols.Class


class Stub(Expression, frozen=True):
    """`target.Stub(stub)`.

    The target is a function or a name: `Http.Post`, or `Secret.Name`, whose stub is a string. The stub of `Http.*`
    takes `(url)`, `(url, headers)`, `(url, body)` or `(url, body, headers)`, as its type says.
    """

    target: symbols.Function | str
    stub: Expression


# Workflows.

Operation = typing.Literal[
    "UnitOfWork.Commit",
    "UnitOfWork.Discard",
    "Row.Delete",
    "IsAuthenticated",
    "IsAnonymous",
    "Session.CurrentUser",
    "Raise",
    "Workflow.Settle",
    "Workflow.Restart",
    "Workflow.Retarget",
    "Workflow.Redeem",
    "Workflow.IdempotencyKey",
    "Workflow.BeginSaga",
    "Background.Settle",
    "Saga.Complete",
    "Task.Delay",
    "Task.WhenAll",
    "Task.WhenAny",
    "Task.FromResult",
    "Task.IsCompleted",
    "Task.IsFaulted",
    "Task.IsCompletedSuccessfully",
    "Task.Result",
]


class Intrinsic(Expression, frozen=True):
    """Something that the engine does. A receiver (the row, saga or task) is the first argument.

    `WhenAll` and `WhenAny` take one list. `Task.CompletedTask` is `FromResult` of null. `Raise` is of an app event.
    """

    operation: Operation
    arguments: tuple[Expression, ...] = ()


class Await(Expression, frozen=True):
    task: Expression


class StartRun(Expression, frozen=True):
    """Bare `Workflow.Run(row)` or `Flow.Run(row)`."""

    workflow: symbols.Workflow
    row: Expression


class AwaitRun(Expression, frozen=True):
    """`await Workflow.Run(label, row)`, or a saga's step, whose `undo` makes a row of `undo_workflow`."""

    label: str
    workflow: symbols.Workflow
    saga: Expression | None
    row: Expression
    undo: Expression | None = None
    undo_workflow: symbols.Workflow | None = None


class Once(Expression, frozen=True):
    """`Workflow.Once(label, () => value)`. `action` is a `Lambda`, and the type is void if that gives nothing."""

    label: str
    action: Expression


class RaiseEvent(Expression, frozen=True):
    """`Flow.RaiseShip(row, ...)` and `Workflow.Raise(row, Ship(...))`; or, with no row, `Flow.CorrelateShip(...)`."""

    workflow: symbols.Workflow
    event: symbols.Event
    row: Expression | None
    arguments: tuple[Expression, ...]
    key: Expression | None


class StopRun(Expression, frozen=True):
    """`Flow.Stop(row)`, or with no workflow `Workflow.Stop(row)`, which stops every run of the row."""

    workflow: symbols.Workflow | None
    row: Expression


class RunInfo(Expression, frozen=True):
    """`Flow.For(row).Status`, a `RunStatus?`, or `.Audit`, a `List<AuditEntry>`."""

    member: typing.Literal["Status", "Audit"]
    workflow: symbols.Workflow
    row: Expression


class Inbox(Expression, frozen=True):
    """`Workflow.Inbox<Entity>()`, a `List<InboxItem<Entity>>`."""

    entity: symbols.Entity


class SlotInfo(Expression, frozen=True):
    """`Slot.AnsweredBy`, a principal row, or `Slot.CallbackUrl()`."""

    member: typing.Literal["AnsweredBy", "CallbackUrl"]
    slot: str


# Statements.


class Block(Statement, frozen=True):
    """`locals` begin anew each time it is entered, which is where a cell for one is made. Temporaries are not listed."""

    statements: tuple[Statement, ...]
    locals: tuple[Local, ...] = ()


class Evaluate(Statement, frozen=True):
    """An expression for its effect. `T x = value;` is an `Assign`, and `T x;` is nothing."""

    expression: Expression


class DeclareFunction(Statement, frozen=True):
    """Where a local function is written. It does nothing at run time."""

    closure: Closure


class Branch(Node, frozen=True):
    condition: Expression
    body: Block


class If(Statement, frozen=True):
    branches: tuple[Branch, ...]
    otherwise: Block | None


class Loop(Statement, frozen=True):
    """`while`, `for` and `do`. `continue` goes to the steps and then to the condition; None is always true."""

    condition: Expression | None
    body: Block
    steps: tuple[Expression, ...] = ()
    tests_first: bool = True


class ForEach(Statement, frozen=True):
    """Walks a snapshot of `collection`, a `list` at run time. `item` is a temporary, and is never captured."""

    item: Local
    collection: Expression
    body: Block


class Switch(Statement, frozen=True):
    """Runs the first section whose condition holds, else `otherwise`. A `Break` leaves it, and none runs off its end."""

    sections: tuple[Branch, ...]
    otherwise: Block | None


class Break(Statement, frozen=True):
    """Leaves the innermost `Loop`, `ForEach` or `Switch`."""


class Continue(Statement, frozen=True):
    pass


class Return(Statement, frozen=True):
    value: Expression | None


class Throw(Statement, frozen=True):
    """With no exception, throws again what the innermost `Catch` caught."""

    exception: Expression | None


class Catch(Node, frozen=True):
    """`local`, if any, is a temporary that holds the exception. `locals` begin anew before the filter runs."""

    type: Type
    local: Local | None
    filter: Expression | None
    body: Block
    locals: tuple[Local, ...] = ()


class Try(Statement, frozen=True):
    body: Block
    catches: tuple[Catch, ...]
    finally_body: Block | None


class SagaScope(Statement, frozen=True):
    """The scope of `using var saga = ...`, which has just been assigned. Leaving it unwinds the saga."""

    saga: Local
    body: Block


class RunAs(Statement, frozen=True):
    """The caller is a principal row, or the `Constant` "System" or "Anonymous"."""

    caller: Expression
    body: Block


class Goto(Statement, frozen=True):
    state: str
    fresh: bool


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`. A closure's body is under its `Lambda` or its `DeclareFunction`."""
    if isinstance(node, Lambda | DeclareFunction):
        if node.closure.body is not None:
            yield node.closure.body
        return
    for value in structs.astuple(node):
        if isinstance(value, Node):
            yield value
        elif type(value) is tuple:
            for item in value:
                if isinstance(item, Node):
                    yield item


def walk(node: Node, *, into_closures: bool = True) -> Iterator[Node]:
    """`node` and everything under it, parents first and in source order. It does not recurse."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if into_closures or not isinstance(current, Lambda | DeclareFunction):
            pending.extend(reversed(list(children(current))))


def relocate(value: Expression, span: Span) -> Expression:
    """The same value, as if written at `span`."""
    return structs.replace(value, span=span)
