"""Text to syntax tree: `parse(source)` gives a `ParsedFile`, whose nodes are in `osyflow.syntax.tree`.

It never touches a file, a clock or a database, never resolves a name, and never raises for a mistake in the text.
After an error the tree holds error nodes and may lack whole members or declarations, so names that cannot be resolved
in such a tree are no news.

`lexer` makes tokens and `brackets` pairs them up. The other modules are the grammar, as functions of a `Cursor`. The
grammar is mutually recursive (a lambda holds statements), so those modules import each other whole.
"""

from osyflow.syntax.files import MAX_NESTING, parse
from osyflow.syntax.tree import ParsedFile

__all__ = ["MAX_NESTING", "ParsedFile", "parse"]
