"""Comparisons, conversions, text and library members in SQL, with C#'s meaning."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from osyflow.library import arithmetic, declare, postgres
from osyflow.model.plan import Kind
from osyflow.query import functions
from osyflow.query.encoding import LONG, STORAGE, STRING
from osyflow.query.statements import Draft
from osyflow.query.terms import BOOL, FALSE, MAY_THROW, TRUE, UNKNOWN, Term, conjoin, firm, is_null, loosen
from osyflow.store.protocol import Routine

_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "int": arithmetic.to_int,
    "long": arithmetic.to_long,
    "double": float,
    "decimal": arithmetic.to_decimal,
}


def comparable(draft: Draft, term: Term) -> str:
    """The term in a form that sorts as its values do."""
    if term.kind.name == "enum":
        return _map_enum(draft, term, LONG, lambda member: str(member.position)).text
    return draft.dialect.comparable(term.text, STORAGE[term.kind.name])


def equatable(draft: Draft, term: Term) -> str:
    return draft.dialect.equatable(term.text, STORAGE[term.kind.name]) if term.kind.name in STORAGE else term.text


def compare(draft: Draft, operator: str, left: Term, right: Term) -> Term:
    """SQL's own comparison: unknown if either side is null. Not-a-number is neither equal to anything nor in order."""
    if left.is_null or right.is_null:
        return UNKNOWN
    left, right = firm(left), firm(right)
    if operator == "=":
        text = f"({equatable(draft, left)} = {equatable(draft, right)})"
    else:
        text = f"({comparable(draft, left)} {operator} {comparable(draft, right)})"
    result = Term(text, BOOL, left.nullable or right.nullable)
    if left.kind.name == "double":
        # Both databases put it above all numbers, so only the side that should be the greater needs asking.
        greater = right if operator.startswith("<") else left
        return conjoin((result, Term(f"({greater.text} <> 'NaN')", BOOL, greater.nullable)))
    return result


def equal(draft: Draft, left: Term, right: Term, *, as_keys: bool = False) -> Term:
    """C#'s `==`, by which null equals null. Among keys, not-a-number equals itself too."""
    if left.is_null or right.is_null:
        return is_null(right if left.is_null else left)
    left, right = firm(left), firm(right)
    for one, other in ((left, right), (right, left)):
        if one.reverse and not other.nullable and (other.is_parameter or one.kind.name == "row"):
            return loosen(one.reverse(lambda term, other=other: equal(draft, term, other)))  # type: ignore[misc]
    is_double = left.kind.name == "double"
    if not (left.nullable and right.nullable) and not (is_double and as_keys):
        return loosen(compare(draft, "=", left, right))
    same = Term(f"({equatable(draft, left)} IS NOT DISTINCT FROM {equatable(draft, right)})", BOOL)
    if is_double and not as_keys:
        return conjoin((same, Term(f"({left.text} IS DISTINCT FROM 'NaN')", BOOL)))
    return same


def choose(draft: Draft, condition: Term, when_true: Term, when_false: Term, kind: Kind) -> Term:
    """`condition ? a : b`, which is null if the condition is unknown."""
    when_true, when_false = convert(draft, when_true, kind), convert(draft, when_false, kind)
    unknown = condition.nullable and not condition.loose
    if unknown:
        text = (
            f"CASE {condition.text} WHEN {TRUE.text} THEN {when_true.text} WHEN {FALSE.text} THEN {when_false.text} END"
        )
    else:
        text = f"CASE WHEN {condition.text} THEN {when_true.text} ELSE {when_false.text} END"
    return Term(text, kind, unknown or when_true.nullable or when_false.nullable)


def only_if(draft: Draft, condition: Term, term: Term) -> Term:
    """`term`, or null unless the condition is true."""
    condition = loosen(condition)
    if condition is TRUE or condition is FALSE:
        return term if condition is TRUE else draft.null(term.kind)
    return Term(f"CASE WHEN {condition.text} THEN {firm(term).text} END", term.kind, nullable=True)


def coalesce(draft: Draft, left: Term, right: Term, kind: Kind) -> Term:
    left, right = convert(draft, left, kind), convert(draft, right, kind)
    if left.is_null or not left.nullable:
        return right if left.is_null else left
    return Term(f"COALESCE({left.text}, {right.text})", kind, right.nullable)


