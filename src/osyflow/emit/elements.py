"""Reads and writes the elements of lists, arrays and dictionaries in line, since loops spend their time there.

Each form tests for the ordinary case, and leaves every other to the library's member, which then throws.
"""

import ast

from osyflow.check import typed
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering
from osyflow.emit.operators import bounds_of

_SEQUENCES = ("List", "T[]")


def is_indexer(node: typed.LibraryCall) -> bool:
    owner = node.member.owner
    return owner.name in (*_SEQUENCES, "Dictionary") and node.member in owner.members["this[]"]


def is_key_test(node: typed.LibraryCall) -> bool:
    return node.member.owner.name == "Dictionary" and node.member in node.member.owner.members["ContainsKey"]


def _exists(lowering: Lowering, node: typed.LibraryCall, collection: ast.expr, key: ast.expr) -> ast.expr:
    if node.member.owner.name not in _SEQUENCES:
        return py.compare(key, ast.In, collection)
    below = py.compare(key, ast.Lt, py.call(py.load("len"), collection))
    if bounds_of(lowering, key, node.arguments[0].type)[0] >= 0:
        return below
    return py.all_of([py.compare(key, ast.GtE, py.constant(0)), below])


def simple_inputs(lowering: Lowering, node: typed.LibraryCall) -> list[ast.expr]:
    assert node.receiver is not None
    written = [node.receiver, *node.arguments]
    pairs = zip(lowering.operands(written), written, strict=True)
    return [lowering.simple(value, source.type) for value, source in pairs]


def read(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
    collection, key = simple_inputs(lowering, node)
    slowly = py.call(lowering.imports.member(node.member.key), collection, key)
    return ast.IfExp(_exists(lowering, node, collection, key), py.item(collection, key), slowly)


def test_key(lowering: Lowering, node: typed.LibraryCall) -> ast.expr:
    collection, key = simple_inputs(lowering, node)
    slowly = py.call(lowering.imports.member(node.member.key), collection, key)
    return ast.IfExp(py.is_null(key), slowly, py.compare(key, ast.In, collection))


def write(lowering: Lowering, node: typed.LibraryCall, collection: ast.expr, key: ast.expr, value: ast.expr) -> None:
    """All three must be simple."""
    is_sequence = node.member.owner.name in _SEQUENCES
    quickly = py.assign(py.item(collection, key), value)
    slowly = py.call(lowering.imports.member(node.member.setter_key), collection, key, value)
    if is_sequence and bounds_of(lowering, key, node.arguments[0].type)[0] >= 0:
        lowering.add(ast.Try([quickly], [ast.ExceptHandler(py.load("IndexError"), None, [ast.Expr(slowly)])], [], []))
        return
    fits = _exists(lowering, node, collection, key) if is_sequence else py.is_not_null(key)
    lowering.add(ast.If(fits, [quickly], [ast.Expr(slowly)]))
