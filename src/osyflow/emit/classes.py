"""The Python classes of a program's enums, classes and rows, and the functions that make and describe instances."""

import ast

from osyflow.check import symbols, typed, types
from osyflow.emit import calls, functions, inheriting, names, places
from osyflow.emit import python as py
from osyflow.emit.module import Module
from osyflow.emit.type_values import of_declaration

Value = symbols.Variable | symbols.Property

_OF_OBJECT = ("ToString()", "GetHashCode()", "Equals(object)")
_FOUND_BY_NAME = {("CompareTo", 1), ("Dispose", 0)}


def methods_of(owner: symbols.Class | symbols.Entity) -> list[symbols.Function]:
    return [method for overloads in owner.methods.values() for method in overloads]


def enum_class(module: Module, enum: symbols.Enum) -> list[ast.stmt]:
    if module.onto is not None and not module.is_gone(enum):
        return [py.assign(of_declaration(enum), inheriting.current_enum(enum.key))]
    labels = {name: py.constant(each.label) for name, each in enum.members.items() if each.label != name}
    members = py.constant(tuple(enum.members))
    numbers = py.constant(tuple(each.number for each in enum.members.values()))
    made = module.imports.call(
        "library.values", "make_enum", py.constant(enum.name), members, py.dict_of(labels), numbers
    )
    cls = of_declaration(enum)
    return [py.assign(cls, made), py.assign(py.attribute(cls, "__qualname__"), py.constant(enum.key))]


def row_class(module: Module, entity: symbols.Entity) -> ast.stmt:
    base = module.imports.name("data", "Row") if entity.base is None else of_declaration(entity.base)
    members = {"__slots__": py.constant(())} | _methods(module, entity) | inheriting.widened_fields(module, entity)
    members |= {names.value_attribute(each): _property(module, each) for each in entity.computed.values()}
    return py.assign(of_declaration(entity), module.types.make_class(entity.name, entity.key, [base], members))


def object_class(module: Module, declaration: symbols.Class) -> list[ast.stmt]:
    """An interface is an empty class. A class derives from each one directly, and holds their default bodies itself.

    So Python's rules for the order of bases have nothing to refuse.
    """
    members: dict[str, ast.expr] = {}
    bases: list[ast.expr] = []
    if not declaration.is_interface:
        inherited = [] if declaration.base is None else declaration.base.ancestry()
        interfaces = [each for each in declaration.ancestry() if each.is_interface and each not in inherited]
        # A default body of an interface replaces those of the interfaces that it extends.
        for interface in sorted(interfaces, key=lambda each: len(each.ancestry())):
            members |= _members(module, interface)
        for attribute in _attributes(declaration):
            members.pop(attribute, None)
            members.pop(names.of_entry(attribute), None)
        members |= _members(module, declaration)
        members["shape"] = _shape(module, declaration)
        members |= _equality(module, declaration)
        markers = {each.name for each in declaration.library_interfaces}
        markers -= {each.name for each in declaration.base.library_interfaces} if declaration.base else set()
        bases = [_base(module, declaration), *map(of_declaration, interfaces)]
        bases += map(module.imports.library_class, sorted(markers))
        _define_allocator(module, declaration)
    if declaration.library_base is None:
        members["__slots__"] = py.constant(tuple(map(names.storage_attribute, _stored(declaration, static=False))))
    made = module.types.make_class(declaration.name, declaration.key, bases, members)
    return [py.assign(of_declaration(declaration), made), *_statics(module, declaration)]


def _equality(module: Module, declaration: symbols.Class) -> dict[str, ast.expr]:
    """Collections use the `Equals` of `IEquatable<T>`, also where that of `object` is not overridden."""
    for interface in declaration.library_interfaces:
        method = declaration.method_taking("Equals", interface.arguments, types.BOOL)
        cls = module.types.class_of(interface.arguments[0]) if interface.name == "IEquatable" else None
        if method and cls and not declaration.method_taking("Equals", (types.OBJECT,), types.BOOL):
            this, other = py.load("$this"), py.load("$other")
            fits = py.call(py.load("isinstance"), other, cls)
            body = ast.Return(py.all_of([fits, py.method(this, names.method_attribute(method), other)]))
            return {"m_Equals": module.define(py.define(f"equality of {declaration.key}", [this.id, other.id], [body]))}
    return {}


def _base(module: Module, declaration: symbols.Class) -> ast.expr:
    if declaration.base is not None:
        return of_declaration(declaration.base)
    exception = declaration.library_base and module.types.class_of(declaration.library_base)
    return exception or module.imports.name("library.values", "Object")


def _attributes(declaration: symbols.Class) -> list[str]:
    """Of all that the class and its bases declare."""
    return [
        attribute
        for owner in declaration.lineage()
        for attribute in (
            *map(names.value_attribute, owner.values.values()),
            *map(names.method_attribute, methods_of(owner)),
        )
    ]


def _stored(declaration: symbols.Class, *, static: bool) -> list[Value]:
    values = [each for each in declaration.values.values() if names.is_stored(each) and each.is_static == static]
    return values if static or not declaration.is_interface else []


def _members(module: Module, declaration: symbols.Class) -> dict[str, ast.expr]:
    members = _methods(module, declaration)
    for value in declaration.values.values():
        if isinstance(value, symbols.Variable) or value.is_static or value.is_abstract:
            continue
        attribute, storage = names.value_attribute(value), names.storage_attribute(value)
        if not value.is_auto:
            members[attribute] = _property(module, value)
        elif attribute != storage and not declaration.is_interface:
            members[attribute] = module.imports.call("linker", "stored_property", py.constant(storage))
    return members


