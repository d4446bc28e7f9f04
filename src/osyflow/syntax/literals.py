"""The values of number, character and string literals."""

import math
import re
from decimal import Context, Decimal, InvalidOperation

from osyflow.diagnostics import Span
from osyflow.syntax import tree
from osyflow.syntax.reporter import Reporter

_DIGITS = r"[0-9](?:_*+[0-9])*+"
_WHOLE = re.compile(rf"(?:0x((?:_*+[0-9a-f])++)|0b((?:_*+[01])++)|({_DIGITS}))(l|u|ul|lu)?")
_REAL = re.compile(rf"((?:{_DIGITS})?(?:\.{_DIGITS})?(?:e[+-]?{_DIGITS})?)([mdf])?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{1,4}|.?)")
_SIMPLE_ESCAPES = dict(zip("'\"\\0abefnrtv", "'\"\\\0\a\b\x1b\f\n\r\t\v", strict=True))
_LONG_BITS = 64
_DECIMAL_LIMIT = 2**96
_DECIMAL_MAX_SCALE = 28


def number(span: Span, reporter: Reporter) -> tree.Expression:
    text = span.text.lower()
    if whole := _WHOLE.fullmatch(text):
        return _whole_number(whole, span, reporter)
    real = _REAL.fullmatch(text)
    if real is None:
        hint = "Write a number such as 12, 12L, 0x2F, 1.5 or 1.5m. A name cannot start with a digit."
        reporter.error("invalid-number", span, "this is not a number", hint)
        return tree.ErrorExpression(span)
    digits, suffix = real[1].replace("_", ""), real[2]
    if suffix == "f":
        hint = "Drop the 'f' for a double, or write 'm' for a decimal."
        reporter.error("not-supported", span, "'float' numbers are not supported", hint)
        return tree.ErrorExpression(span)
    if suffix == "m":
        exact = _decimal(digits)
        return _too_large(span, "decimal", reporter) if exact is None else tree.Literal(span, "decimal", exact)
    value = float(digits)
    return _too_large(span, "double", reporter) if math.isinf(value) else tree.Literal(span, "double", value)


def least_whole_number(span: Span, digits: str) -> tree.Literal | None:
    """The least `int` or `long`, if `digits` are theirs: without the minus they would not fit their type."""
    plain = digits.replace("_", "").lower()
    if plain == str(2**31):
        return tree.Literal(span, "int", -(2**31))
    if plain.removesuffix("l") == str(2**63):
        return tree.Literal(span, "long", -(2**63))
    return None


def _whole_number(whole: re.Match[str], span: Span, reporter: Reporter) -> tree.Expression:
    hexadecimal, binary, plain, suffix = whole.groups("")
    if "u" in suffix:
        reporter.error("not-supported", span, "unsigned numbers are not supported", "Use an int or a long.")
        return tree.ErrorExpression(span)
    digits = (hexadecimal or binary or plain).replace("_", "").lstrip("0") or "0"
    # The length comes first because Python refuses to convert thousands of digits.
    if len(digits) > _LONG_BITS or (value := int(digits, 16 if hexadecimal else 2 if binary else 10)) >= 2**63:
        return _too_large(span, "long", reporter)
    return tree.Literal(span, "long" if suffix or value >= 2**31 else "int", value)


def _decimal(digits: str) -> Decimal | None:
    """The nearest 96-bit decimal, with the scale that was written if it fits."""
    context = Context(prec=2 * _DECIMAL_MAX_SCALE + 2)
    try:
        exact = Decimal(digits, context)
    except InvalidOperation:
        return None
    if exact >= _DECIMAL_LIMIT:
        return None
    written_scale = max(0, -int(exact.as_tuple().exponent))
    for scale in range(min(written_scale, _DECIMAL_MAX_SCALE), -1, -1):
        rounded = context.quantize(exact, Decimal(f"1e-{scale}"))
        if context.scaleb(rounded, scale) < _DECIMAL_LIMIT:
            return rounded
    return None


def _too_large(span: Span, type_name: str, reporter: Reporter) -> tree.ErrorExpression:
    hint = "Use a smaller number. A long holds 18 digits, a decimal (suffix 'm') 28, and a double up to 1.7e308."
    reporter.error("number-too-large", span, f"this number is too large for a {type_name}", hint)
    return tree.ErrorExpression(span)


def character(span: Span, reporter: Reporter) -> tree.Expression:
    value = unescape(Span(span.source, span.start + 1, span.end - 1), reporter)
    if len(value) == 1 and ord(value) <= 0xFFFF:
        return tree.Literal(span, "char", value)
    message = "a character literal holds exactly one UTF-16 character"
    reporter.error("invalid-character-literal", span, message, "For a string, use double quotes.")
    return tree.ErrorExpression(span)


def string(span: Span, reporter: Reporter) -> tree.Literal:
    """A whole `"..."` or `@"..."`."""
    text = span.text
    if text[0] == "@":
        value = text[2:-1].replace('""', '"')
    elif "\\" in text:
        value = unescape(Span(span.source, span.start + 1, span.end - 1), reporter)
    else:
        value = text[1:-1]
    return tree.Literal(span, "string", value)


def unescape(span: Span, reporter: Reporter, *, doubled_braces: bool = False) -> str:
    def decode(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1:
            decoded = chr(int(escape[1][1:], 16))
            return decoded * 2 if doubled_braces and decoded in "{}" else decoded
        if escape[1] not in _SIMPLE_ESCAPES:
            where = Span(span.source, span.start + escape.start(), span.start + escape.end())
            hint = "Write '\\\\' for a backslash, or use a verbatim string: @\"...\"."
            reporter.error("invalid-escape", where, f"'{escape[0]}' is not an escape sequence", hint)
        return _SIMPLE_ESCAPES.get(escape[1], "\ufffd")

    text = _ESCAPE.sub(decode, span.text)
    if doubled_braces:
        text = text.replace("{{", "{").replace("}}", "}")
    # The round trip joins an escaped surrogate pair into the code point that it stands for.
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
