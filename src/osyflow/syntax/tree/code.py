"""Expressions, patterns and statements. They share a module because each can hold the others."""

import typing
from decimal import Decimal

from osyflow.syntax.tree.base import Identifier, Node, Type

LiteralKind = typing.Literal["null", "bool", "int", "long", "double", "decimal", "char", "string"]
ArgumentMode = typing.Literal["value", "out", "ref"]
ParameterMode = typing.Literal["value", "out", "ref", "params"]


class Literal(Node, frozen=True):
    """A constant that fits its kind.

    A whole number too large for `int` is a `long`. The least `int` and the least `long` arrive as negative
    literals; any other minus is a `Unary`. Escapes are decoded, and a surrogate pair in a string is one code point.
    """

    kind: LiteralKind
    value: bool | int | float | Decimal | str | None


class Interpolation(Node, frozen=True):
    """`{value,alignment:format}`"""

    value: Expression
    alignment: Expression | None
    format: str | None


class InterpolatedString(Node, frozen=True):
    parts: tuple[str | Interpolation, ...]


class Name(Node, frozen=True):
    """A bare name. Type keywords are names too, as in `int.Parse`, and so is the `_` of `_ = x`."""

    text: str
    type_arguments: tuple[Type, ...] = ()


class This(Node, frozen=True):
    pass


class Base(Node, frozen=True):
    pass


class Parenthesized(Node, frozen=True):
    """Kept because parentheses end a `?.` chain."""

    inner: Expression


class MemberAccess(Node, frozen=True):
    """`target.name<T>`, or `target?.name` if conditional: a null then skips the rest of the postfix chain."""

    target: Expression
    name: Identifier
    type_arguments: tuple[Type, ...] = ()
    conditional: bool = False


class Argument(Node, frozen=True):
    """`name: out value`. In an attribute, `Name = value` is a named argument too."""

    value: Expression
    name: Identifier | None = None
    mode: ArgumentMode = "value"


class OutVariable(Node, frozen=True):
    """The value of an `out` argument in `out T x`, `out var x` (no type) and `out _` (no name)."""

    type: Type | None
    name: Identifier | None


class Call(Node, frozen=True):
    callee: Expression
    arguments: tuple[Argument, ...]


class Index(Node, frozen=True):
    """`target[index]`, or `target?[index]` if conditional."""

    target: Expression
    index: Expression
    conditional: bool = False


class Unary(Node, frozen=True):
    """The operator is one of `+ - ! ~`."""

    operator: str
    operand: Expression


class Increment(Node, frozen=True):
    """The operator is `++` or `--`."""

    operator: str
    operand: Expression
    prefix: bool


class NullForgiving(Node, frozen=True):
    """`operand!`"""

    operand: Expression


class FromEnd(Node, frozen=True):
    """`^operand`"""

    operand: Expression


class Range(Node, frozen=True):
    """`start..end`"""

    start: Expression | None
    end: Expression | None


class Binary(Node, frozen=True):
    """The operator is one of `* / % + - << >> >>> < > <= >= == != & ^ | && || ??`."""

    operator: str
    left: Expression
    right: Expression


class Assignment(Node, frozen=True):
    """The operator is None for `=`, else the binary operator of the compound form: `+` for `+=`, `??` for `??=`."""

    operator: str | None
    target: Expression
    value: Expression


class Conditional(Node, frozen=True):
    condition: Expression
    when_true: Expression
    when_false: Expression


class Cast(Node, frozen=True):
    type: Type
    operand: Expression


class As(Node, frozen=True):
    operand: Expression
    type: Type


class Is(Node, frozen=True):
    operand: Expression
    pattern: Pattern


class SwitchArm(Node, frozen=True):
    pattern: Pattern
    guard: Expression | None
    value: Expression


class SwitchExpression(Node, frozen=True):
    subject: Expression
    arms: tuple[SwitchArm, ...]


class ThrowExpression(Node, frozen=True):
    exception: Expression


class Await(Node, frozen=True):
    operand: Expression


class Parameter(Node, frozen=True):
    """The type is None only in a lambda."""

    type: Type | None
    name: Identifier
    default: Expression | None = None
    mode: ParameterMode = "value"
    is_receiver: bool = False
    """It is marked `this`."""


