"""Syntax trees to a checked model: `check(files: Sequence[ParsedFile]) -> tuple[Model, list[Diagnostic]]`.

The diagnostics are the parser's and the checker's, errors and warnings, in source order. It never touches a file, a
clock or a database, and never raises for a mistake in the program.
"""
