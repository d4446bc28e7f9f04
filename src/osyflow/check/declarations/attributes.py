"""Which attributes and modifiers exist, where each may stand, and what it takes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from osyflow.check.declarations.written import is_broken
from osyflow.check.report import Report, did_you_mean
from osyflow.diagnostics import Label
from osyflow.syntax import tree

Place = Literal[
    "an enum",
    "an enum member",
    "an entity",
    "a field of an entity",
    "a collection",
    "a computed member",
    "a class",
    "an interface",
    "a field or property of a class",
    "a method",
    "a constructor",
    "a function",
    "a constant",
    "a policy",
    "a principal",
    "a workflow",
    "an event",
    "a state",
]


class _Shape(Struct, frozen=True):
    places: tuple[Place, ...] | None
    """None allows any."""
    usage: str
    least: int = 0
    most: int | None = 0
    named: tuple[str, ...] | None = ()
    """None allows any."""
    repeats: bool = False


_FIELD: tuple[Place, ...] = ("a field of an entity",)
_ROWS: tuple[Place, ...] = ("an entity", *_FIELD)
_FUNCTION: tuple[Place, ...] = ("a function",)
_MESSAGE = ("ErrorMessage", "Message")
_INERT = ("Title", "Classification", "PersonalData", "DataSubject", "Searchable", "Translatable", "Authority", "Server")

_SHAPES = {
    **{name: _Shape(None, f"[{name}]", most=None, named=None, repeats=True) for name in _INERT},
    "Label": _Shape(None, '[Label("text")]', most=None, named=None),
    "SuppressWarning": _Shape(None, '[SuppressWarning("code")]', 1, None, named=None, repeats=True),
    "RenamedFrom": _Shape((*_ROWS, "an enum member", "a workflow", "an event"), '[RenamedFrom("Old")]', 1, 1),
    "Required": _Shape(_FIELD, '[Required] or [Required("message")]', 0, 1, _MESSAGE),
    "MaxLength": _Shape(_FIELD, "[MaxLength(80)]", 1, 2, _MESSAGE),
    "Min": _Shape(_FIELD, "[Min(0)]", 1, 2, _MESSAGE),
    "Max": _Shape(_FIELD, "[Max(100)]", 1, 2, _MESSAGE),
    "Precision": _Shape(_FIELD, "[Precision(10, 2)]", 2, 3, _MESSAGE),
    "Immutable": _Shape(_FIELD, "[Immutable]", 0, 1, _MESSAGE),
    "Unique": _Shape(_ROWS, "[Unique] on a field, or [Unique(A, B)] on an entity", 0, None, _MESSAGE, repeats=True),
    "Index": _Shape(_ROWS, "[Index] on a field, or [Index(A, B)] on an entity", 0, None, repeats=True),
    "ConcurrencyCheck": _Shape(_FIELD, "[ConcurrencyCheck]"),
    "CreatedAt": _Shape(_FIELD, "[CreatedAt]"),
    "ModifiedAt": _Shape(_FIELD, "[ModifiedAt]"),
    "ForeignKey": _Shape(("a collection",), "[ForeignKey(Reference)]", 1, 1),
    "ExternalName": _Shape(("a field or property of a class", *_FIELD), '[ExternalName("name")]', 1, 1),
    "Principal": _Shape(("an entity",), "[Principal]"),
    "RoleGrant": _Shape(("an entity",), "[RoleGrant]"),
    "Role": _Shape(("an enum",), "[Role]"),
    "Event": _Shape(("a class",), "[Event]"),
    "AppSetting": _Shape(("a class",), '[AppSetting("Name")]', 1, 1),
    "Authorize": _Shape(("a function", "a method", "an event"), "[Authorize(Policy)]", 1, 1, repeats=True),
    "AllowAnonymous": _Shape(_FUNCTION, "[AllowAnonymous]"),
    "CorrelateOn": _Shape(("an event",), "[CorrelateOn(this.Item.Code == code)]", 1, 1),
    "Schedule": _Shape(_FUNCTION, '[Schedule("0 6 * * *", Zone = "Europe/Paris")]', 1, 1, ("Zone",)),
    "On": _Shape(_FUNCTION, "[On]"),
    "Test": _Shape(_FUNCTION, "[Test] or [Test(Fixture)]", 0, None),
    "TestFixture": _Shape(_FUNCTION, "[TestFixture]"),
    "runas": _Shape(_FUNCTION, "[runas(Principal)]", 1, 1),
}
_INSTEAD = {
    "JsonPropertyName": "Write '[ExternalName(\"name\")]'.",
    "JsonIgnore": "Make the member private, or a method.",
    "Fact": "Write '[Test]'.",
    "StringLength": "Write '[MaxLength(n)]'.",
    "Range": "Write '[Min(n), Max(n)]'.",
    "Key": "Every entity has an 'Id'. Mark another key '[Unique]'.",
    "Flags": "Use a 'HashSet' of the enum, or a bool for each flag.",
}

USAGES = {name: shape.usage for name, shape in _SHAPES.items()}
"""How each attribute is written."""


class Attribute(Struct, frozen=True):
    """One that stands in a right place, with a right number of arguments."""

    node: tree.Attribute
    name: str
    arguments: list[tree.Expression]
    named: dict[str, tree.Expression]


class Attributes:
    """The sound attributes of one declaration. Making it reports the others."""

    def __init__(self, nodes: Sequence[tree.Attribute], place: Place, report: Report) -> None:
        self._report = report
        self._found: dict[str, list[Attribute]] = {}
        for node in nodes:
            if node.name.text and (attribute := self._admit(node, place)) is not None:
                self._found.setdefault(attribute.name, []).append(attribute)

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def get(self, name: str) -> Attribute | None:
        return self._found[name][0] if name in self._found else None

    def all(self, name: str) -> Iterator[Attribute]:
        return iter(self._found.get(name, ()))

    def _admit(self, node: tree.Attribute, place: Place) -> Attribute | None:
        name = node.name.text
        shape = _SHAPES.get(name)
        if shape is None:
            hint = did_you_mean(name, _SHAPES, "Remove it. A program cannot declare attributes of its own.")
            hint = _INSTEAD.get(name, hint)
            self._report.error("unknown-attribute", node.name.span, f"there is no attribute '{name}'", hint)
            return None
        if shape.places is not None and place not in shape.places:
            hint = f"It belongs on {' or '.join(shape.places)}."
            self._report.error("attribute-misplaced", node.span, f"[{name}] cannot stand on {place}", hint)
            return None
        if not shape.repeats and (first := self.get(name)) is not None:
            related = [Label(first.node.span, "first given here")]
            self._report.error("attribute-repeated", node.span, f"[{name}] is given twice", "Remove one.", related)
            return None
        arguments = [argument.value for argument in node.arguments if argument.name is None]
        named = {argument.name.text: argument.value for argument in node.arguments if argument.name is not None}
        attribute = Attribute(node, name, arguments, named)
        if unknown := [given for given in named if shape.named is not None and given not in shape.named]:
            wrong_arguments(attribute, f"has no argument '{unknown[0]}'", self._report)
        elif len(arguments) < shape.least:
            wrong_arguments(attribute, "has too few arguments", self._report)
        elif shape.most is not None and len(arguments) > shape.most:
            wrong_arguments(attribute, "has too many arguments", self._report)
        else:
            return attribute
        return None


def wrong_arguments(attribute: Attribute, problem: str, report: Report) -> None:
    """`problem` goes on from the attribute's name: "needs a whole number"."""
    if not is_broken(attribute.node):
        hint = f"Write it as {_SHAPES[attribute.name].usage}."
        report.error("attribute-arguments", attribute.node.span, f"[{attribute.name}] {problem}", hint)


def check_modifiers(name: tree.Identifier, given: frozenset[str], allowed: Iterable[str], report: Report) -> None:
    for modifier in sorted(given.difference(allowed, ("public", "internal"))):
        message = f"'{name.text}' cannot be '{modifier}'"
        report.error("modifier-not-allowed", name.span, message, f"Remove '{modifier}'.")
    access = sorted(given & {"public", "internal", "protected", "private"} & {*allowed, "public", "internal"})
    if len(access) > 1 and access not in (["internal", "protected"], ["private", "protected"]):
        message = f"'{name.text}' cannot be both '{access[0]}' and '{access[1]}'"
        report.error("modifier-not-allowed", name.span, message, "Keep one of them.")
