"""Syntax trees to a checked model: `check(files: Sequence[ParsedFile]) -> tuple[Model, list[Diagnostic]]`.

The diagnostics are the parser's and the checker's, errors and warnings, in source order. It never touches a file, a
clock or a database, and never raises for a mistake in the program.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from osyflow.diagnostics import Diagnostic
from osyflow.syntax.tree import ParsedFile
lazy from osyflow.check.passes import run_passes

if TYPE_CHECKING:
    from osyflow.check.symbols import Model


def check(files: Sequence[ParsedFile]) -> tuple[Model, list[Diagnostic]]:
    # Imported here, so that a reader of symbols or of the typed tree does not load every pass.
    return run_passes(files)
