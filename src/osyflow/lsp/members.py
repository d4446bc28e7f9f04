"""What may follow a dot."""

from collections.abc import Iterable

from lsprotocol.types import CompletionItemKind as Kind

from osyflow.check import symbols, typed, types
from osyflow.check.code import members, names, queries
from osyflow.check.code.chains import Meaning
from osyflow.check.code.context import Context
from osyflow.check.code.conversions import enum_names
from osyflow.lsp import targets
from osyflow.lsp.targets import Target


def offered(context: Context, owner: Meaning) -> list[Target]:
    """Each member that the code may use here, once."""
    found = (named(context, owner, name) for name in dict.fromkeys(_names(context, owner)) if name.isidentifier())
    return [overloads[0] for overloads in found if overloads]


def _names(context: Context, owner: Meaning) -> Iterable[str]:
    match owner:
        case names.EngineName():
            return names.engine_members(context, owner.name)
        case names.WorkflowName():
            return names.workflow_members(owner.workflow)
        case names.SlotName():
            return names.SLOT_MEMBERS
        case names.NamespaceName():
            model, prefix = context.code.scope.model, ".".join(owner.parts) + "."
            lists = (model.enums, model.entities, model.classes, model.workflows, model.functions, model.constants)
            keys = (symbol.key.partition("(")[0] for each in lists for symbol in each)
            return [key.removeprefix(prefix).partition(".")[0] for key in keys if key.startswith(prefix)]
        case names.TypeName(type=type_):
            statics = [*enum_names(type_)] or [*_usable(context, type_, static=True)]
            if isinstance(type_, types.EntityType):
                return [*statics, *_of_value(context, types.query_of(type_))]
            return statics
        case typed.Expression(type=type_) if not types.has_error(type_):
            return _of_value(context, type_)
    return ()


def _of_value(context: Context, type_: types.Type) -> list[str]:
    if isinstance(type_, types.Nullable):
        return ["HasValue", "Value", "GetValueOrDefault", *_of_value(context, type_.inner)]
    if types.is_named(type_, "Query"):
        return list(queries.NAMES)
    special = ["Delete"] if isinstance(type_, types.EntityType) else ["Run", "Complete"] * (type_ == types.SAGA)
    return [*_usable(context, type_, static=False), *special]


def _usable(context: Context, type_: types.Type, *, static: bool) -> Iterable[str]:
    declarer = members.owner_of(type_)
    for name in members.member_names(type_):
        found = declarer and declarer.member(name)
        member = found[0] if isinstance(found, list) else found
        if isinstance(member, symbols.Member) and not members.is_accessible(context, member.owner, member.access):
            continue
        # Every type inherits these two, and nobody means them.
        if static and name in ("Equals", "ReferenceEquals") and type_ not in (types.OBJECT, types.STRING) and not found:
            continue
        if members.has_member(context, type_, name, static=static):
            yield name


def named(context: Context, owner: Meaning, name: str) -> list[Target]:
    """The member of that name, or its overloads."""
    if isinstance(owner, names.NamespaceName):
        return top_level(context, name, owner.parts)
    if isinstance(owner, names.WorkflowName):
        for verb in ("Raise", "Correlate"):
            if name.startswith(verb) and (event := owner.workflow.events.get(name.removeprefix(verb))):
                target = targets.of_symbol(event)
                return [Target(name, Kind.Method, target.signature, target.span, target.summary)]
    if isinstance(owner, names.TypeName | typed.Expression):
        type_ = types.underlying(owner.type)
        if found := _of_type(context, type_, name):
            return found
        is_query_root = isinstance(owner, names.TypeName) and isinstance(type_, types.EntityType)
        if is_query_root and (found := _of_type(context, types.query_of(type_), name)):
            return found
    # The checker knows these by their rules, and declares no signature for them.
    return [Target(name, Kind.Method, name)] if name in _names(context, owner) else []


def _of_type(context: Context, type_: types.Type, name: str) -> list[Target]:
    if isinstance(type_, types.EnumType) and name in type_.enum.members:
        return [targets.of_symbol(type_.enum.members[name])]
    if name in enum_names(type_):
        return [Target(name, Kind.EnumMember, f"{type_}.{name}")]
    if isinstance(type_, types.Anonymous):
        return [Target(name, Kind.Field, f"{member} {name}") for each, member in type_.members if each == name]
    if (declared := members.declared_value(type_, name)) is not None:
        return [targets.of_symbol(declared)]
    overloads = members.overloads(context, type_, name, "property") or members.overloads(context, type_, name)
    return list(dict.fromkeys(targets.of_candidate(name, candidate) for candidate in overloads))


def top_level(context: Context, name: str, qualifier: tuple[str, ...] = ()) -> list[Target]:
    """All that the program declares under this name, values first."""
    scope = context.code.scope
    lookups = (scope.values, scope.types, scope.workflows, scope.functions)
    found = [targets.of_symbol(symbol) for lookup in lookups for symbol in lookup(name, qualifier)]
    if not found and scope.is_namespace((*qualifier, name)):
        return [Target(name, Kind.Module, f"namespace {'.'.join((*qualifier, name))}")]
    return found
