"""The attributes that constrain an entity's rows."""

from collections.abc import Collection, Sequence
from decimal import Decimal

from osyflow.check import types
from osyflow.check.declarations.attributes import Attribute, Attributes, wrong_arguments
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.written import member_name
from osyflow.check.names import Scope
from osyflow.check.report import did_you_mean
from osyflow.check.symbols import Entity, Field, Unique
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_MOST_DIGITS = 28
_SUITS: dict[str, tuple[Collection[types.Type], str]] = {
    "MaxLength": ((types.STRING, types.BYTES), "a string or a byte[]"),
    "Min": (types.NUMERIC, "a number"),
    "Max": (types.NUMERIC, "a number"),
    "Precision": ((types.DECIMAL,), "a decimal"),
    "CreatedAt": ((types.DATE_TIME,), "a DateTime"),
    "ModifiedAt": ((types.DATE_TIME,), "a DateTime"),
}
_VALUES_BEFORE_MESSAGE = {"Required": 0, "Immutable": 0, "MaxLength": 1, "Min": 1, "Max": 1, "Precision": 2}


def constrain_field(declarer: Declarer, field: Field, attributes: Attributes, scope: Scope) -> None:
    report, bare = declarer.report, types.underlying(field.type)
    for name, (suited, what) in _SUITS.items():
        if (attribute := attributes.get(name)) is not None and bare not in suited:
            if bare != types.ERROR:
                message = f"[{name}] is for {what}, and '{field.name}' is of type '{field.type}'"
                report.error("attribute-misplaced", attribute.node.span, message, "Remove it, or write an invariant.")
            return
    for name, count in _VALUES_BEFORE_MESSAGE.items():
        if (attribute := attributes.get(name)) and (text := _message(declarer, attribute, count, scope)) is not None:
            field.messages[name] = text
    field.required, field.required_message = "Required" in attributes, field.messages.get("Required")
    field.immutable = "Immutable" in attributes
    field.concurrency_check = "ConcurrencyCheck" in attributes
    field.stamp = "modified" if "ModifiedAt" in attributes else "created" if "CreatedAt" in attributes else None
    _set_limits(declarer, field, attributes, scope)
    if (unique := attributes.get("Unique")) is not None:
        if len(unique.arguments) > 1:
            wrong_arguments(unique, "on a field takes only a message", report)
        else:
            field.entity.uniques.append(Unique((field,), _message(declarer, unique, 0, scope)))
    if (index := attributes.get("Index")) is not None:
        if index.arguments:
            wrong_arguments(index, "on a field takes no arguments", report)
        field.entity.indexes.append((field,))
    if (immutable := attributes.get("Immutable")) and (field.tracked_by or field.stamp == "modified"):
        changer = f"workflow '{field.tracked_by.name}'" if field.tracked_by else "[ModifiedAt]"
        message = f"'{field.name}' cannot be immutable, because {changer} changes it"
        report.error("attribute-misplaced", immutable.node.span, message, "Remove [Immutable].")


def _set_limits(declarer: Declarer, field: Field, attributes: Attributes, scope: Scope) -> None:
    def whole(attribute: Attribute, position: int) -> int | None:
        found: int | None = declarer.argument(attribute, attribute.arguments[position], scope, int, "a whole number")
        return found

    def bound(attribute: Attribute | None) -> int | float | Decimal | None:
        if attribute is None:
            return None
        found: int | float | Decimal | None = declarer.argument(
            attribute, attribute.arguments[0], scope, (int, float, Decimal), "a number"
        )
        if found is None or isinstance(found, int):
            return found
        # Through its text, so that [Min(0.01)] on a decimal is the 0.01 that was written.
        return float(found) if types.underlying(field.type) == types.DOUBLE else Decimal(str(found))

    if (length := attributes.get("MaxLength")) is not None:
        field.max_length = whole(length, 0)
        if field.max_length is not None and field.max_length < 1:
            wrong_arguments(length, "needs a length of at least 1", declarer.report)
    if (precision := attributes.get("Precision")) is not None:
        digits, scale = whole(precision, 0), whole(precision, 1)
        if digits is not None and scale is not None:
            field.precision = (digits, scale)
            if not (1 <= digits <= _MOST_DIGITS and 0 <= scale <= digits):
                problem = f"needs 1 to {_MOST_DIGITS} digits, and no more than that after the point"
                wrong_arguments(precision, problem, declarer.report)
    field.minimum, field.maximum = bound(attributes.get("Min")), bound(maximum := attributes.get("Max"))
    if maximum and field.minimum is not None and field.maximum is not None and field.maximum < field.minimum:
        wrong_arguments(maximum, f"is below [Min({field.minimum})], so no value would do", declarer.report)


def _message(declarer: Declarer, attribute: Attribute, position: int, scope: Scope) -> str | None:
    given = [*attribute.arguments[position:], *attribute.named.values()]
    return declarer.text(attribute, given[0], scope) if given else None


def constrain_entity(declarer: Declarer, entity: Entity, attributes: Attributes, scope: Scope) -> None:
    for unique in attributes.all("Unique"):
        names = unique.arguments
        if names and _is_message(entity, names[-1], scope):
            names = names[:-1]
        if fields := _listed_fields(declarer, entity, unique, names):
            entity.uniques.append(Unique(fields, _message(declarer, unique, len(names), scope)))
    for index in attributes.all("Index"):
        if fields := _listed_fields(declarer, entity, index, index.arguments):
            entity.indexes.append(fields)


def _is_message(entity: Entity, written: tree.Expression, scope: Scope) -> bool:
    name = member_name(written)
    if name is not None and entity.member(name) is not None:
        return False
    return not isinstance(written, tree.Name | tree.NameOf) or bool(name and scope.values(name))


def _listed_fields(
    declarer: Declarer, entity: Entity, attribute: Attribute, written: Sequence[tree.Expression]
) -> tuple[Field, ...]:
    names = {name: each.span for each in written if (name := member_name(each))}
    if not written or len(names) < len(written):
        wrong_arguments(attribute, "on an entity needs the names of its fields, each once", declarer.report)
        return ()
    return tuple(filter(None, [stored_field(declarer, entity, name, span) for name, span in names.items()]))


def stored_field(declarer: Declarer, entity: Entity, name: str, span: Span) -> Field | None:
    """The entity's field of that name, or None after a report."""
    member = entity.member(name)
    if isinstance(member, Field):
        return member
    message = f"'{entity.name}' has no field '{name}'" if member is None else f"'{name}' is not a stored field"
    hint = did_you_mean(name, (field.name for field in entity.all_fields()), "Name a field that the entity stores.")
    declarer.report.error("unknown-member", span, message, hint)
    return None
