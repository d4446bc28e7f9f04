"""Finding a type's members, and reading those that are values."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from osyflow.check import symbols, typed
from osyflow.check.code import constants, relations
from osyflow.check.code.context import Context, invalid
from osyflow.check.code.conversions import coerce, enum_names, unwrap
from osyflow.check.code.inference import Inference
from osyflow.check.code.signatures import (
    Candidate,
    declaration_of,
    function_candidate,
    is_extension,
    kind_of,
    library_bases,
    library_candidate,
    library_type,
    specialize,
)
from osyflow.check.report import did_you_mean
from osyflow.check.types import (
    BOOL,
    ERROR,
    INT,
    OBJECT,
    Anonymous,
    Builtin,
    ClassType,
    EntityType,
    Nullable,
    Type,
    is_enum,
    is_named,
    query_of,
    sequence_of,
    task_result,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.library import declare
from osyflow.syntax import tree

Declared = symbols.Field | symbols.Collection | symbols.Variable | symbols.Property

_LIBRARY_RANK = 1000
_TASK_STATES: dict[str, typed.Operation] = {
    "IsCompleted": "Task.IsCompleted",
    "IsFaulted": "Task.IsFaulted",
    "IsCompletedSuccessfully": "Task.IsCompletedSuccessfully",
}


def owner_of(type_: Type) -> symbols.Class | symbols.Entity | None:
    if isinstance(type_, EntityType):
        return type_.entity
    return type_.declaration if isinstance(type_, ClassType) else None


def declared_value(type_: Type, name: str) -> Declared | None:
    """A field, property or collection that the program declares."""
    owner = owner_of(type_)
    found = None if owner is None else owner.member(name)
    return None if isinstance(found, list) else found


def _library_owners(type_: Type) -> Iterator[tuple[declare.LibraryType, dict[str, Type]]]:
    """The built-in types whose members it has, nearest first, each with its type arguments."""
    start = relations.library_base(type_)
    declared = None if start is None else declaration_of(start)
    if start is not None and declared is not None:
        yield declared, dict(zip(declared.parameters, start.arguments, strict=False))
        for name in library_bases(declared):
            base = relations.as_instance(start, name)
            inherited = None if base is None else declaration_of(base)
            if base is not None and inherited is not None:
                yield inherited, dict(zip(inherited.parameters, base.arguments, strict=False))
    for interface in type_.declaration.library_interfaces if isinstance(type_, ClassType) else ():
        if (implemented := declaration_of(interface)) is not None:
            yield implemented, dict(zip(implemented.parameters, interface.arguments, strict=True))
    for name in ("Enum", "object") if is_enum(type_) else ("object",):
        shared = library_type(name)
        if shared is not None and shared is not declared:
            yield shared, {}


def _extensions(type_: Type) -> dict[str, list[declare.Member]]:
    extensions = library_type("Enumerable") if relations.element_type(type_) is not None else None
    return {} if extensions is None else extensions.members


def overloads(context: Context, type_: Type, name: str, kind: str = "method") -> Sequence[Candidate]:
    """The static and instance members of this name and kind. A constant counts as a property."""
    key = (type_, name, kind)
    found = context.program.candidates.get(key)
    if found is None:
        found = context.program.candidates[key] = list(_find_overloads(type_, name, kind))
    return found


def _find_overloads(type_: Type, name: str, kind: str) -> Iterator[Candidate]:
    owner = owner_of(type_)
    declared = owner.member(name) if owner is not None and kind == "method" else None
    if isinstance(declared, list):
        owners = list(dict.fromkeys(function.owner for function in declared))
        for function in declared:
            yield function_candidate(function, owners.index(_first_declaration(function, owners).owner))
    for rank, (library, bound) in enumerate(_library_owners(type_), _LIBRARY_RANK):
        for member in library.members.get(name, ()):
            if kind_of(member).replace("constant", "property") == kind:
                yield specialize(library_candidate(member), bound, rank)
        if kind == "constructor":
            return
    for member in _extensions(type_).get(name, ()) if kind == "method" else ():
        if is_extension(member):
            yield from _extend(library_candidate(member), type_)


def _extend(candidate: Candidate, type_: Type) -> Iterator[Candidate]:
    """The forms that an extension method takes on a receiver of this type."""
    first, *others = candidate.formals
    inference = Inference({})
    inference.learn(first.type, type_)
    source = inference.fix(first.type)
    takes_any_items = first.type == sequence_of(OBJECT)
    if source is None or not (takes_any_items or relations.converts(type_, source)):
        return
    yield specialize(candidate, inference.fixed, 2 * _LIBRARY_RANK, extension=True)
    element = relations.element_type(type_)
    if isinstance(element, EntityType | ClassType) and any(
        formal.type == first.type or sequence_of(formal.type) == first.type for formal in others
    ):
        # In `yachts.Concat(boats)` the argument decides, if the receiver's own type is too narrow for it.
        yield replace(specialize(candidate, {}, 3 * _LIBRARY_RANK, extension=True), receiver=type_)


def _first_declaration(
    function: symbols.Function, owners: list[symbols.Class | symbols.Entity | None]
) -> symbols.Overridable:
    """An override competes as the method that it overrides."""
    first: symbols.Overridable = function
    while first.overrides is not None and first.overrides.owner in owners:
        first = first.overrides
    return first


def member_names(type_: Type) -> list[str]:
    owner = owner_of(type_)
    names = [] if owner is None else owner.member_names()
    if isinstance(type_, Anonymous):
        names += [name for name, _ in type_.members]
    if task_result(type_) is not None:
        names += [*_TASK_STATES, "Result"]
    names += [name for library, _ in _library_owners(type_) for name in library.members if name.isidentifier()]
    return [*names, *_extensions(type_)]


def has_member(context: Context, type_: Type, name: str, *, static: bool) -> bool:
    if static and name in enum_names(type_):
        return True
    if not static and (isinstance(type_, Anonymous | Nullable) or task_result(type_) is not None):
        return name in (*member_names(underlying(type_)), "Value", "HasValue", "GetValueOrDefault")
    declared = declared_value(type_, name)
    if declared is not None:
        return is_static(declared) == static
    if isinstance(type_, EntityType) and name == "Delete":
        return not static
    found = overloads(context, type_, name) or overloads(context, type_, name, "property")
    return any(candidate.is_static == static for candidate in found)


def is_static(member: Declared) -> bool:
    return isinstance(member, symbols.Member) and member.is_static


def is_accessible(context: Context, owner: symbols.Class | symbols.Entity | None, access: symbols.Access) -> bool:
    here = context.code.owner
    if access == "public" or owner is None or here is owner:
        return True
    return access == "protected" and here is not None and any(each is owner for each in here.lineage())


def check_access(context: Context, member: symbols.Member, span: Span) -> None:
    if member.owner is not None and not is_accessible(context, member.owner, member.access):
        message = f"'{member.name}' of '{member.owner.name}' is {member.access}"
        context.error("inaccessible-member", span, message, "Mark it 'public' to use it here.")


def read_declared(
    context: Context, target: typed.Expression | None, member: Declared, span: Span, *, through_base: bool = False
) -> typed.Expression:
    if (target is None) != is_static(member):
        return wrong_side(context, member.name, span, is_static=is_static(member))
    if isinstance(member, symbols.Member):
        check_access(context, member, span)
    if isinstance(member, symbols.Property):
        if not member.readable and span is not context.assigned:
            return context.error("not-readable", span, f"'{member.name}' has no getter", "Give it one to read it.")
        return typed.PropertyAccess(span, member.type, target, member, through_base)
    if isinstance(member, symbols.Variable):
        if member.is_const and member.initializer is not None:
            return context.program.constant(member.initializer, span)
        return typed.ObjectField(span, member.type, target, member)
    assert target is not None
    if isinstance(member, symbols.Collection):
        return typed.ChildRows(span, query_of(EntityType(member.child)), target, member)
    return typed.FieldAccess(span, member.type, target, member)


def wrong_side(context: Context, name: str, span: Span, *, is_static: bool) -> typed.Invalid:
    if is_static:
        return context.error("static-member", span, f"'{name}' is static", "Write the name of its type before it.")
    message = f"'{name}' belongs to an instance, and there is none here"
    return context.error("instance-member", span, message, "Use it on a value of its type.")


def library_use(
    candidate: Candidate,
    span: Span,
    returns: Type,
    receiver: typed.Expression | None,
    arguments: tuple[typed.Expression, ...],
    type_arguments: dict[str, Type],
) -> typed.Expression:
    member: declare.Member = candidate.target
    if receiver is not None and candidate.extends is not None:
        arguments, receiver = (receiver, *arguments), None
    elif receiver is not None and member.owner.name == "object":
        receiver = coerce(receiver, OBJECT)
    return typed.LibraryCall(span, returns, member, receiver, arguments, type_arguments)


def of_base(
    context: Context, name: str, this: typed.Expression, arguments: tuple[typed.Expression, ...], span: Span
) -> typed.Expression | None:
    """`base.name`, for a member of the library that a class can override."""
    found = overloads(context, Builtin("base"), name)
    return library_use(found[0], span, found[0].returns, None, (this, *arguments), {}) if found else None


def read_static(context: Context, type_: Type, name: str, span: Span) -> typed.Expression | None:
    """None if the type has no such value."""
    if is_enum(type_) and name in enum_names(type_):
        return typed.EnumValue(span, type_, name)
    return _read(context, type_, None, name, span, False)


def read_member(
    context: Context, target: typed.Expression, name: str, span: Span, *, through_base: bool = False
) -> typed.Expression | None:
    """None if the target has no such value."""
    type_ = target.type
    if type_ == ERROR:
        return invalid(span)
    if isinstance(type_, Nullable) and name not in ("Value", "HasValue"):
        return read_member(context, unwrap(target), name, span)
    if name in ("Count", "Length") and is_named(type_, "List", "Array"):
        # Nothing shows which of the two `var items = [...]` makes, so each answers to both names.
        name = "Count" if is_named(type_, "List") else "Length"
    found = _read(context, type_, target, name, span, through_base) or _read_special(target, name, span)
    if found is not None or overloads(context, type_, name):
        return found
    may_be_null = isinstance(type_, Nullable) or relations.is_reference(type_)
    if name == "HasValue" and may_be_null:
        return typed.IsNull(span, BOOL, target, negated=True)
    return typed.Convert(span, underlying(type_), "unwrap", target) if name == "Value" and may_be_null else None


def _read(
    context: Context, type_: Type, target: typed.Expression | None, name: str, span: Span, through_base: bool
) -> typed.Expression | None:
    declared = declared_value(type_, name)
    if declared is not None:
        return read_declared(context, target, declared, span, through_base=through_base)
    found = overloads(context, type_, name, "property")
    if not found:
        return None
    candidate = found[0]
    if candidate.is_static != (target is None):
        return wrong_side(context, name, span, is_static=candidate.is_static)
    if through_base and target is not None and (own := of_base(context, name, target, (), span)):
        return own
    if candidate.returns in constants.FOLDABLE and kind_of(candidate.target) == "constant":
        return typed.Constant(span, candidate.returns, candidate.target.function())
    return library_use(candidate, span, candidate.returns, target, (), candidate.bound)


def _read_special(target: typed.Expression, name: str, span: Span) -> typed.Expression | None:
    type_ = target.type
    if isinstance(type_, Anonymous):
        found = dict(type_.members).get(name)
        return None if found is None else typed.AnonymousAccess(span, found, target, name)
    if name in ("Count", "Length") and is_named(type_, "Query"):
        return typed.QueryOperator(span, INT, "Count", target, ())
    result = task_result(type_)
    if result is not None and name in _TASK_STATES:
        return typed.Intrinsic(span, BOOL, _TASK_STATES[name], (target,))
    if result is not None and name == "Result":
        return typed.Intrinsic(span, result, "Task.Result", (target,))
    return None


def unknown_member(context: Context, owner: object, name: tree.Identifier, known: Sequence[str]) -> typed.Invalid:
    hint = did_you_mean(name.text, known, "Check the name against its declaration.")
    if name.text in ("Length", "Count") and {"Length", "Count"} & set(known):
        hint = "Use 'Count'." if name.text == "Length" else "Use 'Length'."
    return context.error("unknown-member", name.span, f"'{owner}' has no member named '{name.text}'", hint)
