"""A program's entities, as run time sees them.

Generated code defines one subclass of `data.Row` for each entity (deriving from its base's class, with
`__slots__ = ()`, computed members as `m_X` properties, and methods), describes the entities here, and calls
`data.bind(schema)`, which adds an `m_X` property for each field and collection.
"""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from osyflow.model.plan import AccessRule

FieldKind = Literal[
    "string",
    "int",
    "long",
    "decimal",
    "double",
    "bool",
    "DateTime",
    "DateOnly",
    "TimeOnly",
    "TimeSpan",
    "Guid",
    "bytes",
    "enum",
    "row",
]

TYPE_COLUMN = "osy_type"
"""In a table that several entities share, the column that holds the name of each row's entity."""


class Field(Struct, eq=False, kw_only=True):
    """A stored member. `Id` is implicit: `Entity` adds it."""

    name: str
    column: str
    kind: FieldKind
    nullable: bool = False
    """Whether the type was written with `?`. A string, bytes or a reference may hold null without it."""
    enum: Any = None
    """The `Enum` class, for the kind `enum`."""
    target: str = ""
    """The name of the entity referred to, for the kind `row`."""
    default: Callable[[], Any] | None = None
    """Evaluated at `new`. For a field of an `Autostart = true` workflow it gives `Initial`."""
    constant_default: bool = False
    """`default` always gives the same value and needs no context, so the column has it as its default too."""
    tracked_by: str = ""
    """The name of the workflow that owns the field. A row must open with the field's default."""
    required: bool = False
    max_length: int | None = None
    minimum: int | float | Decimal | None = None
    maximum: int | float | Decimal | None = None
    precision: tuple[int, int] | None = None
    immutable: bool = False
    messages: dict[str, str] = {}
    """The author's words for a failed `Required`, `MaxLength`, `Min`, `Max`, `Precision` or `Immutable`."""
    concurrency_check: bool = False
    stamp: Literal["created", "modified"] | None = None
    external_name: str | None = None
    renamed_from: str | None = None

    owner: str = ""
    """The name of the entity that declares it. `Entity` sets it."""
    position: int = 0
    """The index of its column in `Entity.columns`, and so of its value in a stored row. `Entity` sets it."""


class Collection(Struct, frozen=True):
    """`Child[] Name;`: the rows of the entity `child` whose field `reference` is this row."""

    name: str
    child: str
    reference: str


class Unique(Struct, frozen=True):
    fields: tuple[str, ...]
    message: str | None = None


class Invariant(Struct, frozen=True, eq=False):
    """`holds` takes the row, and is also true when its `when` is not. `text` is the condition as written."""

    holds: Callable[[Any], bool]
    text: str
    message: str | None = None


class Entity:
    """An entity. The arguments list only what it declares itself, and its base must be built first."""

    def __init__(
        self,
        name: str,
        table: str,
        row_class: type[Any],
        fields: Sequence[Field] = (),
        *,
        base: Entity | None = None,
        collections: Sequence[Collection] = (),
        uniques: Sequence[Unique] = (),
        indexes: Sequence[tuple[str, ...]] = (),
        invariants: Sequence[Invariant] = (),
        rules: Sequence[AccessRule] = (),
        security_message: str | None = None,
        is_abstract: bool = False,
        renamed_from: str | None = None,
    ) -> None:
        self.name = name
        self.table = table
        self.row_class = row_class
        self.base = base
        self.root: Entity = base.root if base else self
        self.subtypes: list[Entity] = []
        """The direct ones."""
        self.collections = tuple(collections)
        self.uniques = tuple(uniques)
        self.indexes = tuple(indexes)
        self.invariants = tuple(invariants)
        self.rules = tuple(rules)
        self.security_message = security_message
        self.is_abstract = is_abstract
        self.renamed_from = renamed_from
        self.fields: dict[str, Field] = dict(base.fields) if base else {}
        """By name, inherited ones included. `Id` is the first."""
        self.columns: list[Field] = base.columns if base else []
        """The columns of the table, in stored order: one list, shared by the whole hierarchy.

        `id` is the first. Where there are subtypes, one of the others is `TYPE_COLUMN`.
        """
        if base is None:
            self._add(Field(name="Id", column="id", kind="Guid"))
        else:
            if not self.root.subtypes:
                discriminator = Field(name=TYPE_COLUMN, column=TYPE_COLUMN, kind="string", owner=self.root.name)
                discriminator.position = len(self.columns)
                self.columns.append(discriminator)
            base.subtypes.append(self)
        for field in fields:
            self._add(field)

    def _add(self, field: Field) -> None:
        field.owner = self.name
        # Sibling subtypes that name a field alike share its column.
        shared = next((other for other in self.columns if other.column == field.column), None)
        field.position = shared.position if shared else len(self.columns)
        if shared is None:
            self.columns.append(field)
        self.fields[field.name] = field

    def lineage(self) -> Iterator[Entity]:
        """This entity, its base, and so on up to the root."""
        entity: Entity | None = self
        while entity is not None:
            yield entity
            entity = entity.base

    def family(self) -> Iterator[Entity]:
        """This entity and all that derive from it."""
        yield self
        for subtype in self.subtypes:
            yield from subtype.family()

    def __repr__(self) -> str:
        return f"<entity {self.name}>"


class Schema:
    """All entities by name, bases before their subtypes, and the one marked `[Principal]`."""

    def __init__(self, entities: Sequence[Entity], principal: Entity | None = None) -> None:
        self.entities = {entity.name: entity for entity in entities}
        self.principal = principal
        self.tables: dict[str, Any] = {}
        """The store's `Table` for each table's name. `data.bind` fills it."""
