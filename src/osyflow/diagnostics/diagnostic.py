"""One thing that is wrong with a program."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from osyflow.diagnostics.source import Span

Severity = Literal["error", "warning"]


class Label(Struct, frozen=True):
    """A place in the source, and the few words to show under it."""

    span: Span
    text: str = ""


class Diagnostic(Struct, frozen=True):
    """`code` is stable and kebab-case, `message` is one line, and `hint` is the user's next step, as a sentence."""

    code: str
    message: str
    primary: Label
    related: tuple[Label, ...] = ()
    hint: str = ""
    severity: Severity = "error"


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)
