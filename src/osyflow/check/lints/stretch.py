"""What a body does before it first waits, and the ways in which that part can end."""

from typing import Literal

from osyflow.check import typed
from osyflow.check.symbols import Effect

Ending = Literal["next", "break", "continue", "return", "throw", "wait", "goto"]


class Opening:
    """The part of a block that can run before any wait."""

    def __init__(self, block: typed.Block) -> None:
        self.nodes: set[typed.Node] = set()
        self.gotos: list[typed.Goto] = []
        self.endings = self._statement(block)

    @property
    def can_finish(self) -> bool:
        """Whether the body can come to its end with no wait and no `goto`."""
        return not self.endings.isdisjoint(("next", "return"))

    def _expression(self, expression: typed.Expression | None) -> set[Ending]:
        if expression is None:
            return {"next"}
        nodes = list(typed.walk(expression, into_closures=False))
        self.nodes.update(nodes)
        if not any(map(_waits, nodes)):
            return {"next"}
        branches = (typed.Conditional, typed.Logical, typed.Coalesce, typed.ConditionalAccess)
        return {"wait", "next"} if any(isinstance(node, branches) for node in nodes) else {"wait"}

    def _statement(self, statement: typed.Statement | None) -> set[Ending]:

        match statement:
            case typed.Block(statements=statements):
                endings: set[Ending] = {"next"}
                for each in statements:
                    if "next" in endings:
                        endings = endings - {"next"} | self._statement(each)
                return endings
            case typed.Evaluate(expression=expression):
                return self._expression(expression)
            case typed.Goto():
                self.gotos.append(statement)
                return {"goto"}
            case typed.Return(value=value):
                return _then(self._expression(value), "return")
            case typed.Throw(exception=exception):
                return _then(self._expression(exception), "throw")
            case typed.Break():
                return {"break"}
            case typed.Continue():
                return {"continue"}
            case typed.If(branches=branches, otherwise=otherwise):
                return self._choice(branches, otherwise)
            case typed.Switch(sections=sections, otherwise=otherwise):
                return {"next" if each == "break" else each for each in self._choice(sections, otherwise)}
            case typed.Loop(condition=condition, body=body, steps=steps):
                for step in steps:
                    self._expression(step)
                return self._loop(condition, body)
            case typed.ForEach(collection=collection, body=body):
                return self._loop(collection, body)
            case typed.Try():
                return self._try(statement)
            case typed.SagaScope(body=body) | typed.RunAs(body=body):
                return self._statement(body)
        return {"next"}

    def _choice(self, branches: tuple[typed.Branch, ...], otherwise: typed.Block | None) -> set[Ending]:
        endings: set[Ending] = set()
        for branch in branches:
            tested = self._expression(branch.condition)
            endings |= tested - {"next"}
            if "next" not in tested:
                return endings
            endings |= self._statement(branch.body)
        return endings | self._statement(otherwise)

    def _loop(self, header: typed.Expression | None, body: typed.Block) -> set[Ending]:
        endings = self._expression(header)
        return endings | self._statement(body) - {"break", "continue"} if "next" in endings else endings

    def _try(self, statement: typed.Try) -> set[Ending]:
        endings = self._statement(statement.body)
        # Around a certain wait, a handler is there for the outcome of that wait.
        if endings == {"wait"}:
            return endings
        for catch in statement.catches:
            self._expression(catch.filter)
            endings |= self._statement(catch.body)
        cleaned = self._statement(statement.finally_body)
        return endings | cleaned - {"next"} if "next" in cleaned else cleaned


def _then(endings: set[Ending], ending: Ending) -> set[Ending]:
    return {ending if each == "next" else each for each in endings}


def _waits(node: typed.Node) -> bool:
    if isinstance(node, typed.Call):
        return Effect.WAIT in node.function.effects and not node.function.is_async
    return isinstance(node, typed.Await | typed.AwaitRun)