def _methods(module: Module, owner: symbols.Class | symbols.Entity) -> dict[str, ast.expr]:
    members: dict[str, ast.expr] = {}
    for method in methods_of(owner):
        if method.code is None or method.is_static:
            continue
        attribute = names.method_attribute(method)
        members[attribute] = members[names.of_entry(attribute)] = module.plain(method.code)
        if attribute not in module.entered_slots:
            del members[names.of_entry(attribute)]
        elif calls.can_checkpoint(method):
            members[names.of_entry(attribute)] = py.load(names.of_entry(module.routine(method.code).name))
        overrides_object = method.is_virtual and method.signature in _OF_OBJECT
        if overrides_object or (method.name, len(method.parameters)) in _FOUND_BY_NAME:
            members[f"m_{method.name}"] = members[attribute]
    return members


def _property(module: Module, member: symbols.Property) -> ast.expr:
    """An override that has only one accessor keeps the other from its base."""
    accessors: list[ast.expr] = []
    for code, part in ((member.getter, "fget"), (member.setter, "fset")):
        base = member.overrides and member.overrides.owner
        if code is None and isinstance(base, symbols.Class) and not base.is_interface:
            inherited = py.call(
                py.load("getattr"), of_declaration(base), py.constant(names.value_attribute(member)), py.null()
            )
            accessors.append(py.call(py.load("getattr"), inherited, py.constant(part), py.null()))
        else:
            accessors.append(module.optional(code))
    return py.call(py.load("property"), *accessors)


def initial_value(module: Module, code: symbols.Code, *owner: ast.expr) -> ast.expr:
    assert code.checked is not None
    match code.checked.expression:
        case typed.Constant(value=value):
            return module.types.literal(value)
        case typed.EnumValue() as member:
            return module.types.member(member.type, member.name)
    return py.call(module.plain(code), *(owner if module.routine(code).parameters else ()))


def _fill(module: Module, holder: ast.expr, values: list[Value], *, zero_first: bool) -> list[ast.stmt]:
    targets = [(py.attribute(holder, names.storage_attribute(each)), each) for each in values]
    zeros = [py.assign(at, module.types.zero(each.type)) for at, each in targets if zero_first or not each.initializer]
    return zeros + [
        py.assign(at, initial_value(module, each.initializer, holder)) for at, each in targets if each.initializer
    ]


def _define_allocator(module: Module, declaration: symbols.Class) -> None:
    this = py.load("$this")
    values = [each for owner in declaration.lineage() for each in _stored(owner, static=False)]
    body = [py.assign(this, py.call(of_declaration(declaration))), *_fill(module, this, values, zero_first=False)]
    first = [ast.Expr(places.statics(owner)) for owner in declaration.lineage() if owner.static_constructor]
    module.define(py.define(names.of_allocator(declaration), [], [*first, *body, ast.Return(this)]))


def _statics(module: Module, declaration: symbols.Class) -> list[ast.stmt]:
    """Static fields are initialised on first use, since that may need a context, and again if that throws."""
    values = _stored(declaration, static=True)
    if not values and declaration.static_constructor is None:
        return []
    holder = py.load(names.of_statics(declaration))
    fill = _fill(module, holder, values, zero_first=True)
    if declaration.static_constructor is not None:
        fill.append(ast.Expr(py.call(module.plain(declaration.static_constructor))))
    undo = ast.ExceptHandler(None, None, [py.assign(holder, py.null()), ast.Raise()])
    body = [
        ast.Global([holder.id]),
        py.assign(holder, py.call(module.imports.foreign("types", "SimpleNamespace"))),
        ast.Try(fill, [undo], [], []),
        ast.Return(holder),
    ]
    module.define(py.define(names.of_static_initializer(declaration), [], body))
    return [py.assign(holder, py.null())]


def _shape(module: Module, declaration: symbols.Class) -> ast.expr:
    properties: dict[str, ast.expr] = {}
    for value in (each for owner in declaration.lineage() for each in owner.values.values()):
        if isinstance(value, symbols.Variable):
            readable, writable = True, not value.is_readonly
        else:
            readable, writable = value.readable, value.writable is not None and value.setter_access == "public"
        if readable and value.access == "public" and not value.is_static and value.name not in properties:
            name, attribute = value.external_name or value.name, names.value_attribute(value)
            properties[value.name] = module.types.property(name, attribute, value.type, writable=writable)
    create, parameters = _creator(module, declaration)
    return module.types.shape(declaration.key, [*properties.values()], create, [(p.name, p.type) for p in parameters])


def _creator(module: Module, declaration: symbols.Class) -> tuple[ast.expr, tuple[symbols.Parameter, ...]]:
    """What JSON makes an instance with: the constructor that takes nothing, or else the only one."""
    allocate = py.load(names.of_allocator(declaration))
    constructors = next((owner.constructors for owner in declaration.lineage() if owner.constructors), [])
    usable = [each for each in constructors if not each.parameters] or constructors
    if declaration.is_abstract or len(usable) > 1:
        return py.null(), ()
    if not usable or usable[0].code is None:
        return allocate, ()
    this, *arguments = functions.arguments_of(module.routine(usable[0].code))
    construct = py.call(module.plain(usable[0].code), *map(py.load, [this, *arguments]))
    body = [py.assign(this, py.call(allocate)), ast.Expr(construct), ast.Return(py.load(this))]
    return module.define(py.define(f"create {declaration.key}", arguments, body)), usable[0].parameters
