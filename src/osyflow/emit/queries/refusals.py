"""Why a part of a query or a rule cannot run in the database."""

from osyflow.check import typed
from osyflow.diagnostics import Diagnostic, Label, Span

_IN_QUERY = "Compute it before the query if it needs no row, or call '.ToList()' first and do this part in memory."
_IN_RULE = "Store the value in a field, or use a computed member or a policy made of fields and queries."


class Untranslatable(Exception):
    """Ends the lowering of one query or rule. `subject` is what the database cannot do, as a noun."""

    def __init__(self, span: Span, subject: str) -> None:
        super().__init__(subject)
        self.span = span
        self.subject = subject
        self.uses: list[Label] = []
        """The uses of computed members and policies that led to it, innermost first."""

    def describe(self, *, in_rule: bool) -> Diagnostic:
        here = Label(self.span, "the database cannot do this")
        primary, *related = [*reversed(self.uses), here]
        return Diagnostic(
            code="query-untranslatable",
            message=f"{'a rule' if in_rule else 'a query'} runs in the database, which cannot run {self.subject}",
            primary=primary,
            related=tuple(related),
            hint=_IN_RULE if in_rule else _IN_QUERY,
        )


def refuse(expression: typed.Expression) -> Untranslatable:
    """The refusal of an expression that has no SQL form at all."""
    match expression:
        case typed.Call(function=function):
            subject = f"'{function.name}' on each row"
        case typed.LocalCall() | typed.Invoke():
            subject = "a function on each row"
        case typed.Assign() | typed.Sequence():
            subject = "an assignment"
        case typed.NewRow(entity=entity):
            subject = f"'new {entity.name}', which inserts a row"
        case typed.Raise():
            subject = "a 'throw'"
        case typed.Collection() | typed.NewArray():
            subject = "a collection made of a row's values"
        case typed.Convert(operand=operand):
            subject = f"the conversion from '{operand.type}' to '{expression.type}'"
        case typed.Binary(operator=operator, left=left):
            subject = f"'{operator}' on '{left.type}'"
        case _:
            subject = "this expression"
    return Untranslatable(expression.span, subject)
