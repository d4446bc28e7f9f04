"""The functions that make each database compute as C# does."""

import hashlib
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from osyflow.library import arithmetic
from osyflow.library.errors import (
    ArgumentOutOfRangeException,
    InvalidOperationException,
    OsyException,
    SwitchExpressionException,
)
from osyflow.model.plan import Kind
from osyflow.query.encoding import STORAGE, decoder_of
from osyflow.query.statements import Draft
from osyflow.query.terms import MAY_THROW, Term
from osyflow.store import tables
from osyflow.store.dialects import SQLITE
from osyflow.store.protocol import Routine


def call_python(draft: Draft, identity: str, function: Callable[..., Any], operands: Sequence[Term], kind: Kind) -> str:
    """SQLite's call of the very function that ordinary code uses. A null operand gives null."""
    kinds = [(each.kind.name, each.kind.of) for each in operands]
    name = "osy_" + hashlib.sha256(repr((identity, kinds, kind.name)).encode()).hexdigest()[:16]
    decoders = [decoder_of(each.kind, draft.catalog) for each in operands]
    storage = STORAGE[kind.name]

    def scalar(*values: Any) -> Any:
        if None in values:
            return None
        decoded = [value if decode is None else decode(value) for decode, value in zip(decoders, values, strict=True)]
        return SQLITE.encode(storage, function(*decoded))

    draft.require(Routine(name, scalar=scalar))
    return f"{MAY_THROW}{name}({', '.join(each.text for each in operands)})"


class _DecimalSum:
    def __init__(self) -> None:
        self.total = Decimal(0)

    def step(self, value: str | None) -> None:
        if value is not None:
            self.total = arithmetic.add_decimal(self.total, Decimal(value))

    def final(self) -> Any:
        return SQLITE.encode(tables.Kind.DECIMAL, self.total)


class _DoubleSum:
    """SQLite's own `sum` compensates for rounding, and so differs from a loop in the last digit."""

    def __init__(self) -> None:
        self.total = 0.0

    def step(self, value: float | str | None) -> None:
        if value is not None:
            self.total += float(value)

    def final(self) -> Any:
        return SQLITE.encode(tables.Kind.DOUBLE, self.total)


SQLITE_SUMS = {
    "decimal": Routine("osy_sum_decimal", aggregate=_DecimalSum),
    "double": Routine("osy_sum_double", aggregate=_DoubleSum),
}


def _postgres(name: str, signature: str, body: str, parallel: str = "SAFE") -> Routine:
    head = f"CREATE OR REPLACE FUNCTION {name}{signature} LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL {parallel}"
    return Routine(name, definition=f"{head} AS $body${body}$body$")


def _throw(exception: str, message: str) -> str:
    return f"RAISE EXCEPTION USING ERRCODE = 'OSY01', MESSAGE = '{message}', HINT = '{exception}';"


FIT_DECIMAL = _postgres(
    "osy_fit_decimal",
    "(value numeric) RETURNS numeric",
    f"""
DECLARE
  shifted numeric;
  digits numeric;
BEGIN
  FOR places IN REVERSE least(coalesce(scale(value), 0), {arithmetic.MAX_SCALE})..0 LOOP
    shifted := value * ('1e' || places)::numeric;
    digits := round(shifted);
    IF abs(shifted - digits) = 0.5 AND mod(digits, 2) <> 0 THEN
      digits := trunc(shifted);
    END IF;
    IF abs(digits) <= {arithmetic.DECIMAL_MAX} THEN
      RETURN digits * ('1e-' || places)::numeric;
    END IF;
  END LOOP;
  {_throw("OverflowException", "Value was either too large or too small for a Decimal.")}
END
""",
)

# The quotient is cut at 60 places. A last digit stands for whatever was cut, so that rounding is never fooled by a tie.
DIVIDE_DECIMAL = _postgres(
    "osy_divide_decimal",
    "(dividend numeric, divisor numeric) RETURNS numeric",
    """
DECLARE
  quotient numeric := div(dividend * 1e60, divisor) * 1e-60;
  fitted numeric;
BEGIN
  IF quotient * divisor <> dividend THEN
    quotient := quotient + sign(dividend) * sign(divisor) * 1e-61;
  END IF;
  fitted := osy_fit_decimal(quotient);
  IF fitted <> quotient THEN
    RETURN trim_scale(fitted);
  END IF;
  RETURN osy_fit_decimal(round(quotient, greatest(min_scale(quotient), scale(dividend) - scale(divisor))));
END
""",
)


def _double_operator(name: str, symbol: str, out_of_range: str, special: str = "") -> Routine:
    """PostgreSQL throws where C# gives an infinity or zero. Catching that is slow, so ordinary sizes go first."""
    body = f"""
DECLARE
  infinity CONSTANT double precision := 'Infinity';
BEGIN
  IF abs(one) < 1e150::float8 AND abs(other) BETWEEN 1e-150::float8 AND 1e150::float8
      AND (one = 0 OR abs(one) > 1e-150::float8) THEN
    RETURN one {symbol} other;
  END IF;
  {special}
  BEGIN
    RETURN one {symbol} other;
  EXCEPTION WHEN numeric_value_out_of_range THEN
    RETURN {out_of_range};
  END;
END
"""
    signature = "(one double precision, other double precision) RETURNS double precision"
    return _postgres(f"osy_{name}_doubles", signature, body, parallel="UNSAFE")  # catching needs a subtransaction


_INFINITY_OR_ZERO = "sign(one) * sign(other) * CASE WHEN {} THEN infinity ELSE 0 END"
DOUBLE_OPERATORS = {
    "+": _double_operator("add", "+", "sign(one) * infinity"),
    "-": _double_operator("subtract", "-", "sign(one) * infinity"),
    "*": _double_operator("multiply", "*", _INFINITY_OR_ZERO.format("abs(one) > 1")),
    "/": _double_operator(
        "divide",
        "/",
        _INFINITY_OR_ZERO.format("abs(one) > abs(other)"),
        "IF other = 0 THEN RETURN one * CASE WHEN other::text = '-0' THEN -infinity ELSE infinity END; END IF;",
    ),
}


def _thrower(name: str, exception: type[OsyException], message: str) -> Routine:
    def throw() -> None:
        raise exception(message)

    # It is volatile so that the planner does not call it ahead of time.
    head = f"CREATE OR REPLACE FUNCTION {name}() RETURNS text LANGUAGE plpgsql VOLATILE"
    body = f"BEGIN {_throw(exception.__name__, message)} END"
    return Routine(name, scalar=throw, definition=f"{head} AS $body$ {body} $body$")


UNMATCHED = _thrower(
    "osy_unmatched", SwitchExpressionException, "Non-exhaustive switch expression failed to match its input."
)
EMPTY = _thrower("osy_empty", InvalidOperationException, "Sequence contains no elements")
NO_MATCH = _thrower("osy_no_match", InvalidOperationException, "Sequence contains no matching element")
NO_ELEMENT_AT = _thrower("osy_no_element_at", ArgumentOutOfRangeException, "Index was out of range.")
SEVERAL = _thrower("osy_several", InvalidOperationException, "Sequence contains more than one element")
SEVERAL_MATCH = _thrower(
    "osy_several_match", InvalidOperationException, "Sequence contains more than one matching element"
)


def throw(draft: Draft, thrower: Routine, kind: Kind) -> Term:
    """What stands for a value of that kind, and throws if it is evaluated."""
    return Term(MAY_THROW + draft.cast(f"{draft.require(thrower)}()", kind), kind)
