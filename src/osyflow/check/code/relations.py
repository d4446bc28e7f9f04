"""How types relate: which derive from which, which convert, and what several have in common."""

from collections.abc import Iterable

from osyflow.check.code.signatures import declaration_of, library_bases, substitute
from osyflow.check.types import (
    BYTE,
    BYTES,
    CHAR,
    DECIMAL,
    DOUBLE,
    ERROR,
    EXCEPTION,
    IMPLEMENTABLE,
    INT,
    LONG,
    NULL,
    NUMERIC,
    OBJECT,
    TASK,
    VOID,
    Builtin,
    ClassType,
    EntityType,
    Nullable,
    Type,
    delegate_signature,
    has_error,
    is_named,
    is_value_type,
    nullable,
    sequence_of,
    underlying,
)

_WIDER: dict[Type, frozenset[Type]] = {
    BYTE: frozenset({INT, LONG, DOUBLE, DECIMAL}),
    CHAR: frozenset({INT, LONG, DOUBLE, DECIMAL}),
    INT: frozenset({LONG, DOUBLE, DECIMAL}),
    LONG: frozenset({DOUBLE, DECIMAL}),
}
NUMERIC_OR_CHAR = NUMERIC | {CHAR}

COVARIANT = frozenset(
    {"IEnumerable", "IOrderedEnumerable", "IReadOnlyList", "IReadOnlyCollection", "IGrouping", "Array", "Query"}
)


def library_base(type_: Type) -> Builtin | None:
    """The built-in type whose members it has, apart from `object`: itself, or the exception that it derives from."""
    found = type_.declaration.library_base if isinstance(type_, ClassType) else type_
    return found if isinstance(found, Builtin) else None


def as_instance(type_: Type, name: str) -> Builtin | None:
    """The built-in type of this name that `type_` is or derives from, with its arguments."""
    start = library_base(type_)
    if start is None or start.name == name:
        return start
    if start.name == "Query":
        return sequence_of(start.arguments[0]) if name == "IEnumerable" else None
    declared = declaration_of(start)
    base = None if declared is None else library_bases(declared).get(name)
    if declared is None or base is None or not base.arguments:
        return base
    bound = dict(zip(declared.parameters, start.arguments, strict=False))
    return Builtin(name, tuple([substitute(argument, bound) for argument in base.arguments]))


def element_type(type_: Type) -> Type | None:
    """What `foreach` gives, or None if it is no sequence."""
    if type_ == ERROR:
        return ERROR
    sequence = as_instance(type_, "IEnumerable")
    return None if sequence is None else sequence.arguments[0]


def is_reference(type_: Type) -> bool:
    return not is_value_type(underlying(type_)) and type_ != VOID


def is_exception(type_: Type) -> bool:
    return type_ == ERROR or as_instance(type_, EXCEPTION.name) is not None


def is_subtype(source: Type, target: Type) -> bool:
    """Whether every `source` is a `target` as it stands, with no boxing or other work at run time."""
    if source == target or ERROR in (source, target):
        return True
    if isinstance(target, EntityType):
        return isinstance(source, EntityType) and source.entity.derives_from(target.entity)
    if isinstance(target, ClassType):
        return isinstance(source, ClassType) and source.declaration.derives_from(target.declaration)
    if not isinstance(target, Builtin) or is_value_type(target) or not is_reference(source):
        return False
    if target == OBJECT or (isinstance(source, ClassType) and target in source.declaration.library_interfaces):
        return True
    found = as_instance(source, target.name)
    if found is None:
        return False
    if found == target or target == TASK or has_error(found) or has_error(target):
        return True
    if len(found.arguments) != len(target.arguments):
        return False
    if target.name in COVARIANT:
        return all(map(is_subtype, found.arguments, target.arguments, strict=False))
    given, wanted = delegate_signature(found), delegate_signature(target)
    if given is None or wanted is None:
        return False
    return all(map(is_subtype, wanted[0], given[0], strict=False)) and is_subtype(given[1], wanted[1])


def converts(source: Type, target: Type) -> bool:
    """C#'s implicit conversions."""
    if source == target or ERROR in (source, target):
        return True
    if source == NULL:
        return not is_value_type(target) and target != VOID
    if isinstance(target, Nullable):
        source, target = underlying(source), target.inner
        return source == target or target in _WIDER.get(source, ())
    if target == OBJECT:
        return source != VOID
    return target in _WIDER.get(source, ()) or is_subtype(source, target)


def converts_loosely(source: Type, target: Type) -> bool:
    """Also what Osy# adds: a `T?` for a `T`, a list for an array, and a query for either."""
    if converts(source, target):
        return True
    if isinstance(source, Nullable):
        return converts(source.inner, target)
    if isinstance(source, Builtin) and source.name == "List" and target != BYTES and is_named(target, "Array"):
        return is_subtype(Builtin("Array", source.arguments), target)
    return needs_materializing(source, target)


def needs_materializing(source: Type, target: Type) -> bool:
    lists = ("List", "Array", "IList", "ICollection", "IReadOnlyList", "IReadOnlyCollection")
    if not (isinstance(source, Builtin) and source.name == "Query" and isinstance(target, Builtin)):
        return False
    return is_named(target, *lists) and target != BYTES and is_subtype(source.arguments[0], target.arguments[0])


def may_be(source: Type, target: Type) -> bool:
    """Whether a reference of type `source` could turn out to be a `target`."""
    if source == OBJECT or is_subtype(source, target) or is_subtype(target, source):
        return True
    if isinstance(source, ClassType) and isinstance(target, ClassType):
        one, other = source.declaration, target.declaration
        return (one.is_interface and not other.is_sealed) or (other.is_interface and not one.is_sealed)
    return any(
        isinstance(one, ClassType) and not one.declaration.is_sealed and is_named(other, *IMPLEMENTABLE)
        for one, other in ((source, target), (target, source))
    )


def common_type(types: Iterable[Type]) -> Type | None:
    """The one among them to which all convert, made nullable if any is. None if there is none, or only `null`."""
    given = dict.fromkeys(types)
    if ERROR in given:
        return ERROR
    plain = dict.fromkeys(underlying(each) for each in given if each != NULL)
    best = next((one for one in plain if all(converts(other, one) for other in plain)), None)
    if best is None:
        return None
    return nullable(best) if NULL in given or any(isinstance(each, Nullable) for each in given) else best


def common_base(types: list[Type]) -> Type:
    """The nearest entity or class from which all derive, else `object`."""
    first = types[0]
    lineage: list[Type] = []
    if isinstance(first, EntityType):
        lineage = [EntityType(entity) for entity in first.entity.lineage()]
    elif isinstance(first, ClassType):
        lineage = [ClassType(declaration) for declaration in first.declaration.ancestry()]
    return next((base for base in lineage if all(converts(each, base) for each in types)), OBJECT)