def convert(draft: Draft, term: Term, kind: Kind) -> Term:
    """A cast between numbers, from a char, or to or from an enum."""
    if term.is_null:
        return draft.null(kind)
    term = firm(term)
    source, target = term.kind.name, kind.name
    if source == target:
        return term
    if (source, target) == ("int", "long"):
        return replace(term, kind=kind)
    if source == "enum":
        number = _map_enum(draft, term, Kind("int"), lambda member: str(member.number))
        return convert(draft, number, kind)
    if source == "char":
        code = f"unicode({term.text})" if draft.is_sqlite else draft.cast(f"ascii({term.text})", LONG)
        return convert(draft, Term(code, Kind("int"), term.nullable), kind)
    if target == "enum":
        names = draft.catalog.enum(kind.of).by_number
        cases = "".join(f"WHEN {number} THEN {draft.literal(name, STRING).text} " for number, name in names.items())
        text = f"CASE {term.text} {cases}ELSE {draft.cast(term.text, STRING)} END"
    elif source in ("int", "long") and target != "int":
        text = draft.cast(term.text, kind)
    elif draft.is_sqlite:
        text = functions.call_python(draft, "convert", _CONVERSIONS[target], [term], kind)
    elif target == "double":
        text = draft.cast(term.text, kind)
    elif target == "decimal":
        text = f"{MAY_THROW}trim_scale({draft.require(functions.FIT_DECIMAL)}({draft.cast(term.text, kind)}))"
    else:
        text = check_range(draft, term.text if source == "long" else f"trunc({term.text})", kind)
    return Term(text, kind, term.nullable)


def check_range(draft: Draft, text: str, kind: Kind) -> str:
    """PostgreSQL's whole number as an int or a long, or an overflow."""
    return MAY_THROW + draft.cast(f"CAST({text} AS integer)" if kind.name == "int" else text, LONG)


def to_text(draft: Draft, term: Term) -> Term:
    """`ToString()`, for the kinds that both databases print alike."""
    term = firm(term)
    if term.kind.name == "bool":
        text = f"CASE {term.text} WHEN {TRUE.text} THEN 'True' WHEN {FALSE.text} THEN 'False' END"
    else:
        text = term.text if term.kind.name in ("string", "char", "enum") else draft.cast(term.text, STRING)
    return Term(text, STRING, term.nullable)


def to_label(draft: Draft, term: Term) -> Term:
    def label(member: Any) -> str:
        # As hex, the author's words can be taken for neither SQL nor a placeholder.
        digits = member.label.encode().hex()
        return f"CAST(x'{digits}' AS TEXT)" if draft.is_sqlite else f"convert_from(decode('{digits}', 'hex'), 'UTF8')"

    return _map_enum(draft, term, STRING, label)


def concatenate(draft: Draft, parts: Sequence[Term]) -> Term:
    texts = [to_text(draft, part) for part in parts]
    return Term("(" + " || ".join(f"COALESCE({t.text}, '')" if t.nullable else t.text for t in texts) + ")", STRING)


def call_member(draft: Draft, key: str, operands: Sequence[Term], kind: Kind) -> Term:
    """A library member that has an SQL form."""
    owner, _, signature = key.partition("|")
    library_type = declare.find_type(owner)
    assert library_type is not None, key
    member = library_type.declared[signature]
    assert member.sql is not None, key
    operands = [firm(operand) for operand in operands]
    template = member.sql.sqlite if draft.is_sqlite else member.sql.postgres
    if template is None:
        text = functions.call_python(draft, key, member.function, operands, kind)
    else:
        text = f"{MAY_THROW}({template.format(*(operand.text for operand in operands))})"
        if not draft.is_sqlite:
            text = draft.cast(text, kind)
            for name, definition in postgres.functions_in(template).items():
                draft.require(Routine(name, definition=definition))
    return Term(text, kind, kind.nullable or any(operand.nullable for operand in operands))


def _map_enum(draft: Draft, term: Term, kind: Kind, value_of: Callable[[Any], str]) -> Term:
    members = draft.catalog.enum(term.kind.of).members
    cases = "".join(f"WHEN {draft.literal(name, STRING).text} THEN {value_of(each)} " for name, each in members.items())
    return Term(draft.cast(f"CASE {term.text} {cases}END", kind), kind, term.nullable) if cases else draft.null(kind)
