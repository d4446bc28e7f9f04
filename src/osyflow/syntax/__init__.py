"""Text to syntax tree: `parse(source: Source, max_nesting: int = 200) -> ParsedFile`.

It never touches a file, a clock or a database, never resolves a name, and never raises for a mistake in the text.
"""
