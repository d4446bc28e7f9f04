"""Values, places, operations and calls."""

import typing
from typing import TYPE_CHECKING

from osyflow.check.typed.base import Block, Closure, Expression, Local, Node, Value
from osyflow.check.types import Type

if TYPE_CHECKING:
    from osyflow.check import symbols
    from osyflow.library import declare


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
    type_arguments: dict[str, Type]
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


class Perform(Expression, frozen=True):
    """Runs the block, which no jump leaves, and then gives the result."""

    block: Block
    result: Expression


class Reference(Expression, frozen=True):
    """An `out` or `ref` argument. The parts of its target have no effects, so it can be written after the call."""

    target: Expression
    mode: typing.Literal["out", "ref"]


ConversionKind = typing.Literal["identity", "numeric", "unwrap", "box", "cast", "materialize", "enum"]


class Convert(Expression, frozen=True):
    """From `operand.type` to `type`.

    - `identity` does nothing.
    - `numeric` goes between numbers and `char`, truncating, and throws on overflow. If `type` is nullable, null passes.
    - `unwrap` goes from `T?` to `T`, and throws `NullReferenceException` on null.
    - `box` goes from a value type, perhaps nullable, to `object`.
    - `cast` narrows a reference or unboxes, and throws `InvalidCastException`. Null passes if `type` admits it.
    - `materialize` gives the items of any sequence, a query included, as a new `list`.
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
    """`: base(arguments)` where no base declares a constructor. `model` is a library exception made of them."""

    receiver: Expression
    model: Expression


class LocalCall(Expression, frozen=True):
    """A call of a local function. Its captures are all in scope here."""

    closure: Closure
    arguments: tuple[Expression, ...]


class Invoke(Expression, frozen=True):
    """A call of a `Func` or an `Action`."""

    callee: Expression
    arguments: tuple[Expression, ...]
