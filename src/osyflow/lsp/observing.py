"""Checks one body again, and notes what the checker knew at each name. Mistakes in the body do not stop it."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from osyflow.check import symbols, typed
from osyflow.check.code import CodeChecker
from osyflow.check.code.chains import Meaning
from osyflow.check.code.context import Context, LocalFunction
from osyflow.check.types import Type, has_error
from osyflow.diagnostics import Span
from osyflow.syntax import tree

LocalMeaning = typed.Local | typed.Expression | LocalFunction


class _SecondChecker(CodeChecker):
    """What it finds is dropped. So it leaves other code, such as a constant's, to the checker whose findings count."""

    def __init__(self, first: CodeChecker, own: symbols.Code) -> None:
        super().__init__([])
        self._first, self._own = first, own

    def check(self, code: symbols.Code) -> typed.Body:
        return super().check(code) if code is self._own else self._first.check(code)


class Observation:
    """With `at`, it also notes every local that is in scope at that name."""

    def __init__(self, first: CodeChecker, code: symbols.Code, at: tree.Node | None = None) -> None:
        self.owners: dict[tree.Node, Meaning] = {}
        """For each member access, what stands before the dot."""
        self.locals: dict[tree.Node, LocalMeaning] = {}
        """For each name that means a local."""
        self.visible: dict[str, LocalMeaning] = {}
        self.values: dict[Span, list[typed.Expression]] = {}
        """The typed expressions that were made of each stretch of text, outermost first."""
        self.types: dict[tree.Node, Type] = {}
        """Of expressions as written. Unlike `values`, it has those inside a call that failed."""
        self._at = at
        again = replace(code, checked=None)
        checker = _SecondChecker(first, again)
        checker.rules = {kind: self._watching(rule) for kind, rule in checker.rules.items()}
        checker.observe = self._observe
        body = checker.check(again)
        self.context = Context(_SecondChecker(first, again), code)
        """For asking the checker about members and top-level names. It holds no locals."""
        for node in typed.walk(body.block):
            if isinstance(node, typed.Expression):
                self.values.setdefault(node.span, []).append(node)
        inner = [local for closure in body.closures for local in (*closure.parameters, *closure.locals)]
        self.declared = {local.span: local for local in (*body.locals, *inner) if local.role != "temporary"}
        self.functions = {closure.span: closure for closure in body.closures if closure.name is not None}

    def _watching(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        def watched(context: Context, node: tree.Node, *more: object) -> Any:
            if isinstance(node, tree.Name):
                self._observe(context, node, None)
            result = rule(context, node, *more)
            if isinstance(result, typed.Expression):
                self.types[node] = result.type
            return result

        return watched

    def _observe(self, context: Context, node: tree.Expression, owner: Meaning | None) -> None:
        if owner is not None:
            _note(self.owners, node, owner)
        elif isinstance(node, tree.Name) and (local := context.scope.find(node.text)) is not None:
            _note(self.locals, node, local)
        if node is self._at and owner is None:
            for scope in reversed(list(context.scope.outward())):
                for name, meaning in scope.names.items():
                    _note(self.visible, name, meaning)


def _note(notes: dict[Any, Any], key: object, meaning: object) -> None:
    """A lambda is checked for each overload that is tried, and last of all without types if none fits."""
    if key not in notes or not (isinstance(meaning, typed.Local | typed.Expression) and has_error(meaning.type)):
        notes[key] = meaning
