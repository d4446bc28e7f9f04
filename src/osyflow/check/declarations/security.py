"""An entity's `security` blocks."""

from osyflow.check import types
from osyflow.check.declarations.constraints import stored_field
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.names import Scope
from osyflow.check.symbols import Entity, Field, SecurityRule
from osyflow.syntax import tree


def declare_security(declarer: Declarer, entity: Entity, node: tree.Security, scope: Scope) -> None:
    """The rules of all of an entity's blocks add up, and the first message stands."""
    if entity.security_message is None:
        entity.security_message = node.message
    title = f"a security rule of '{entity.name}'"
    for rule in node.rules:
        key = f"{entity.key}.rule{len(entity.rules)}"
        when = declarer.code("rule", f"{key}.when", title, rule.when, scope, types.BOOL) if rule.when else None
        where = (
            declarer.code("rule", f"{key}.where", title, rule.where, scope, types.BOOL, owner=entity)
            if rule.where
            else None
        )
        verbs = tuple(dict.fromkeys(rule.verbs))
        entity.rules.append(SecurityRule(rule.span, rule.effect, verbs, _fields(declarer, entity, rule), when, where))


def _fields(declarer: Declarer, entity: Entity, rule: tree.SecurityRule) -> tuple[Field, ...]:
    if rule.fields and "delete" in rule.verbs:
        hint = "Write 'deny delete' as a rule of its own, with no fields."
        declarer.report.error("invalid-rule", rule.span, "a row is deleted whole, so 'delete' takes no fields", hint)
    fields = []
    for name in rule.fields:
        field = stored_field(declarer, entity, name.text, name.span) if name.text else None
        if field is not None and field.is_id:
            hint = "Leave the fields out, so that the rule covers the whole row."
            declarer.report.error("invalid-rule", name.span, "a rule cannot deny 'Id' alone", hint)
        elif field is not None:
            fields.append(field)
    return tuple(fields)
