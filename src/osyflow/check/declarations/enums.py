"""Enums and their members."""

from osyflow.check import typed
from osyflow.check.declarations.attributes import check_modifiers
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.names import Scope
from osyflow.check.symbols import Enum, EnumMember
from osyflow.syntax import tree


def declare_enum(declarer: Declarer, enum: Enum, node: tree.Enum, scope: Scope) -> None:
    model, report = declarer.model, declarer.report
    model.enums.append(enum)
    check_modifiers(node.name, node.modifiers, (), report)
    if (role := declarer.attributes(node, "an enum", scope).get("Role")) is not None:
        model.role_enum = declarer.marked_once(role, enum, model.role_enum)
    for written in node.members:
        name, span = written.name.text, written.name.span
        if name in enum.members:
            report.duplicate(f"the member '{name}'", span, enum.members[name].span)
        elif name:
            key = f"{enum.key}.{name}"
            member = EnumMember(name=name, span=span, key=key, enum=enum, position=len(enum.members), label=name)
            enum.members[name] = member
            attributes = declarer.attributes(written, "an enum member", scope)
            declarer.copy_text(attributes, "Label", scope, member, "label")
            declarer.copy_text(attributes, "RenamedFrom", scope, member, "renamed_from")
    declarer.postpone(_check_numbers, declarer, node, scope)


def _check_numbers(declarer: Declarer, node: tree.Enum, scope: Scope) -> None:
    for position, member in enumerate(node.members):
        if member.value is None:
            continue
        value = declarer.constant(member.value, scope)
        if value is not None and not (isinstance(value, typed.Constant) and value.value == position):
            message = f"a member of an enum cannot have a number of its own: '{member.name.text}' is {position}"
            hint = "Remove the numbers. Enums are stored by name, and ordered and counted by position."
            declarer.report.error("not-supported", member.value.span, message, hint)
            return
