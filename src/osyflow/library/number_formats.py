""".NET's standard and custom format strings for numbers, in the invariant culture."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal

from osyflow.library.errors import FormatException
from osyflow.library.values import Byte, Long

MAX_PRECISION = 999
_WIDE = Context(prec=MAX_PRECISION + 800, rounding=ROUND_HALF_UP, traps=[])
_STANDARD = r"([A-Za-z])([0-9]*)"
_CUSTOM_TOKEN = r"""(?s)\\.|'[^']*'?|"[^"]*"?|[Ee][+-]?0+|."""


def double_text(value: float) -> str:
    """The shortest text that reads back as the same double."""
    if not math.isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    if abs(value) < 1e15 and "e" not in (text := repr(value)):
        return text.removesuffix(".0")
    digits = Decimal(repr(value)).normalize(_WIDE)
    return _general(digits, max(len(digits.as_tuple().digits), 15), "E")


def format_number(value: int | float | Decimal, pattern: str) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return double_text(value)
    standard = re.fullmatch(_STANDARD, pattern or "G")
    if standard is None:
        return _custom(value, pattern)
    letter, written = standard.groups()
    if len(written) > 9 or int(written or 0) > MAX_PRECISION:
        raise FormatException(f"A format's precision cannot be more than {MAX_PRECISION}.")
    return _standard(value, letter, int(written) if written else None)


def _standard(value: int | float | Decimal, letter: str, precision: int | None) -> str:
    kind = letter.upper()
    if kind in "DXB" and isinstance(value, int):
        if kind == "D":
            return "-" * (value < 0) + str(abs(value)).zfill(precision or 0)
        bits = 64 if type(value) is Long else 8 if type(value) is Byte else 32
        return format(value % (1 << bits), "b" if kind == "B" else letter).zfill(precision or 0)
    exact = Decimal(value)
    if kind == "R" or (kind == "G" and not precision):
        return double_text(value) if isinstance(value, float) else format(exact, "f")
    if kind == "G" and precision:
        return _general(_significant(exact, precision).normalize(_WIDE), precision, "E" if letter == "G" else "e")
    if kind == "E":
        places = 6 if precision is None else precision
        rounded = _significant(exact, places + 1)
        exponent = rounded.adjusted() if rounded else 0
        return f"{_round(rounded.scaleb(-exponent, _WIDE), places):f}{letter}{exponent:+04d}"
    if kind not in "FNCP":
        raise FormatException("Format specifier was invalid.")
    rounded = _round(exact.scaleb(2, _WIDE) if kind == "P" else exact, 2 if precision is None else precision)
    negative = _shows_sign(rounded, value)
    text = format(rounded.copy_abs(), "f" if kind == "F" else ",f")
    if kind == "C":
        return f"(¤{text})" if negative else f"¤{text}"
    return "-" * negative + text + " %" * (kind == "P")


def _shows_sign(rounded: Decimal, value: object) -> bool:
    """Only doubles have a negative zero."""
    return rounded.is_signed() and (bool(rounded) or isinstance(value, float))


def _round(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal((0, (1,), -places)), ROUND_HALF_UP, _WIDE)


def _significant(value: Decimal, digits: int) -> Decimal:
    return _round(value, digits - 1 - value.adjusted()) if value else value


def _general(value: Decimal, precision: int, letter: str) -> str:
    exponent = value.adjusted()
    if -5 < exponent < precision:
        return format(value, "f")
    return f"{value.scaleb(-exponent, _WIDE):f}{letter}{exponent:+03d}"


def _custom(value: int | float | Decimal, pattern: str) -> str:
    exact = _significant(Decimal(value), 15) if isinstance(value, float) else Decimal(value)
    sections: list[list[str]] = [[]]
    for token in re.findall(_CUSTOM_TOKEN, pattern):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    positive, negative, zero = [*sections, [], []][:3]
    own_sign = exact < 0 and bool(negative)
    text, rounded = _section(exact, negative if own_sign else positive)
    if not rounded and (zero or own_sign):
        return _section(Decimal(0), zero or positive)[0]
    return "-" * (bool(text) and not own_sign and _shows_sign(rounded, value)) + text


def _section(value: Decimal, tokens: list[str]) -> tuple[str, Decimal]:
    """The unsigned text of a value under one section of a custom format, and the value as rounded for it."""
    exponent_at = next((at for at, token in enumerate(tokens) if len(token) > 1 and token[0] in "Ee"), len(tokens))
    point = tokens.index(".") if "." in tokens[:exponent_at] else exponent_at
    whole = [at for at in range(point) if tokens[at] in ("0", "#")]
    fraction = [at for at in range(point, exponent_at) if tokens[at] in ("0", "#")]
    commas = [at for at in range(whole[0], point) if tokens[at] == ","] if whole else []
    scaling = sum(at > whole[-1] for at in commas)
    value = value.scaleb(2 * tokens.count("%") + 3 * tokens.count("‰") - 3 * scaling, _WIDE)
    if len(fraction) > MAX_PRECISION:
        raise FormatException(f"A format's precision cannot be more than {MAX_PRECISION}.")

    output = [_literal(token) for token in tokens]
    if exponent_at < len(tokens):
        value = _significant(value, max(len(whole) + len(fraction), 1))
        exponent = value.adjusted() + 1 - len(whole) if value else 0
        value = value.scaleb(-exponent, _WIDE)
        token = tokens[exponent_at]
        sign = "-" if exponent < 0 else "+" * (token[1] == "+")
        output[exponent_at] = token[0] + sign + str(abs(exponent)).zfill(token.count("0"))
    rounded = _round(value, len(fraction))
    before, _, after = format(rounded.copy_abs(), "f").partition(".")

    digits = list(before.lstrip("0").zfill(len("".join(tokens[at] for at in whole).lstrip("#"))))
    if len(commas) > scaling:
        for at in range(len(digits) - 4, -1, -3):
            digits[at] += ","
    for at in reversed(whole[1:]):
        output[at] = digits.pop() if digits else ""
    after = after.rstrip("0").ljust(len("".join(tokens[at] for at in fraction).rstrip("#")), "0")
    for at, digit in zip(fraction, after, strict=False):
        output[at] = digit
    if point < exponent_at:
        output[point] = "." * bool(after)
    if whole or point < exponent_at:
        first = whole[0] if whole else point
        output[first] = "".join(digits) + output[first]
    return "".join(output), rounded


def _literal(token: str) -> str:
    if token in ("0", "#", ".", ","):
        return ""
    if token[0] in "'\"":
        return token[1:].removesuffix(token[0])
    return token.removeprefix("\\")
