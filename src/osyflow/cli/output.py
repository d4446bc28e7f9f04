"""How commands print."""

import os
import sys
from collections.abc import Sequence
from typing import TextIO
lazy import json

lazy from osyflow.diagnostics import Diagnostic, render


def wants_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def complain(message: str) -> None:
    print(f"osy: {message}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def show_diagnostics(diagnostics: Sequence[Diagnostic], stream: TextIO) -> None:
    """Each of them, and then how many there are."""
    severities = [diagnostic.severity for diagnostic in diagnostics]
    totals = [counted(severities.count(severity), severity) for severity in sorted(set(severities))]
    print(f"{render(diagnostics, wants_color(stream))}\n{', '.join(totals)}", file=stream)


def show_json(data: object) -> None:
    """The standard library's encoder, because it can escape half of a surrogate pair."""
    print(json.dumps(data, indent=2))
