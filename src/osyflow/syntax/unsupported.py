"""What C# has and Osy# leaves out, and what to write in its place."""

from typing import NoReturn

from osyflow.diagnostics import Span
from osyflow.syntax.cursor import Abandoned, Cursor

# By feature: its name as the subject of "... are not supported", and the next step.
_FEATURES = {
    "alias": ("'using static', 'global using' and aliases", "Write 'using A.B;' and use the type's own name."),
    "await using": ("'await using' and 'await foreach'", "Remove 'await'."),
    "block namespace": ("namespaces with braces", "Write 'namespace A.B;' at the top of the file."),
    "delegate": ("delegate types and anonymous methods", "Use Func, Action and lambdas."),
    "destructor": ("destructors", "Clean up in a 'finally' block."),
    "enum base": ("enums with an underlying type", "Remove the type: enums are stored by name."),
    "event": ("events outside a workflow", "Move it into a workflow, or declare an [Event] class."),
    "fixed": ("'fixed' statements", "Use arrays and lists."),
    "generic": ("generic types and functions of your own", "Write it for the types that you need."),
    "in": ("'in' parameters and arguments", "Remove 'in'."),
    "indexer": ("indexers of your own", "Write a method."),
    "label": ("labels", "'goto' moves a workflow to a state. Use a loop or a function here."),
    "lock": ("'lock' statements", "Remove it: a commit detects changes that conflict."),
    "multidimensional": ("arrays of three or more dimensions", "Use an array of arrays."),
    "nested type": ("types declared inside another declaration", "Move it to the top level of the file."),
    "operator": ("operators of your own", "Write a method."),
    "parameter attribute": ("attributes on parameters", "Remove the attribute."),
    "primary constructor": ("primary constructors", "Declare the fields and a constructor in the body."),
    "query": ("query expressions", "Use methods, as in 'items.Where(x => ...).Select(x => ...)'."),
    "record": ("records", "Declare a class."),
    "ref": ("'ref' locals and returns", "Use an ordinary variable."),
    "sizeof": ("'sizeof' expressions", "Write the number."),
    "stackalloc": ("'stackalloc' expressions", "Use 'new'."),
    "struct": ("structs", "Declare a class."),
    "tuple": ("tuples and deconstruction", "Use a class, 'out' parameters, or 'new { A = ..., B = ... }'."),
    "unchecked": ("'unchecked' blocks and expressions", "Overflow always throws. Use a long, and '%' to wrap around."),
    "unsafe": ("'unsafe' blocks and members", "Remove 'unsafe'."),
    "volatile": ("'volatile' fields", "Remove 'volatile'."),
    "with": ("'with' expressions", "Make a new object with an initialiser."),
    "yield": ("iterators ('yield')", "Fill a list and return it."),
}


def report(cursor: Cursor, feature: str, span: Span | None = None) -> None:
    """Report a feature at `span`, or else at the current token."""
    subject, hint = _FEATURES[feature]
    cursor.report("not-supported", span or cursor.here(), f"{subject} are not supported", hint)


def refuse(cursor: Cursor, feature: str, span: Span | None = None) -> NoReturn:
    report(cursor, feature, span)
    raise Abandoned
