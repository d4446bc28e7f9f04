"""Short ways to build Python's `ast`.

A name in an `ast` need not be an identifier. Ours start with `$`, locals with `%`, and the program's functions and
types hold a bracket or a space, so no Osy# name can meet another kind, a keyword or a built-in.
"""

import ast
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_LOAD = ast.Load()
_STORE = ast.Store()
_PLACED = (ast.expr, ast.stmt, ast.keyword, ast.arguments, ast.arg, ast.alias, ast.ExceptHandler, ast.comprehension)


def load(name: str) -> ast.Name:
    return ast.Name(name, _LOAD)


def store(name: str) -> ast.Name:
    return ast.Name(name, _STORE)


def constant(value: Any) -> ast.expr:
    return ast.Constant(value)


def null() -> ast.expr:
    return ast.Constant(None)


def attribute(owner: ast.expr, name: str) -> ast.Attribute:
    return ast.Attribute(owner, name, _LOAD)


def item(owner: ast.expr, key: ast.expr) -> ast.Subscript:
    return ast.Subscript(owner, key, _LOAD)


def call(function: ast.expr, /, *arguments: ast.expr, **keywords: ast.expr) -> ast.Call:
    return ast.Call(function, list(arguments), [ast.keyword(name, value) for name, value in keywords.items()])


def method(owner: ast.expr, name: str, /, *arguments: ast.expr) -> ast.Call:
    return call(attribute(owner, name), *arguments)


def tuple_of(items: Iterable[ast.expr]) -> ast.expr:
    return ast.Tuple(list(items), _LOAD)


def list_of(items: Iterable[ast.expr]) -> ast.expr:
    return ast.List(list(items), _LOAD)


def dict_of(entries: Mapping[str, ast.expr]) -> ast.expr:
    return ast.Dict([constant(key) for key in entries], list(entries.values()))


def compare(left: ast.expr, operator: type[ast.cmpop], right: ast.expr) -> ast.expr:
    return ast.Compare(left, [operator()], [right])


def equals(name: str, value: object) -> ast.expr:
    return compare(load(name), ast.Eq, constant(value))


def is_null(value: ast.expr) -> ast.expr:
    return compare(value, ast.Is, null())


def is_not_null(value: ast.expr) -> ast.expr:
    return compare(value, ast.IsNot, null())


def negate(test: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test)


def all_of(tests: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), list(tests)) if len(tests) > 1 else tests[0] if tests else constant(True)


def any_of(tests: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.Or(), list(tests)) if len(tests) > 1 else tests[0] if tests else constant(False)


def is_true(test: ast.expr) -> bool:
    return isinstance(test, ast.Constant) and test.value is True


def assign(target: str | ast.expr, value: ast.expr) -> ast.stmt:
    """`target` is a name, or a name, attribute or item as it would be read."""
    match target:
        case str(name) | ast.Name(id=name):
            return ast.Assign([store(name)], value)
        case ast.Attribute():
            return ast.Assign([ast.Attribute(target.value, target.attr, _STORE)], value)
        case ast.Subscript():
            return ast.Assign([ast.Subscript(target.value, target.slice, _STORE)], value)
    raise TypeError(f"cannot assign to {ast.dump(target)}")


def when(test: ast.expr, *body: ast.stmt) -> ast.stmt:
    return ast.If(test, list(body), [])


def suite(statements: list[ast.stmt]) -> list[ast.stmt]:
    return statements or [ast.Pass()]


def define(
    name: str, parameters: Sequence[str], body: list[ast.stmt], defaults: Sequence[ast.expr] = ()
) -> ast.FunctionDef:
    arguments = ast.arguments([], [ast.arg(each) for each in parameters], None, [], [], None, list(defaults))
    return ast.FunctionDef(name, arguments, suite(body), [])


def at[Node: ast.AST](node: Node, line: int) -> Node:
    """Put `node` on a line of the Osy# source, unless it already has one."""
    if not hasattr(node, "lineno"):
        vars(node)["lineno"] = line
    return node


def place[Node: ast.AST](root: Node) -> Node:
    """Give each node that has no line the line of the node around it."""
    pending: list[tuple[ast.AST, int]] = [(root, 1)]
    while pending:
        node, line = pending.pop()
        fields = node.__dict__
        line = fields.setdefault("lineno", line)
        if type(node) is not ast.Constant and type(node) is not ast.Name:
            for value in fields.values():
                if type(value) is list:
                    for each in value:
                        if isinstance(each, _PLACED):
                            pending.append((each, line))
                elif isinstance(value, _PLACED):
                    pending.append((value, line))
        fields["col_offset"] = 0
    return root
