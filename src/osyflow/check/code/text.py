"""Joining values into a string."""

from collections.abc import Iterable
from itertools import groupby

from osyflow.check import typed
from osyflow.check.code.context import Context
from osyflow.check.code.conversions import expect
from osyflow.check.types import ERROR, INT, STRING
from osyflow.diagnostics import Span
from osyflow.library import utf16
from osyflow.syntax import tree


def concatenate(values: Iterable[typed.Expression], span: Span) -> typed.Expression:
    return _join((typed.Hole(value.span, value) for value in values), span)


def check_interpolation(context: Context, node: tree.InterpolatedString) -> typed.Expression:
    return _join([part if isinstance(part, str) else _hole(context, part) for part in node.parts], node.span)


def _hole(context: Context, node: tree.Interpolation) -> typed.Hole:
    value = context.value(node.value)
    width = None if node.alignment is None else expect(context, node.alignment, INT)
    if isinstance(width, typed.Constant) and isinstance(width.value, int):
        return typed.Hole(node.span, value, width.value, node.format)
    if width is not None and width.type != ERROR:
        context.error("constant-required", width.span, "a width must be a constant", "Use 'PadLeft' or 'PadRight'.")
    return typed.Hole(node.span, value, None, node.format)


def _join(given: Iterable[str | typed.Hole], span: Span) -> typed.Expression:
    parts: list[str | typed.Hole] = []
    for is_text, run in groupby(map(_fold, given), lambda part: isinstance(part, str)):
        if not is_text:
            parts += run
        elif joined := utf16.join_pairs("".join(map(str, run))):
            parts.append(joined)
    if all(isinstance(part, str) for part in parts):
        return typed.Constant(span, STRING, "".join(map(str, parts)))
    return typed.Concatenate(span, STRING, tuple(parts))


def _fold(part: str | typed.Hole) -> str | typed.Hole:
    if isinstance(part, typed.Hole) and part.alignment is None and isinstance(part.value, typed.Constant):
        value = part.value.value
        if value is None or isinstance(value, str):
            return value or ""
    return part
