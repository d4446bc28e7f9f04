"""What each class, interface and entity derives from."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from osyflow.check import types
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.names import Scope
from osyflow.check.report import quoted
from osyflow.check.symbols import Class, Entity
from osyflow.diagnostics import Span
from osyflow.library.declare import find_type
from osyflow.syntax import tree

_DEEPEST = 100  # keeps every walk up a hierarchy short


def link_classes(declarer: Declarer, classes: Mapping[Class, tuple[tree.Class | tree.Interface, Scope]]) -> None:
    """Set each one's base and interfaces, and list them in the model, bases first."""
    for declared, (node, _) in classes.items():
        declarer.modifiers[declared] = node.modifiers
        declared.is_abstract = declared.is_interface or "abstract" in node.modifiers
        declared.is_static = "static" in node.modifiers
        declared.is_sealed = declared.is_static or "sealed" in node.modifiers
    for declared, (node, scope) in classes.items():
        for position, written in enumerate(node.bases):
            _add_base(declarer, declared, declarer.result_type(written, scope), written.span, is_first=position == 0)

    def cut(declared: Class, base: Class) -> None:
        if base.is_interface:
            declared.interfaces.remove(base)
        else:
            declared.base = None

    declarer.model.classes = _bases_first(
        declarer, classes, lambda each: [*filter(None, [each.base]), *each.interfaces], cut
    )
    for declared in declarer.model.classes:
        if declared.base is not None:
            declared.library_base = declared.base.library_base
        sources = [declared, *filter(None, [declared.base]), *declared.interfaces]
        declared.library_interfaces = [*dict.fromkeys(each for source in sources for each in source.library_interfaces)]


def _add_base(declarer: Declarer, declared: Class, base: types.Type, span: Span, *, is_first: bool) -> None:
    other = base.declaration if isinstance(base, types.ClassType) else None
    hint = "Remove it from the list."
    if types.has_error(base):
        declarer.unknown_bases.add(declared)
        return
    if other is not None and other.is_interface:
        if other not in declared.interfaces:
            declared.interfaces.append(other)
        return
    if isinstance(base, types.Builtin) and base.name in types.IMPLEMENTABLE:
        declared.library_interfaces.append(base)
        return
    if declared.is_interface:
        problem = "an interface can derive only from interfaces"
    elif base == types.OBJECT:
        return
    elif other is None and not _is_exception(base):
        problem = f"of the library's types, a base can only be an exception or one of {quoted(types.IMPLEMENTABLE)}"
    elif not is_first:
        problem, hint = "a class has one base class, which comes first", "Put the base first, and then interfaces."
    elif other is not None and other.is_sealed:
        problem = "it is static" if other.is_static else "it is sealed"
    else:
        declared.base, declared.library_base = other, None if other else base
        return
    declarer.unknown_bases.add(declared)
    declarer.report.error("invalid-base", span, f"'{declared.name}' cannot derive from '{base}': {problem}", hint)


def _is_exception(type_: types.Type) -> bool:
    found = find_type(type_.name) if isinstance(type_, types.Builtin) else None
    return found is not None and found.kind == "exception"


def link_entities(declarer: Declarer, entities: Mapping[Entity, Sequence[tuple[tree.Entity, Scope]]]) -> None:
    """Set each one's base and subtypes, and list them in the model, bases first."""
    for entity, parts in entities.items():
        for written, scope in ((written, scope) for node, scope in parts for written in node.bases):
            base = declarer.result_type(written, scope)
            if isinstance(base, types.EntityType) and entity.base in (None, base.entity):
                entity.base = base.entity
                problem = "it is sealed" if "sealed" in entities[base.entity][0][0].modifiers else ""
            else:
                problem = "" if types.has_error(base) else "an entity has at most one base, which is an entity"
            if problem:
                message = f"'{entity.name}' cannot derive from '{base}': {problem}"
                declarer.report.error("invalid-base", written.span, message, "Remove it from the list.")

    def cut(entity: Entity, _: Entity) -> None:
        entity.base = None

    declarer.model.entities = _bases_first(declarer, entities, lambda each: [each.base] if each.base else [], cut)
    for entity in declarer.model.entities:
        if entity.base is not None:
            entity.base.subtypes.append(entity)


def _bases_first[Declared: (Class, Entity)](
    declarer: Declarer,
    declared: Iterable[Declared],
    bases_of: Callable[[Declared], list[Declared]],
    cut: Callable[[Declared, Declared], None],
) -> list[Declared]:
    """Order them, reporting and cutting each link that closes a cycle or goes too deep."""
    depths: dict[Declared, int] = {}
    for start in declared:
        path = {} if start in depths else {start: iter(bases_of(start))}
        while path:
            current = next(reversed(path))
            base = next(path[current], None)
            if base is None:
                path.popitem()
                for deep in [each for each in bases_of(current) if depths[each] >= _DEEPEST]:
                    message = f"'{current.name}' has more than {_DEEPEST} bases above it"
                    declarer.report.error("inheritance-too-deep", current.span, message, "Flatten the hierarchy.")
                    cut(current, deep)
                depths[current] = max((depths[each] + 1 for each in bases_of(current)), default=0)
            elif base in path:
                walked: list[Declared] = list(path)
                names: list[str] = [each.name for each in walked[walked.index(base) :]]
                message = f"'{current.name}' derives from itself: {' : '.join([current.name, *names])}"
                declarer.report.error("inheritance-cycle", current.span, message, "Remove one of these bases.")
                declarer.unknown_bases.add(current)
                cut(current, base)
            elif base not in depths:
                path[base] = iter(bases_of(base))
    return list(depths)
