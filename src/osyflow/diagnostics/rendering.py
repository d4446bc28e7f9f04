"""Diagnostics as text for people and as JSON for tools."""

import unicodedata
from collections.abc import Iterable

from osyflow.diagnostics.diagnostic import Diagnostic, Label

_EXCERPT_WIDTH = 120
_LEAD_WIDTH = 60
_SEVERITY_STYLES = {"error": "1;31", "warning": "1;33"}
_MARGIN_STYLE = "1;34"


def render(diagnostics: Iterable[Diagnostic], color: bool = False) -> str:
    """Each diagnostic as `path:line:col: severity[code]: message`, its excerpts and its next step.

    A blank line parts two diagnostics, and the text ends with a line feed unless it is empty.
    """
    return "\n".join(_render_one(diagnostic, color) for diagnostic in diagnostics)


def as_json(diagnostic: Diagnostic) -> dict[str, object]:
    """The diagnostic as plain dictionaries, lists, strings and numbers."""
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        **_label_as_json(diagnostic.primary),
        "related": [_label_as_json(label) for label in diagnostic.related],
        "hint": diagnostic.hint,
    }


def _label_as_json(label: Label) -> dict[str, object]:
    span = label.span
    end_line, end_column = span.source.position(span.end)
    return {
        "path": span.source.path,
        "line": span.line,
        "column": span.column,
        "end_line": end_line,
        "end_column": end_column,
        "label": label.text,
    }


def _render_one(diagnostic: Diagnostic, color: bool) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color else text

    labels = (diagnostic.primary, *diagnostic.related)
    width = max(len(str(label.span.line)) for label in labels) + 1
    severity_style = _SEVERITY_STYLES[diagnostic.severity]
    heading = paint(f"{diagnostic.severity}[{diagnostic.code}]", severity_style)
    lines = [f"{diagnostic.primary.span}: {heading}: {_visible(diagnostic.message)}"]
    shown_source = diagnostic.primary.span.source
    for index, label in enumerate(labels):
        if label.span.source is not shown_source:
            shown_source = label.span.source
            lines.append(f"{paint(' ' * width + '-->', _MARGIN_STYLE)} {label.span}")
        before, marked, after = _excerpt(label)
        marker, style = ("-", _MARGIN_STYLE) if index else ("^", severity_style)
        underline = f"{marker * max(1, _cells(marked))} {_visible(label.text)}".rstrip()
        lines.append(f"{paint(f'{label.span.line:>{width}} |', _MARGIN_STYLE)} {before}{marked}{after}".rstrip())
        lines.append(f"{paint(' ' * width + ' |', _MARGIN_STYLE)} {' ' * _cells(before)}{paint(underline, style)}")
    if diagnostic.hint:
        lines.append(f"{paint(' ' * width + ' = next:', _MARGIN_STYLE)} {diagnostic.hint}")
    return "\n".join(lines) + "\n"


def _excerpt(label: Label) -> tuple[str, str, str]:
    """The first line of the label's span in three parts: before, inside and after it. A long line is clipped."""
    span = label.span
    text = span.source.text
    line_start, line_end = span.source.line_bounds(span.line)
    first = line_start if line_end - line_start <= _EXCERPT_WIDTH else max(line_start, span.start - _LEAD_WIDTH)
    last = min(line_end, first + _EXCERPT_WIDTH)
    marked_end = max(span.start, min(span.end, last))
    return (
        ("..." if first > line_start else "") + _visible(text[first : span.start]),
        _visible(text[span.start : marked_end]),
        _visible(text[marked_end:last]) + ("..." if last < line_end else ""),
    )


def _visible(text: str) -> str:
    """Control characters in a user's file must not reach the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text.replace("\t", "    "))


def _cells(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    return sum(
        0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
    )
