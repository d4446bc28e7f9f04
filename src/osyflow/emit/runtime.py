"""Expressions that reach the library and the engine, for more than one part of the back end."""

import ast
from typing import Literal

from osyflow.emit import python as py
from osyflow.emit.imports import Imports


def context(imports: Imports) -> ast.expr:
    return py.method(imports.name("library.context", "current"), "get")


def ask(imports: Imports, operation: str, *arguments: ast.expr) -> ast.expr:
    """A call of one of the `Context`'s methods."""
    return py.method(context(imports), operation, *arguments)


def heed_alarm(imports: Imports, line: int) -> ast.stmt:
    return py.at(py.when(py.load("alarm"), ast.Expr(ask(imports, "tick"))), line)


def not_null(value: ast.expr, imports: Imports) -> ast.expr:
    return imports.call("library.values", "not_null", value)


def new_error(name: str, message: str, imports: Imports) -> ast.expr:
    return imports.call("library.errors", name, py.constant(message))


def translated(error: ast.expr, imports: Imports) -> ast.expr:
    return imports.call("library.errors", "translate", error)


def signal(name: str, imports: Imports, *fields: ast.expr) -> ast.expr:
    return imports.call("model.resumable", name, *fields)


def abandon(imports: Imports) -> ast.expr:
    return imports.name("model.resumable", "Abandon")


def unwinding(imports: Imports) -> ast.expr:
    """The classes of all that makes a `finally` run."""
    return imports.name("linker", "UNWINDING")


def plain_result(kind: Literal["return", "goto"], value: ast.expr, imports: Imports) -> ast.expr:
    if kind == "return":
        return value
    return signal("Goto", imports, *(value.elts if isinstance(value, ast.Tuple) else [ast.Starred(value, ast.Load())]))


def resumable_result(kind: Literal["return", "goto"], value: ast.expr, imports: Imports) -> ast.expr:
    return signal("Return", imports, value) if kind == "return" else plain_result(kind, value, imports)
