"""Which member overrides or implements which, and that nothing abstract is left over."""

from collections.abc import Iterator

from osyflow.check import types
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.report import did_you_mean, quoted
from osyflow.check.symbols import EXCEPTION_MESSAGE, Class, Entity, Function, Property, Variable
from osyflow.diagnostics import Label

Owner = Class | Entity
Dispatched = Function | Property

_OBJECT_METHODS = {"ToString()": types.STRING, "Equals(object)": types.BOOL, "GetHashCode()": types.INT}
_LIBRARY_METHODS = {
    "IComparable": ("CompareTo", types.INT),
    "IEquatable": ("Equals", types.BOOL),
    "IDisposable": ("Dispose", types.VOID),
}


def link_overrides(declarer: Declarer) -> None:
    visible: dict[Owner, dict[str, Dispatched]] = {}
    owners: list[Owner] = [*declarer.model.classes, *declarer.model.entities]
    for owner in owners:
        members = visible[owner] = dict(visible[owner.base]) if owner.base else {}
        for member in _own_members(owner):
            _link(declarer, owner, member, members.get(member.signature))
            members[member.signature] = member
        missing = [member for member in members.values() if member.is_abstract and member.owner is not owner]
        if isinstance(owner, Class):
            _refuse_hidden_values(declarer, owner)
            missing += _implement(declarer, owner, members)
            for interface in () if owner.is_interface else owner.library_interfaces:
                _require_library_method(declarer, owner, interface)
        if missing and not owner.is_abstract:
            names = quoted(f"{member.owner.name}.{member.signature}" for member in missing if member.owner)
            related = [Label(member.span, "declared here") for member in missing]
            hint = "Add a public member for each, with 'override' if it comes from a base."
            message = f"'{owner.name}' does not implement {names}"
            declarer.report.error("member-not-implemented", owner.span, message, hint, related)


def _own_members(owner: Owner) -> Iterator[Dispatched]:
    values = owner.values if isinstance(owner, Class) else owner.computed
    yield from (value for value in values.values() if isinstance(value, Property))
    yield from (method for overloads in owner.methods.values() for method in overloads)


def _type_of(member: Dispatched) -> types.Type:
    return member.returns if isinstance(member, Function) else member.type


def _link(declarer: Declarer, owner: Owner, member: Dispatched, inherited: Dispatched | None) -> None:
    report, modifiers = declarer.report, declarer.modifiers[member]
    if inherited is None:
        if "override" in modifiers:
            _override_built_in(declarer, owner, member)
        return
    related = [Label(inherited.span, "the inherited member")]
    if "override" in modifiers:
        if not inherited.is_virtual or "sealed" in declarer.modifiers[inherited]:
            message = f"'{member.name}' cannot be overridden"
            hint = "Mark the inherited member 'virtual', and not 'sealed'."
            report.error("invalid-override", member.span, message, hint, related)
        else:
            _check_fit(declarer, member, inherited)
        member.overrides, member.slot = inherited, inherited.slot
        inherited.implementers.append(member)
    elif isinstance(member, Property) or inherited.is_abstract or isinstance(owner, Entity):
        hint = "Add 'override'." if inherited.is_virtual else "Rename it, or use 'virtual' and 'override'."
        report.error("member-hidden", member.span, f"'{member.name}' hides an inherited member", hint, related)
    else:
        member.slot = f"{member.signature}@{owner.key}"
        if inherited.access != "private" and "new" not in modifiers:
            hint = "Use 'virtual' and 'override' to replace it, or give it another name."
            report.warning("member-hidden", member.span, f"'{member.name}' hides an inherited method", hint, related)


def _override_built_in(declarer: Declarer, owner: Owner, member: Dispatched) -> None:
    report, wanted = declarer.report, _OBJECT_METHODS.get(member.signature)
    if member.signature == "Message" and isinstance(owner, Class) and owner.library_base is not None:
        member.slot = EXCEPTION_MESSAGE
        if _type_of(member) not in (types.STRING, types.ERROR) or member.access != "public":
            hint = "Write 'public override string Message => ...;'."
            report.error("invalid-override", member.span, "'Message' must be public and give 'string'", hint)
    elif wanted is None:
        inherited = owner.base.member_names() if owner.base else []
        if not declarer.unknown_bases.intersection(owner.lineage()):
            same = "Give it the parameters of the inherited one." if member.name in inherited else "Remove 'override'."
            hint = did_you_mean(member.name, [*inherited, "ToString"], same)
            report.error("invalid-override", member.span, f"'{member.signature}' has nothing to override", hint)
    elif member.name != "ToString" and isinstance(owner, Entity):
        message = f"an entity cannot override '{member.name}': rows compare by identity"
        report.error("invalid-override", member.span, message, "Give the method another name.")
    elif _type_of(member) not in (wanted, types.ERROR) or member.access != "public":
        hint = f"Write 'public override {wanted} {member.name}'."
        report.error("invalid-override", member.span, f"'{member.name}' must be public and give '{wanted}'", hint)


