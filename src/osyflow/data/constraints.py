"""What a value must satisfy to be stored in a field."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn

from osyflow.library import utf16
from osyflow.library.errors import ValidationException
from osyflow.model.schema import Entity, Field

Check = Callable[[Any], None]
"""Throws `ValidationException` for a value that the field cannot take."""

_ALWAYS_NULLABLE = ("string", "bytes", "row")


def takes_null(field: Field) -> bool:
    return not field.required and (field.nullable or field.kind in _ALWAYS_NULLABLE)


def refuse(entity: Entity, field: Field, constraint: str, problem: str) -> NoReturn:
    """The author's own message is followed by the field's name, so that every refusal names it."""
    name = f"{entity.name}.{field.name}"
    own = field.messages.get(constraint)
    raise ValidationException(f"{own} ({name})" if own else f"{name} {problem}.")


def is_storable(text: str) -> bool:
    """PostgreSQL cannot hold a NUL, and UTF-8 cannot hold half of a surrogate pair."""
    if "\0" in text:
        return False
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return False
    return True


def make_check(entity: Entity, field: Field) -> Check | None:
    """One function for all of a field's constraints on a single value, or None if every value will do."""
    checks = _checks_of_present_values(entity, field)
    optional = takes_null(field)
    if optional and not checks:
        return None

    def check(value: Any) -> None:
        if value is not None:
            for each in checks:
                each(value)
        elif not optional:
            refuse(entity, field, "Required", "is required")

    return check


def only_refuses_null(entity: Entity, field: Field) -> bool:
    return not _checks_of_present_values(entity, field)


def _checks_of_present_values(entity: Entity, field: Field) -> tuple[Check, ...]:
    minimum, maximum = _bound(field, field.minimum), _bound(field, field.maximum)
    limit = field.max_length

    def text(value: str) -> None:
        if field.required and (not value or value.isspace()):
            refuse(entity, field, "Required", "is required, and may not be blank")
        if not is_storable(value):
            refuse(entity, field, "", "holds a NUL character or half of a surrogate pair, which cannot be stored")
        if limit is not None and (length := utf16.length(value)) > limit:
            refuse(entity, field, "MaxLength", f"may have at most {limit} characters, but has {length}")

    def size(value: bytes) -> None:
        if limit is not None and len(value) > limit:
            refuse(entity, field, "MaxLength", f"may have at most {limit} bytes, but has {len(value)}")

    def member(value: Any) -> None:
        if value not in field.enum.members:
            refuse(entity, field, "", f"cannot be {value}, which is no member of {field.enum.__name__}")

    def bounds(value: Any) -> None:
        # Negated, so that NaN is out of bounds.
        if minimum is not None and not value >= minimum:
            refuse(entity, field, "Min", f"must be at least {field.minimum}, but is {value}")
        if maximum is not None and not value <= maximum:
            refuse(entity, field, "Max", f"must be at most {field.maximum}, but is {value}")

    def precision(value: Decimal) -> None:
        assert field.precision is not None
        digits, scale = field.precision
        whole, _, fraction = f"{value:f}".lstrip("-").partition(".")
        if len(whole.lstrip("0")) > digits - scale or len(fraction.rstrip("0")) > scale:
            room = f"{digits - scale} digits before the point and {scale} after it"
            refuse(entity, field, "Precision", f"has room for {room}, but is {value:f}")

    candidates: tuple[tuple[bool, Check], ...] = (
        (field.kind == "string", text),
        (field.kind == "bytes" and limit is not None, size),
        (field.kind == "enum", member),
        (minimum is not None or maximum is not None, bounds),
        (field.kind == "decimal" and field.precision is not None, precision),
    )
    return tuple(check for applies, check in candidates if applies)


def _bound(field: Field, bound: int | float | Decimal | None) -> int | float | Decimal | None:
    """`[Min(0.1)]` means the same tenth on a decimal field as on a double one."""
    if bound is None or isinstance(bound, int):
        return bound
    return float(bound) if field.kind == "double" else Decimal(str(bound))
