"""What the program's declarations are called in the generated module.

Names of functions and types are saved with parked runs, and show in stack traces, so they come from the symbols' keys.
"""

from osyflow.check import symbols, typed, types
from osyflow.model.outline import ACTOR

VIEW = "$view"
"""In an old version, what gives a row's `model.former.View`."""

_IMPLICIT_NAMES = {"this": "(this)", "item": "(item)", "actor": ACTOR, "user": "(user)", "temporary": None}
_EXCEPTION_MEMBERS = ("Message", "InnerException", "StackTrace", "ParamName")


def of_function(key: str) -> str:
    return f"{key}()" if key.isidentifier() else key


def of_type(declaration: symbols.Class | symbols.Entity | symbols.Enum) -> str:
    return f"type {declaration.key}"


def of_former_class(entity: symbols.Entity) -> str:
    """In an old version, the class that holds the entity's members as they were."""
    return f"former {entity.key}"


def of_local(local: typed.Local) -> str | None:
    """What a frame saves it as. A temporary has no name of its own."""
    return _IMPLICIT_NAMES.get(local.role, local.name)


def spell(type_: types.Type) -> str:
    """The type by its declarations' keys, which tell namespaces apart and are not touched by later renames."""
    match type_:
        case types.EntityType(entity=declared) | types.EnumType(enum=declared) | types.ClassType(declaration=declared):
            return declared.key
        case types.Nullable():
            return f"{spell(type_.inner)}?"
        case types.Anonymous():
            return "{ " + ", ".join(f"{spell(each)} {name}" for name, each in type_.members) + " }"
        case types.Builtin(arguments=(_, *_)):
            return f"{type_.name}<{', '.join(map(spell, type_.arguments))}>"
    return str(type_)


def of_entity(entity: symbols.Entity) -> str:
    """The entity's description in the schema."""
    return f"entity {entity.key}"


def of_allocator(declaration: symbols.Class) -> str:
    """The function that makes an instance and runs its field initialisers."""
    return f"new {declaration.key}"


def of_statics(declaration: symbols.Class) -> str:
    """The global that holds the class's static fields, and is None until they are first used."""
    return f"statics of {declaration.key}"


def of_static_initializer(declaration: symbols.Class) -> str:
    return f"static {declaration.key}"


def of_resumable(function: str) -> str:
    return f"resumable {function}"


def of_entry(function: str) -> str:
    """What resumable code calls to start a function that it cannot name until it runs."""
    return f"enter {function}"


def of_stub(function: symbols.Function) -> str:
    return function.name if function.is_extern else function.key


def method_attribute(function: symbols.Function) -> str:
    return f"slot {function.slot}"


def value_attribute(member: symbols.Variable | symbols.Property) -> str:
    """`m_X`, unless it would hide a base's private member, or one that every exception has."""
    if isinstance(member, symbols.Variable) and member.hides and isinstance(member.owner, symbols.Class):
        return f"h{len([*member.owner.lineage()])}_{member.name}"
    if isinstance(member, symbols.Property) and member.slot == symbols.EXCEPTION_MESSAGE:
        return "m_Message"
    hides = isinstance(member.owner, symbols.Class) and member.owner.library_base and member.name in _EXCEPTION_MEMBERS
    return f"own_{member.name}" if hides else f"m_{member.name}"


def storage_attribute(member: symbols.Variable | symbols.Property) -> str:
    """Where a field or an automatic property is kept. One that can be overridden is kept apart from its name."""
    if isinstance(member, symbols.Property) and member.is_virtual and isinstance(member.owner, symbols.Class):
        return f"v{len([*member.owner.lineage()])}_{member.name}"
    return value_attribute(member)


def is_stored(member: symbols.Variable | symbols.Property) -> bool:
    if isinstance(member, symbols.Variable):
        return not member.is_const
    return member.is_auto and not member.is_abstract
