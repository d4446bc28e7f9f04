"""Reading and writing variables, fields, properties and elements."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.emit import elements, members, names, shortcuts
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering, Rules
from osyflow.emit.type_values import of_declaration

Place = (
    typed.Variable
    | typed.FieldAccess
    | typed.ObjectField
    | typed.PropertyAccess
    | typed.AnonymousAccess
    | typed.LibraryCall
)


def _parts(place: Place) -> list[typed.Expression]:
    """What must be evaluated to find the place."""
    if isinstance(place, typed.LibraryCall):
        return members.inputs(place)
    return [] if isinstance(place, typed.Variable) or place.target is None else [place.target]


def statics(owner: symbols.Class) -> ast.expr:
    """What holds the class's static fields, initialised now if this is their first use."""
    return py.any_of([py.load(names.of_statics(owner)), py.call(py.load(names.of_static_initializer(owner)))])


def _static(member: symbols.Variable | symbols.Property) -> ast.expr:
    assert isinstance(member.owner, symbols.Class)
    return py.attribute(statics(member.owner), names.storage_attribute(member))


def _attribute(lowering: Lowering, place: Place, parts: list[ast.expr]) -> ast.expr | None:
    """The place as a Python attribute, unless it takes a call to reach it."""
    match place:
        case typed.FieldAccess():
            return py.attribute(lowering.module.holder(place.field, parts[0]), f"m_{place.field.name}")
        case typed.AnonymousAccess():
            return py.attribute(parts[0], f"m_{place.name}")
        case typed.ObjectField() if not place.field.is_const:
            return py.attribute(parts[0], names.value_attribute(place.field)) if parts else _static(place.field)
        case typed.PropertyAccess(property=member):
            if parts and not place.through_base:
                return py.attribute(lowering.module.holder(member, parts[0]), names.value_attribute(member))
            if member.is_auto:
                return py.attribute(parts[0], names.storage_attribute(member)) if parts else _static(member)
    return None


def _accessor(lowering: Lowering, member: symbols.Property, parts: list[ast.expr], *, writes: bool) -> ast.expr:
    if member.is_static:
        return lowering.module.optional(member.setter if writes else member.getter)
    assert member.owner is not None
    owner = of_declaration(member.owner)
    if lowering.module.onto is not None and isinstance(member.owner, symbols.Entity):
        owner = py.load(names.of_former_class(member.owner))
    found = py.attribute(owner, names.value_attribute(member))
    return py.attribute(found, "fset" if writes else "fget")


def _variable(lowering: Lowering, node: typed.Variable) -> ast.expr:
    value = lowering.variable(node.local)
    if node.local in lowering.facts:
        lowering.bounds[value] = lowering.facts[node.local]
    return value


def _read(lowering: Lowering, place: Place) -> ast.expr:
    parts = lowering.operands(_parts(place))
    found = _attribute(lowering, place, parts)
    if found is not None:
        return found
    if isinstance(place, typed.ObjectField):
        return py.call(lowering.module.optional(place.field.initializer))
    assert isinstance(place, typed.PropertyAccess)
    return py.call(_accessor(lowering, place.property, parts, writes=False), *parts)


def _store(lowering: Lowering, place: Place, parts: list[ast.expr], value: ast.expr) -> None:
    if isinstance(place, typed.Variable):
        lowering.add(py.assign(lowering.variable(place.local), value))
    elif isinstance(place, typed.LibraryCall) and elements.is_indexer(place):
        elements.write(lowering, place, parts[0], parts[1], value)
    elif isinstance(place, typed.LibraryCall):
        setter = lowering.imports.member(place.member.setter_key)
        lowering.discard(py.call(setter, *members.type_arguments(lowering, place), *parts, value))
    elif (found := _attribute(lowering, place, parts)) is not None:
        lowering.add(py.assign(found, value))
    else:
        assert isinstance(place, typed.PropertyAccess)
        lowering.discard(py.call(_accessor(lowering, place.property, parts, writes=True), *parts, value))


def store(lowering: Lowering, place: typed.Expression, value: ast.expr) -> None:
    """Write to the target of an `out` or `ref` argument."""
    assert isinstance(place, Place)
    written = _parts(place)
    _store_in_order(lowering, place, written, lowering.operands(written), value)


def alias(lowering: Lowering, place: typed.Expression) -> ast.expr | None:
    """An `Alias` of a field or of an array's element. None for any other place, which has no storage of its own."""
    is_element = isinstance(place, typed.LibraryCall) and place.member.owner.name == "T[]"
    # A frame cannot save the holder of static fields.
    is_field = isinstance(place, typed.FieldAccess | typed.ObjectField) and (place.target or not lowering.resumable)
    if not (is_element or is_field):
        return None
    assert isinstance(place, Place)
    lowering.effect(place)  # throws now if the place does not exist
    parts = lowering.operands(_parts(place))
    if isinstance(found := _attribute(lowering, place, parts), ast.Attribute):
        parts = [found.value, py.constant(found.attr)]
    return lowering.imports.call("library.values", "Alias", *parts)


def _store_in_order(
    lowering: Lowering, place: Place, written: list[typed.Expression], parts: list[ast.expr], value: ast.expr
) -> ast.expr:
    """Python alone would evaluate the value before the place. Gives the value."""
    parts = [lowering.simple(part, source.type) for part, source in zip(parts, written, strict=True)]
    value = lowering.simple(value, place.type)
    _store(lowering, place, parts, value)
    return value


def _assign(lowering: Lowering, node: typed.Assign) -> ast.expr:
    place = node.target
    assert isinstance(place, Place)
    written = _parts(place)
    *parts, value = lowering.operands([*written, node.value])
    if isinstance(place, typed.Variable) and not lowering.module.is_cell(place.local):
        _store(lowering, place, parts, value)
        is_final = place.local.role == "variable" and not place.local.reassigned
        if is_final and value in lowering.bounds and place.local.type in types.INTEGRAL:
            lowering.facts[place.local] = lowering.bounds[value]
        return _variable(lowering, place)
    return _store_in_order(lowering, place, written, parts, value)


def _library_call(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
    if elements.is_indexer(node):
        return elements.read(lowering, node)
    if elements.is_key_test(node):
        return elements.test_key(lowering, node)
    form = shortcuts.FORMS.get(node.member.key)
    value = (form and form(lowering, node)) or members.call(lowering, node)
    outputs = [each.target for each in node.arguments if isinstance(each, typed.Reference)]
    if not outputs:
        return value
    results = lowering.hold(value, "results")
    for number, target in enumerate(outputs, 1):
        store(lowering, target, py.item(results, py.constant(number)))
    return py.item(results, py.constant(0))


RULES: Rules = {
    typed.Variable: _variable,
    typed.FieldAccess: _read,
    typed.ObjectField: _read,
    typed.PropertyAccess: _read,
    typed.AnonymousAccess: _read,
    typed.LibraryCall: _library_call,
    typed.Assign: _assign,
}