def _check_fit(declarer: Declarer, member: Dispatched, inherited: Dispatched) -> None:
    """Report if `member` cannot stand in for `inherited`, which has its signature."""
    ours, theirs = _type_of(member), _type_of(inherited)
    problem = ""
    if not _gives(ours, theirs) or (
        isinstance(inherited, Property) and inherited.writable and not _gives(theirs, ours)
    ):
        problem = f"be of type '{theirs}'"
    elif member.access != inherited.access:
        problem = f"be {inherited.access}"
    elif member.is_static:
        problem = "belong to the instance"
    elif isinstance(member, Function) and isinstance(inherited, Function):
        pairs = zip(member.parameters, inherited.parameters, strict=True)
        if any((own.mode == "out") != (other.mode == "out") for own, other in pairs):
            problem = "have the same 'out' and 'ref' parameters"
    elif isinstance(member, Property) and isinstance(inherited, Property):
        if inherited.readable and not member.readable:
            problem = "have a getter"
        elif inherited.writable and not member.writable:
            problem = "have a setter"
    if problem:
        message = f"'{member.name}' must {problem}, to stand in for '{inherited.key}'"
        related = [Label(inherited.span, "declared here")]
        declarer.report.error("invalid-override", member.span, message, "Make the two agree.", related)


def _gives(ours: types.Type, theirs: types.Type) -> bool:
    if isinstance(ours, types.ClassType) and isinstance(theirs, types.ClassType):
        return ours.declaration.derives_from(theirs.declaration)
    if isinstance(ours, types.EntityType) and isinstance(theirs, types.EntityType):
        return ours.entity.derives_from(theirs.entity)
    return ours == theirs or types.has_error(ours) or types.has_error(theirs)


def _refuse_hidden_values(declarer: Declarer, declared: Class) -> None:
    """An object has one member of each name, so a field can hide only what is private."""
    if declared.base is None:
        return
    for member in (*declared.values.values(), *(overloads[0] for overloads in declared.methods.values())):
        for base in declared.base.lineage():
            other = base.values.get(member.name) or next(iter(base.methods.get(member.name, ())), None)
            if other is None or (member.is_static and other.is_static):
                continue
            if isinstance(member, Variable) and other.access == "private":
                member.hides = True
            elif isinstance(member, Variable) or type(member) is not type(other):
                message = f"'{member.name}' hides a member of '{base.name}'"
                related = [Label(other.span, "the inherited member")]
                declarer.report.error("member-hidden", member.span, message, "Rename one of them.", related)
            break


def _implement(declarer: Declarer, declared: Class, members: dict[str, Dispatched]) -> list[Dispatched]:
    """Link the members of its interfaces to what implements them, and give those that nothing does."""
    interfaces = [each for each in declared.ancestry() if each.is_interface and each is not declared]
    wanted = [member for interface in interfaces for member in _own_members(interface) if not member.is_static]
    defaults = {member.signature: member for member in reversed(wanted) if not member.is_abstract}
    inherited = set(declared.base.ancestry()) if declared.base else set()
    missing = []
    for member in wanted:
        if member.owner in inherited and not (declared.base and declared.base.is_abstract):
            continue
        found = members.get(member.signature) or defaults.get(member.signature)
        if found is None:
            missing.append(member)
        elif found is not member and (found.owner is declared or found not in member.implementers):
            member.implementers.append(found)
            _check_fit(declarer, found, member)
            if found.slot != member.slot and member.owner not in inherited:
                message = f"'{found.name}' hides an inherited method, so it cannot implement '{member.key}'"
                declarer.report.error("not-supported", found.span, message, "Use 'virtual' and 'override'.")
    return missing


def _require_library_method(declarer: Declarer, declared: Class, interface: types.Builtin) -> None:
    name, returns = _LIBRARY_METHODS[interface.name]
    if declared.method_taking(name, interface.arguments, returns) is None:
        message = f"'{declared.name}' does not implement '{interface}'"
        hint = f"Add 'public {returns} {name}({''.join(f'{each} other' for each in interface.arguments)})'."
        declarer.report.error("member-not-implemented", declared.span, message, hint)
