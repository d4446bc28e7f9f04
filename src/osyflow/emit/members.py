"""Calls of the library's members, by their declarations."""

import ast

from osyflow.check import typed
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering
from osyflow.library import declare


def inputs(node: typed.LibraryCall) -> list[typed.Expression]:
    """The receiver and the arguments that the Python form takes."""
    receiver = [] if node.receiver is None else [node.receiver]
    return [*receiver, *(each for each in node.arguments if not isinstance(each, typed.Reference))]


def type_arguments(lowering: Lowering, node: typed.LibraryCall) -> list[ast.expr]:
    return [lowering.module.types.describe(node.type_arguments[name]) for name in node.member.needs]


def call(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
    return apply(lowering, node.member, [*type_arguments(lowering, node), *lowering.operands(inputs(node))])


def apply(lowering: Lowering, member: declare.Member, arguments: list[ast.expr]) -> ast.expr:
    if member.inline is None:
        return py.call(lowering.imports.member(member.key), *arguments)
    template = member.inline.format(*(f"_{number}" for number in range(len(arguments))))
    filled = _Filler(arguments).visit(ast.parse(template, mode="eval").body)
    assert isinstance(filled, ast.expr)
    return filled


class _Filler(ast.NodeTransformer):
    """Puts the arguments into a template, and takes away the template's own positions."""

    def __init__(self, arguments: list[ast.expr]) -> None:
        self._arguments = {f"_{number}": argument for number, argument in enumerate(arguments)}

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name) and node.id in self._arguments:
            return self._arguments[node.id]
        for position in node._attributes:
            vars(node).pop(position, None)
        return self.generic_visit(node)