class Lambda(Node, frozen=True):
    parameters: tuple[Parameter, ...]
    body: Expression | Block
    is_async: bool = False


class MemberInitializer(Node, frozen=True):
    """`Name = value`, or `Name = { ... }`, which fills the object that the member already holds."""

    name: Identifier
    value: Expression | Initializer


class IndexInitializer(Node, frozen=True):
    """`[index] = value`"""

    index: Expression
    value: Expression | Initializer


class ElementInitializer(Node, frozen=True):
    """The arguments of one `Add`: a single `value`, or `{ key, value }`."""

    values: tuple[Expression, ...]


InitializerItem = MemberInitializer | IndexInitializer | ElementInitializer


class Initializer(Node, frozen=True):
    items: tuple[InitializerItem, ...]


class New(Node, frozen=True):
    """`new T(arguments) { initializer }`. The type is None in `new()`."""

    type: Type | None
    arguments: tuple[Argument, ...]
    initializer: Initializer | None


class NewArray(Node, frozen=True):
    """`new T[size]`, `new T[] { elements }` or `new[] { elements }`.

    It is also the `{ 1, 2 }` of `int[] a = { 1, 2 };`, and then shares its element type with the declaration.
    """

    element_type: Type | None
    size: Expression | None
    elements: tuple[Expression, ...] | None


class AnonymousMember(Node, frozen=True):
    """`name = value`. In `new { row.Total }` the name is taken from the value."""

    name: Identifier
    value: Expression


class AnonymousObject(Node, frozen=True):
    members: tuple[AnonymousMember, ...]


class Spread(Node, frozen=True):
    """`..operand` in a collection expression."""

    operand: Expression


class Collection(Node, frozen=True):
    """`[a, ..b]`"""

    elements: tuple[Expression | Spread, ...]


class NameOf(Node, frozen=True):
    operand: Expression


class TypeOf(Node, frozen=True):
    type: Type


class Coordinates(Node, frozen=True):
    """The two indexes in `grid[row, column]`."""

    row: Expression
    column: Expression


class Default(Node, frozen=True):
    """`default` or `default(T)`."""

    type: Type | None


class Checked(Node, frozen=True):
    """`checked(operand)`, which changes nothing: overflow always throws."""

    operand: Expression


class ErrorExpression(Node, frozen=True):
    """Stands where the parser has already reported a mistake."""


Expression = (
    Literal
    | InterpolatedString
    | Name
    | This
    | Base
    | Parenthesized
    | MemberAccess
    | OutVariable
    | Call
    | Index
    | Unary
    | Increment
    | NullForgiving
    | FromEnd
    | Range
    | Binary
    | Assignment
    | Conditional
    | Cast
    | As
    | Is
    | SwitchExpression
    | ThrowExpression
    | Await
    | Lambda
    | New
    | NewArray
    | AnonymousObject
    | Collection
    | NameOf
    | TypeOf
    | Coordinates
    | Default
    | Checked
    | ErrorExpression
)


class ConstantPattern(Node, frozen=True):
    """A constant. A bare or dotted name arrives here too, and only the checker can tell whether it names a type."""

    value: Expression


class TypePattern(Node, frozen=True):
    """`T name`, or a `T` that can only be a type (`int`, `List<Hive>`, `Hive[]`). `T _` has no name."""

    type: Type
    name: Identifier | None


class VarPattern(Node, frozen=True):
    """`var name`"""

    name: Identifier


class DiscardPattern(Node, frozen=True):
    """`_` or `var _`."""


class RelationalPattern(Node, frozen=True):
    """The operator is one of `< <= > >=`."""

    operator: str
    value: Expression


class NotPattern(Node, frozen=True):
    operand: Pattern


class BinaryPattern(Node, frozen=True):
    operator: typing.Literal["and", "or"]
    left: Pattern
    right: Pattern


class Subpattern(Node, frozen=True):
    """`Yard.Name: pattern`"""

    path: tuple[Identifier, ...]
    pattern: Pattern


class PropertyPattern(Node, frozen=True):
    """`T { properties } name`. It never matches null."""

    type: Type | None
    properties: tuple[Subpattern, ...]
    name: Identifier | None


