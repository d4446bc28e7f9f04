"""Namespaces, and the names of the program's types: all that must be known before any type is read."""

from collections.abc import Sequence

from msgspec import Struct

from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer, qualified
from osyflow.check.names import BUILT_IN, Namespace, Scope, TypeSymbol
from osyflow.check.report import did_you_mean
from osyflow.check.symbols import Class, Entity, Enum
from osyflow.diagnostics import Source
from osyflow.syntax import parse, tree

_LIBRARY_NAMESPACES = ("Osysharp", "System")
_CALENDAR_NAMES = ("ServiceHours", "ServiceWindow", "ServiceException")
_CALENDAR = """
entity ServiceHours { string Name; string Zone; }
entity ServiceWindow { [Required] ServiceHours Hours; DayOfWeek Day; TimeOnly Start; TimeOnly End; }
entity ServiceException { [Required] ServiceHours Hours; DateOnly Date; }
"""


class File(Struct, frozen=True):
    declarations: tuple[tree.Declaration, ...]
    scope: Scope
    namespace: Namespace


class TopLevel:
    """The files, and the syntax of each type. An entity's own declaration comes before its partial parts."""

    def __init__(self, declarer: Declarer, parsed: Sequence[tree.ParsedFile]) -> None:
        self._declarer = declarer
        self._report = declarer.report
        self._namespaces = _namespaces(parsed)
        self.enums: dict[Enum, tuple[tree.Enum, Scope]] = {}
        self.classes: dict[Class, tuple[tree.Class | tree.Interface, Scope]] = {}
        self.entities: dict[Entity, list[tuple[tree.Entity, Scope]]] = {}
        self.files = [self._open(file) for file in parsed]
        for file in self.files:
            self._name_types(file)
        if any(map(_needs_calendar, self.files)):
            self._add_calendar()
        for file in self.files:
            for node in file.declarations:
                if isinstance(node, tree.Entity) and "partial" in node.modifiers:
                    self._attach(node, file)

    def _open(self, parsed: tree.ParsedFile) -> File:
        name = parsed.namespace.text if parsed.namespace else ""
        scope = Scope(self._declarer.model, self._namespaces, name, tuple(using.text for using in parsed.usings))
        for using in parsed.usings:
            parts = tuple(using.text.split("."))
            if all(parts) and parts[0] not in _LIBRARY_NAMESPACES and not scope.is_namespace(parts):
                known = [*self._namespaces, "Osysharp.Workflow", "Osysharp.Http"]
                hint = did_you_mean(using.text, known, "Remove the 'using': built-in names need none.")
                self._report.error("unknown-namespace", using.span, f"there is no namespace '{using.text}'", hint)
        named = tuple(node for node in parsed.declarations if node.name.text)
        return File(named, scope, self._namespaces[name])

    def _name_types(self, file: File) -> None:
        for node in file.declarations:
            name, span, key = node.name.text, node.name.span, qualified(file.scope, node.name.text)
            if isinstance(node, tree.Enum):
                self.enums[enum := Enum(name=name, span=span, key=key)] = (node, file.scope)
                self._publish(enum, file.namespace)
            elif isinstance(node, tree.Class | tree.Interface):
                declared = Class(name=name, span=span, key=key, is_interface=isinstance(node, tree.Interface))
                self.classes[declared] = (node, file.scope)
                self._publish(declared, file.namespace)
            elif isinstance(node, tree.Entity) and "partial" not in node.modifiers:
                self._add_entity(node, file)

    def _add_entity(self, node: tree.Entity, file: File) -> None:
        check_modifiers(node.name, node.modifiers, ("abstract", "partial", "sealed"), self._report)
        built_in = file.scope.name == BUILT_IN
        key = f"Osysharp.{node.name.text}" if built_in else qualified(file.scope, node.name.text)
        entity = Entity(name=node.name.text, span=node.name.span, key=key, built_in=built_in)
        entity.is_abstract = "abstract" in node.modifiers
        if self._publish(entity, file.namespace):
            self.entities[entity] = [(node, file.scope)]

    def _publish(self, symbol: TypeSymbol, namespace: Namespace) -> bool:
        first = namespace.types.setdefault(symbol.name, symbol)
        if first is not symbol:
            self._report.duplicate(f"the type '{symbol.name}'", symbol.span, first.span)
        return first is symbol

    def _add_calendar(self) -> None:
        scope = Scope(self._declarer.model, self._namespaces, BUILT_IN, ())
        self._name_types(File(parse(Source(BUILT_IN, _CALENDAR)).declarations, scope, self._namespaces[BUILT_IN]))

    def _attach(self, node: tree.Entity, file: File) -> None:
        name = node.name.text
        found = file.scope.types(name)
        whole = self._declarer.one_of(found, "entity", name, node.name.span, ()) if found else None
        if isinstance(whole, Entity):
            check_modifiers(node.name, node.modifiers, ("partial",), self._report)
            self.entities[whole].append((node, file.scope))
            return
        known = [*(entity.name for entity in self.entities), *_CALENDAR_NAMES]
        hint = did_you_mean(name, known, "Remove 'partial' from the entity's main declaration.")
        self._report.error("partial-without-entity", node.name.span, f"there is no entity '{name}' to add to", hint)
        if whole is None:
            self._add_entity(node, file)


def _namespaces(files: Sequence[tree.ParsedFile]) -> dict[str, Namespace]:
    paths = {"": None, BUILT_IN: None}
    for file in files:
        parts = file.namespace.text.split(".") if file.namespace else []
        paths.update((".".join(parts[: length + 1]), None) for length in range(len(parts)))
    return {path: Namespace() for path in paths}


def _needs_calendar(file: File) -> bool:
    """Whether it mentions a built-in entity. A program that does not has none of their tables."""
    for declaration in file.declarations:
        if not any(name in declaration.span.text for name in _CALENDAR_NAMES):
            continue
        for node in tree.walk(declaration):
            match node:
                case tree.Workflow(service_hours=setting) if setting is not None:
                    return True
                case tree.NamedType(name=name) | tree.Name(text=name) | tree.Entity(name=tree.Identifier(text=name)):
                    if name in _CALENDAR_NAMES and not file.scope.types(name):
                        return True
    return False
