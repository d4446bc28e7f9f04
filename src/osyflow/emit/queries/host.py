"""What the query emitter needs from the emitter of ordinary code."""

import ast
from typing import Protocol

from osyflow.check import symbols, typed
from osyflow.check.types import Type


class Host(Protocol):
    """Compiles ordinary code in the scope where a query stands.

    An expression may come from a query's lambda, or from a computed member or a policy that the query uses. It then
    reads none of their parameters, but may assign locals of theirs.
    """

    def value(self, expression: typed.Expression) -> ast.expr:
        """Compile an expression in place."""

    def closure(self, parameters: tuple[typed.Local, ...], body: typed.Expression | list[typed.Expression]) -> ast.expr:
        """A savable callable, as for a lambda. Given a list, it returns their values as a tuple."""

    def widened_to(self, field: symbols.Field) -> str | None:
        """For an old version, the kind of number that a field has since become."""

    def runtime(self, module: str, name: str) -> ast.expr:
        """A name imported from a module."""

    def type_name(self, type_: Type) -> str:
        """An enum's key in `Program.types`."""
