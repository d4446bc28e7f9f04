"""What stands at the top of a file, and the members of types.

Modifiers are kept as written. The parser does not judge which modifiers, attributes or members suit which declaration.
"""

import typing

from msgspec import Struct

from osyflow.diagnostics import Diagnostic, Source
from osyflow.syntax.tree.base import Identifier, Node, Type
from osyflow.syntax.tree.code import Argument, Attribute, Block, Expression, Function, Parameter
from osyflow.syntax.tree.workflows import Workflow

Verb = typing.Literal["read", "create", "update", "delete"]


class Field(Node, frozen=True):
    """One field; `int A, B;` gives two. A constant has the modifier `const`, and only it may stand at top level."""

    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    type: Type
    name: Identifier
    value: Expression | None


class Accessor(Node, frozen=True):
    """`get`, `set` or `init`. There is no body in `get;`."""

    kind: typing.Literal["get", "set", "init"]
    modifiers: frozenset[str]
    body: Block | Expression | None


class Property(Node, frozen=True):
    """`T Name { get; set; } = value;`. In `T Name => expression;` the expression is the getter's body."""

    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    type: Type
    name: Identifier
    getter: Accessor | None
    setter: Accessor | None
    value: Expression | None


class ConstructorCall(Node, frozen=True):
    """`: base(arguments)` or `: this(arguments)`."""

    target: typing.Literal["base", "this"]
    arguments: tuple[Argument, ...]


class Constructor(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    parameters: tuple[Parameter, ...]
    chained: ConstructorCall | None
    body: Block | Expression


class Invariant(Node, frozen=True):
    """`invariant condition when guard message "text";`"""

    condition: Expression
    guard: Expression | None
    message: str | None


class SecurityRule(Node, frozen=True):
    """`allow verbs when ... where ...;`. Only a `deny` has fields."""

    effect: typing.Literal["allow", "deny"]
    verbs: tuple[Verb, ...]
    fields: tuple[Identifier, ...]
    when: Expression | None
    where: Expression | None


class Security(Node, frozen=True):
    message: str | None
    rules: tuple[SecurityRule, ...]


ClassMember = Field | Property | Function | Constructor
EntityMember = Field | Property | Function | Constructor | Invariant | Security


class Class(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    bases: tuple[Type, ...]
    members: tuple[ClassMember, ...]


class Interface(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    bases: tuple[Type, ...]
    members: tuple[ClassMember, ...]


class Entity(Node, frozen=True):
    """`partial` is among the modifiers."""

    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    bases: tuple[Type, ...]
    members: tuple[EntityMember, ...]


class EnumMember(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    name: Identifier
    value: Expression | None


class Enum(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    members: tuple[EnumMember, ...]


class Policy(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    parameters: tuple[Parameter, ...]
    body: Expression


class Principal(Node, frozen=True):
    attributes: tuple[Attribute, ...]
    modifiers: frozenset[str]
    name: Identifier
    body: Expression


class Use(Node, frozen=True):
    """`use Osysharp.Http { egress "host"; }`. The name's text is the whole dotted name."""

    name: Identifier
    egress: tuple[str, ...]


class App(Node, frozen=True):
    """`app Name { model "glob"; tests "glob"; use ...; }`"""

    name: Identifier
    model: tuple[str, ...]
    tests: tuple[str, ...]
    uses: tuple[Use, ...]


class AppSetting(Node, frozen=True):
    """`app.Name = value;`"""

    name: Identifier
    value: Expression


Declaration = Enum | Entity | Class | Interface | Policy | Principal | Field | Function | Workflow | App | AppSetting


class ParsedFile(Struct, frozen=True, eq=False):
    """The texts of `namespace` and `usings` are whole dotted names. Diagnostics are in source order."""

    source: Source
    namespace: Identifier | None
    usings: tuple[Identifier, ...]
    declarations: tuple[Declaration, ...]
    diagnostics: tuple[Diagnostic, ...]
