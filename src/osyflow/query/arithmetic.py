"""Checked arithmetic and aggregates in SQL."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from osyflow.library import arithmetic
from osyflow.model.plan import Kind
from osyflow.query import functions
from osyflow.query.encoding import LONG, STORAGE
from osyflow.query.scalars import check_range, convert
from osyflow.query.statements import Draft
from osyflow.query.terms import MAY_THROW, TRUE, Term

_DAY = 86_400_000_000
_PLAIN: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_SPECIAL: dict[tuple[str, str], Callable[[Any, Any], Any]] = {
    ("/", "int"): arithmetic.divide_int,
    ("/", "long"): arithmetic.divide_long,
    ("%", "int"): arithmetic.remainder,
    ("%", "long"): arithmetic.remainder,
    ("/", "double"): arithmetic.divide_double,
    ("+", "decimal"): arithmetic.add_decimal,
    ("-", "decimal"): arithmetic.subtract_decimal,
    ("*", "decimal"): arithmetic.multiply_decimal,
    ("/", "decimal"): arithmetic.divide_decimal,
    ("%", "decimal"): arithmetic.remainder_decimal,
}
_CHECKS = {"int": arithmetic.check_int, "long": arithmetic.check_long}


def calculate(draft: Draft, symbol: str, left: Term, right: Term, kind: Kind) -> Term:
    """`+ - * / % & | ^` on numbers, and `+ -` on dates and times. A null operand gives null."""
    if left.is_null or right.is_null:
        return draft.null(kind)
    if symbol in "&|^":
        both, either = f"({left.text} & {right.text})", f"({left.text} | {right.text})"
        text = {"&": both, "|": either, "^": f"({either} - {both})"}[symbol]
    elif left.kind.name == "TimeOnly":
        span = f"{left.text} - {right.text}"
        text = f"((({span if draft.is_sqlite else _microseconds(span)}) + {_DAY}) % {_DAY})"
    elif draft.is_sqlite:
        text = functions.call_python(draft, symbol, _python_form(symbol, kind.name), [left, right], kind)
    else:
        text = MAY_THROW + _postgres_form(draft, symbol, left, right, kind)
    return Term(text, kind, left.nullable or right.nullable)


def minus(draft: Draft, term: Term, kind: Kind) -> Term:
    if kind.name == "TimeSpan":
        return Term(f"(- {term.text})", kind, term.nullable)
    factor = Decimal(-1) if kind.name == "decimal" else -1.0 if kind.name == "double" else -1
    return calculate(draft, "*", term, draft.literal(factor, kind), kind)


def aggregate(draft: Draft, name: str, term: Term | None, kind: Kind, condition: Term = TRUE) -> Term:
    """An aggregate over the rows that meet the condition. Nulls are left out."""
    only = "" if condition is TRUE else f" FILTER (WHERE {condition.text})"
    if term is None:
        return Term(f"count(*){only}", kind)
    if name in ("Min", "Max"):
        return Term(_extreme(draft, name.lower(), term, only), term.kind, nullable=True)
    if name == "Sum":
        return _sum(draft, term, kind, only)
    total = _sum(draft, term, LONG if term.kind.name == "int" else term.kind, only)
    count = Term(f"NULLIF(count({term.text}){only}, 0)", LONG, nullable=True)
    return calculate(draft, "/", convert(draft, total, kind), convert(draft, count, kind), kind)


def _extreme(draft: Draft, function: str, term: Term, only: str) -> str:
    if term.kind.name != "double":
        return f"{function}({draft.dialect.collated(term.text, STORAGE[term.kind.name])}){only}"
    # Not-a-number is the least of all in C#, and the greatest in both databases.
    greatest = f"max({term.text}){only}"
    if function == "max":
        return f"COALESCE(max(NULLIF({term.text}, 'NaN')){only}, {greatest})"
    return f"CASE WHEN {greatest} = 'NaN' THEN {greatest} ELSE min({term.text}){only} END"


def _sum(draft: Draft, term: Term, kind: Kind, only: str) -> Term:
    if draft.is_sqlite and kind.name in functions.SQLITE_SUMS:
        text = f"{draft.require(functions.SQLITE_SUMS[kind.name])}({term.text}){only}"
        # With no rows the driver never starts the aggregate, and gives null.
        return Term(f"{MAY_THROW}COALESCE({text}, {draft.cast('0', kind)})", kind)
    text = f"{MAY_THROW}COALESCE(sum({term.text}){only}, 0)"
    if draft.is_sqlite:
        return convert(draft, Term(text, LONG), kind) if kind.name == "int" else Term(text, kind)
    if kind.name == "decimal":
        return Term(f"{draft.require(functions.FIT_DECIMAL)}({text})", kind)
    return Term(text if kind.name == "double" else check_range(draft, text, kind), kind)


def _python_form(symbol: str, kind: str) -> Callable[[Any, Any], Any]:
    if (symbol, kind) in _SPECIAL:
        return _SPECIAL[symbol, kind]
    plain, check = _PLAIN[symbol], _CHECKS.get(kind)
    return plain if check is None else lambda left, right: check(plain(left, right))


def _postgres_form(draft: Draft, symbol: str, left: Term, right: Term, kind: Kind) -> str:
    text = f"({left.text} {symbol} {right.text})"
    if kind.name == "DateTime":
        return f"({left.text} {symbol} CAST({right.text} || ' microseconds' AS interval))"
    if left.kind.name == "DateTime":
        return _microseconds(text)
    if symbol == "/" and kind.name == "decimal":
        return f"{draft.require(functions.FIT_DECIMAL, functions.DIVIDE_DECIMAL)}({left.text}, {right.text})"
    if kind.name == "double":
        return f"{draft.require(functions.DOUBLE_OPERATORS[symbol])}({left.text}, {right.text})"
    if symbol == "%" and kind.name == "decimal":
        return f"CASE WHEN abs({left.text}) < abs({right.text}) THEN {left.text} ELSE {text} END"
    if kind.name == "decimal":
        return f"{draft.require(functions.FIT_DECIMAL)}{text}"
    return check_range(draft, text, kind) if kind.name == "int" else text


def _microseconds(interval: str) -> str:
    return f"CAST(extract(epoch FROM {interval}) * 1000000 AS bigint)"
