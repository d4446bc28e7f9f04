"""SQLite holds a decimal as text. Its key is a text that equals and sorts as the number does, whatever its scale.

The first character tells the sign and the length of the whole part. The digits follow, without trailing zeros. Those of
a negative number become letters that run backwards, and end in a mark that is above them all.

An index cannot hold `CAST(x AS REAL)` instead: that is not exact, and versions of SQLite round it differently, so
another tool's write could corrupt the index.
"""

import re
from decimal import Decimal

FUNCTION = "osy_decimal_key"
"""`key_of`, on the store's own connections."""

_MIDDLE = 512
_BACKWARDS = dict(zip("0123456789", "jihgfedcba", strict=True))
_TO_BACKWARDS = str.maketrans(_BACKWARDS)
_COLUMN = re.compile(r'[\w."]+')


def key_of(value: str | None) -> str | None:
    if value is None:
        return None
    text = format(Decimal(value), "f")
    point, digits = (text + ".").index(".") + 1, text.rstrip("0.")
    if text.startswith("-"):
        return chr(_MIDDLE - point) + digits.translate(_TO_BACKWARDS) + "~"
    return chr(_MIDDLE + point) + digits


def key_sql(sql: str) -> str:
    """A column's key is plain SQL, which any tool can index. Anything else must be evaluated only once."""
    if not _COLUMN.fullmatch(sql):
        return f"{FUNCTION}({sql})"
    # SQLite itself writes an exponent when another tool gives it a very small or very large number.
    expanded = _cases(f"printf('%.28f', {sql})")
    return f"(CASE WHEN {sql} GLOB '*[eE]*' THEN CASE {expanded} END {_cases(sql)} END)"


def _cases(sql: str) -> str:
    point, digits = f"instr({sql} || '.', '.')", f"rtrim({sql}, '0.')"
    backwards = digits
    for digit, letter in _BACKWARDS.items():
        backwards = f"replace({backwards}, '{digit}', '{letter}')"
    negative = f"char({_MIDDLE} - {point}) || {backwards} || '~'"
    return f"WHEN {sql} < '0' THEN {negative} ELSE char({_MIDDLE} + {point}) || {digits}"
