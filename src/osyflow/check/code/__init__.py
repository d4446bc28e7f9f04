"""Checks bodies and expressions: syntax in, a typed tree and diagnostics out.

`CodeChecker(diagnostics).check(code)` checks one `symbols.Code`, once all of the program's symbols have their types.
`resolve_type(written, scope, diagnostics)` needs only the names of the program's types.

It judges only what one body shows. What needs the call graph is left to the effects pass. It never changes a symbol,
apart from setting `Code.checked`.
"""

from osyflow.check.code.checker import CodeChecker
from osyflow.check.code.written_types import resolve_type

__all__ = ["CodeChecker", "resolve_type"]
