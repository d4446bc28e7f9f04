"""Enums and their members."""

from osyflow.check import typed, types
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
            key, position = f"{enum.key}.{name}", len(enum.members)
            member = EnumMember(
                name=name, span=span, key=key, enum=enum, position=position, number=position, label=name
            )
            enum.members[name] = member
            attributes = declarer.attributes(written, "an enum member", scope)
            declarer.copy_text(attributes, "Label", scope, member, "label")
            declarer.copy_text(attributes, "RenamedFrom", scope, member, "renamed_from")
    declarer.postpone(_set_numbers, declarer, enum, node, scope)


def _set_numbers(declarer: Declarer, enum: Enum, node: tree.Enum, scope: Scope) -> None:
    values = {member.name.text: member.value for member in node.members}
    previous: int | None = None
    for name, member in enum.members.items():
        member.number = 0 if previous is None else previous + 1
        if (written := values[name]) is not None and (value := declarer.constant(written, scope)) is not None:
            if not (isinstance(value, typed.Constant) and value.type == types.INT and isinstance(value.value, int)):
                message = f"the number of '{name}' is not a constant 'int'"
                declarer.report.error("constant-required", written.span, message, "Write a whole number.")
            elif previous is not None and value.value <= previous:
                message = f"the number of '{name}' is not above that of the member before it"
                hint = "An enum is ordered by position, so list its members from the least number to the greatest."
                declarer.report.error("enum-number-order", written.span, message, hint)
            else:
                member.number = value.value
        previous = member.number
