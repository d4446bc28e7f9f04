"""Source positions, and what the compiler says about a user's mistakes.

A mistake is data: a stage reports a `Diagnostic` and goes on. This package alone decides how one is shown. It never
imports another part of osyflow and never touches a file.
"""

from osyflow.diagnostics.diagnostic import Diagnostic, Label, Severity, has_errors
from osyflow.diagnostics.rendering import as_json, render
from osyflow.diagnostics.source import Source, Span
from osyflow.diagnostics.spelling import suggest

__all__ = ["Diagnostic", "Label", "Severity", "Source", "Span", "as_json", "has_errors", "render", "suggest"]