class SlicePattern(Node, frozen=True):
    """`..` or `.. pattern`, which stands only in a `ListPattern`."""

    pattern: Pattern | None


class ListPattern(Node, frozen=True):
    """`[elements] name`, with at most one slice."""

    elements: tuple[Pattern | SlicePattern, ...]
    name: Identifier | None


Pattern = (
    ConstantPattern
    | TypePattern
    | VarPattern
    | DiscardPattern
    | RelationalPattern
    | NotPattern
    | BinaryPattern
    | PropertyPattern
    | ListPattern
)


class Block(Node, frozen=True):
    """`{ statements }`. The empty statement `;` and `checked { }` are blocks too."""

    statements: tuple[Statement, ...]


class ExpressionStatement(Node, frozen=True):
    """Any expression: the checker judges whether it may stand alone."""

    expression: Expression


class Declarator(Node, frozen=True):
    name: Identifier
    value: Expression | None


class LocalDeclaration(Node, frozen=True):
    """`T a = 1, b;`, after `const` or `using` if the kind says so. The type is None for `var`."""

    type: Type | None
    declarators: tuple[Declarator, ...]
    kind: typing.Literal["variable", "const", "using"] = "variable"


class Attribute(Node, frozen=True):
    name: Identifier
    arguments: tuple[Argument, ...]


class Function(Node, frozen=True):
    """A top-level function, a method or a local function.

    An expression as the body stands for `=> expression;`. There is no body after `;`, which is right only for an
    `extern`, abstract or interface method. `async` and `extern` are among the modifiers.
    """

    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    return_type: Type
    name: Identifier
    parameters: tuple[Parameter, ...]
    body: Block | Expression | None


class Branch(Node, frozen=True):
    condition: Expression
    body: Statement


class If(Node, frozen=True):
    """`if`, with one more branch for each `else if`, so that a long chain is flat."""

    branches: tuple[Branch, ...]
    otherwise: Statement | None


class While(Node, frozen=True):
    condition: Expression
    body: Statement


class DoWhile(Node, frozen=True):
    body: Statement
    condition: Expression


class For(Node, frozen=True):
    initializers: tuple[LocalDeclaration | ExpressionStatement, ...]
    condition: Expression | None
    steps: tuple[Expression, ...]
    body: Statement


class ForEach(Node, frozen=True):
    """The type is None for `var`."""

    type: Type | None
    name: Identifier
    collection: Expression
    body: Statement


class CaseLabel(Node, frozen=True):
    """`case pattern when guard:`. The pattern is None for `default:`."""

    pattern: Pattern | None
    guard: Expression | None


class SwitchSection(Node, frozen=True):
    labels: tuple[CaseLabel, ...]
    statements: tuple[Statement, ...]


class Switch(Node, frozen=True):
    subject: Expression
    sections: tuple[SwitchSection, ...]
    has_jumps: bool = False
    """Whether `goto case` or `goto default` stands anywhere inside it."""


class Break(Node, frozen=True):
    pass


class Continue(Node, frozen=True):
    pass


class Return(Node, frozen=True):
    value: Expression | None


class Throw(Node, frozen=True):
    """The exception is None in `throw;`."""

    exception: Expression | None


class Catch(Node, frozen=True):
    type: Type | None
    name: Identifier | None
    filter: Expression | None
    body: Block


class Try(Node, frozen=True):
    body: Block
    catches: tuple[Catch, ...]
    finally_body: Block | None


class Using(Node, frozen=True):
    """`using (resource) body`"""

    resource: LocalDeclaration | Expression
    body: Statement


class RunAs(Node, frozen=True):
    principal: Expression
    body: Block


class Goto(Node, frozen=True):
    state: Identifier
    fresh: bool


class GotoCase(Node, frozen=True):
    """The value is None for `goto default`."""

    value: Expression | None


class ErrorStatement(Node, frozen=True):
    """Stands where the parser has already reported a mistake. It may have returned, moved or declared anything."""


Statement = (
    Block
    | ExpressionStatement
    | LocalDeclaration
    | Function
    | If
    | While
    | DoWhile
    | For
    | ForEach
    | Switch
    | Break
    | Continue
    | Return
    | Throw
    | Try
    | Using
    | RunAs
    | Goto
    | GotoCase
    | ErrorStatement
)
