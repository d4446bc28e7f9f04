"""Enums, entities, and the rules that guard their rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from osyflow.check.symbols.base import Code, Symbol
from osyflow.diagnostics import Span

if TYPE_CHECKING:
    from decimal import Decimal

    from osyflow.check.symbols.code import Function, Property, Variable
    from osyflow.check.symbols.workflows import Workflow
    from osyflow.check.types import Type
    from osyflow.syntax.tree import Verb


class EnumMember(Symbol, kw_only=True):
    enum: Enum
    position: int
    number: int
    """What a cast to `int` gives. Numbers rise with position."""
    label: str
    """The text of `[Label]`, else the name."""
    renamed_from: str | None = None


class Enum(Symbol, kw_only=True):
    members: dict[str, EnumMember] = field(default_factory=dict)
    """In order of position."""


class Field(Symbol, kw_only=True):
    """A stored member of an entity. The implicit `Id` is one too, on the root of each hierarchy."""

    entity: Entity
    """Where it is declared."""
    type: Type
    nullable: bool = False
    """Whether the type was written with `?`."""
    column: str = ""
    """Subtypes that declare a field of the same name and type share its column."""
    is_id: bool = False
    target: Entity | None = None
    """Set for a reference."""
    default: Code | None = None
    """Evaluated at `new`. It takes no parameters and has no `this`."""
    must_be_given: bool = False
    """A bare enum that no default and no workflow supplies, so each `new` has to set it."""
    tracked_by: Workflow | None = None
    required: bool = False
    required_message: str | None = None
    max_length: int | None = None
    minimum: int | float | Decimal | None = None
    maximum: int | float | Decimal | None = None
    messages: dict[str, str] = field(default_factory=dict)
    """The author's own words for a failed `Required`, `MaxLength`, `Min`, `Max`, `Precision` or `Immutable`."""
    precision: tuple[int, int] | None = None
    immutable: bool = False
    concurrency_check: bool = False
    stamp: Literal["created", "modified"] | None = None
    external_name: str | None = None
    renamed_from: str | None = None


class Collection(Symbol, kw_only=True):
    """`Child[] Name;`, the rows whose `foreign_key` is this row."""

    entity: Entity
    child: Entity
    foreign_key: Field


class Unique(Struct, frozen=True):
    fields: tuple[Field, ...]
    message: str | None = None


class Invariant(Struct, eq=False):
    """Both expressions see the row as `this`. `text` is the condition as written."""

    span: Span
    condition: Code
    guard: Code | None
    message: str | None
    text: str


class SecurityRule(Struct, eq=False):
    """`when` sees `user`; `where` sees `user`, and the row as `this`. Only a `deny` has fields."""

    span: Span
    effect: Literal["allow", "deny"]
    verbs: tuple[Verb, ...]
    fields: tuple[Field, ...]
    when: Code | None
    where: Code | None


class Entity(Symbol, kw_only=True):
    """Every list and dictionary holds only what this entity declares itself, in all of its partial parts."""

    base: Entity | None = None
    subtypes: list[Entity] = field(default_factory=list)
    """The direct ones."""
    table: str = ""
    """Shared by a whole hierarchy."""
    is_abstract: bool = False
    built_in: bool = False
    fields: dict[str, Field] = field(default_factory=dict)
    collections: dict[str, Collection] = field(default_factory=dict)
    computed: dict[str, Property] = field(default_factory=dict)
    methods: dict[str, list[Function]] = field(default_factory=dict)
    constants: dict[str, Variable] = field(default_factory=dict)
    uniques: list[Unique] = field(default_factory=list)
    """Those on one field too."""
    indexes: list[tuple[Field, ...]] = field(default_factory=list)
    invariants: list[Invariant] = field(default_factory=list)
    rules: list[SecurityRule] = field(default_factory=list)
    security_message: str | None = None
    workflows: list[Workflow] = field(default_factory=list)
    """Those whose `Tracks` names this entity."""
    renamed_from: str | None = None

    def lineage(self) -> Iterator[Entity]:
        """This entity, its base, and so on up to the root."""
        entity: Entity | None = self
        while entity is not None:
            yield entity
            entity = entity.base

    @property
    def root(self) -> Entity:
        return [*self.lineage()][-1]

    def derives_from(self, other: Entity) -> bool:
        """True for itself too."""
        return any(entity is other for entity in self.lineage())

    def all_fields(self) -> list[Field]:
        """Inherited ones first, so `Id` leads."""
        return [member for entity in reversed([*self.lineage()]) for member in entity.fields.values()]

    def member(self, name: str) -> Field | Collection | Property | Variable | list[Function] | None:
        """The nearest member of that name, inherited or not."""
        for entity in self.lineage():
            for members in (entity.fields, entity.collections, entity.computed, entity.methods, entity.constants):
                if name in members:
                    return members[name]
        return None

    def member_names(self) -> list[str]:
        return [
            name
            for entity in self.lineage()
            for name in (*entity.fields, *entity.collections, *entity.computed, *entity.methods, *entity.constants)
        ]

    def nearest_workflows(self) -> list[Workflow]:
        """What `Workflow.Run` can mean for a row of this type: its own workflows, else its nearest base's."""
        return next((entity.workflows for entity in self.lineage() if entity.workflows), [])
