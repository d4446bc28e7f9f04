"""The back end: a checked model to Python code objects, which `osyflow.linker` turns into a `Program`.

Each body is lowered once (`lowering`, `statements`, and a module for each family of expressions) to the steps of
`flow`. `structured` prints those as ordinary Python. `machine` prints them as a loop over `blocks`, for code that must
stop at a checkpoint and for code that nests more deeply than Python allows. `program` assembles the rest.

It builds Python's `ast` and never its text, so nothing that a user writes is parsed as Python. It touches no file,
clock or database. It recurses over expressions, so its caller must have raised the recursion limit, as for the parser.
"""

import ast
import marshal
import warnings

from osyflow.check.symbols import Model
from osyflow.diagnostics import Diagnostic
from osyflow.emit import python
from osyflow.emit.adapting import adapt
from osyflow.emit.module import Module
from osyflow.emit.program import generate
from osyflow.emit.vetting import all_translate
from osyflow.model.present import Present

__all__ = ["emit", "refusals", "show"]


def emit(model: Model, tests: bool, onto: Present | None = None) -> tuple[bytes, list[Diagnostic]]:
    """Compile a model that has no errors. The diagnostics are of queries and rules that cannot become SQL.

    The bytes suit only this version of Python and of Osyflow, and must not be linked if there are errors.
    `onto` asks for an old version, to be linked onto the program that it describes, and changes the model.
    """
    if onto is not None:
        adapt(model, onto)
    module = Module(model, tests, onto)
    parts = generate(module)
    with warnings.catch_warnings():
        # Python's advice on code such as `1 is None` is no use to someone who wrote Osy#.
        warnings.simplefilter("ignore", SyntaxWarning)
        codes = tuple(compile(python.place(tree), path, "exec", dont_inherit=True) for path, tree in parts)
    return marshal.dumps(codes), module.diagnostics


def refusals(model: Model) -> list[Diagnostic]:
    """The diagnostics that `emit` would give with tests. No code is generated unless there are some."""
    if all_translate(model):
        return []
    module = Module(model, with_tests=True)
    generate(module)
    return module.diagnostics


def show(model: Model, tests: bool) -> str:
    """The generated code, for reading. Its names are not valid Python."""
    return "\n\n".join(f"# {path}\n{ast.unparse(python.place(tree))}" for path, tree in generate(Module(model, tests)))
