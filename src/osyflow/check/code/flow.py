"""Follows control through a typed body: missing returns, switch sections that fall through, and unassigned variables.

A state is the set of locals that may have no value yet, as the bits of an integer, or None where nothing can reach.
Paths join by union. Most code has no such local, and then its expressions need not be visited at all.
"""

from collections.abc import Iterable

from osyflow.check import typed
from osyflow.check.code.context import Context
from osyflow.check.types import BOOL, ERROR, VOID, Type
from osyflow.diagnostics import Span

State = int | None


def _join(*states: State) -> State:
    joined = None
    for state in states:
        if state is not None:
            joined = state | (joined or 0)
    return joined


def _is_always(condition: typed.Expression | None, truth: bool) -> bool:
    """A mistaken condition counts as always true, which leads to the fewest further complaints."""
    while isinstance(condition, typed.Sequence):
        condition = condition.result
    if condition is None or isinstance(condition, typed.Invalid):
        return truth
    return isinstance(condition, typed.Constant) and condition.value is truth


class Flow:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._tracks_all = bool(context.functions)
        """A local function can be called before the declarations of the variables that it reads."""
        self._bits: dict[typed.Local, int] = {}
        self._reported: set[object] = set()
        self._breaks: list[State] = []
        self._continues: list[State] = []
        self._returns: list[tuple[Span, State]] = []

    def check(self, body: typed.Block, parameters: Iterable[typed.Local], result: Type, title: str, span: Span) -> None:
        """Check one function, taking the locals around it as assigned."""
        outs = [parameter for parameter in parameters if parameter.mode == "out"]
        self._returns = []
        end = self._statement(body, sum(map(self._bit, outs)))
        if end is not None and result not in (VOID, ERROR):
            message = f"{title} can reach its end without returning a value"
            self._error("missing-return", span, message, f"Return a value of type '{result}', or throw, on every path.")
        for where, state in [*self._returns, (span, end)]:
            for local in outs:
                if state is not None and state & self._bit(local):
                    message = f"the 'out' parameter '{local.name}' may not have been assigned when {title} returns"
                    self._error("unassigned-variable", where, message, "Assign it on every path.", local)

    def _error(self, code: str, span: Span, message: str, hint: str, about: object = None) -> None:
        if (about or span) not in self._reported:
            self._reported.add(about or span)
            self._context.error(code, span, message, hint)

    def _bit(self, local: typed.Local) -> int:
        return self._bits.setdefault(local, 1 << len(self._bits))

    def _begin(self, declared: Iterable[typed.Local], state: int) -> int:
        for local in declared:
            if self._tracks_all or local in self._context.unassigned:
                state |= self._bit(local)
        return state

    def _statement(self, node: typed.Statement, state: State) -> State:
        if state is None:
            return None
        if isinstance(node, typed.Evaluate):
            return self._value(node.expression, state)
        if isinstance(node, typed.Block):
            inner: State = self._begin(node.locals, state)
            for statement in node.statements:
                inner = self._statement(statement, inner)
            return inner and inner & state
        if isinstance(node, typed.If):
            return self._branches(node.branches, node.otherwise, state, None)
        if isinstance(node, typed.Loop | typed.ForEach | typed.Switch):
            return self._breakable(node, state)
        if isinstance(node, typed.Try):
            return self._try(node, state)
        if isinstance(node, typed.SagaScope):
            return self._statement(node.body, state)
        if isinstance(node, typed.RunAs):
            return self._statement(node.body, self._value(node.caller, state))
        if isinstance(node, typed.DeclareFunction):
            return state
        if isinstance(node, typed.Return):
            self._returns.append((node.span, self._value(node.value, state)))
        elif isinstance(node, typed.Throw):
            self._value(node.exception, state)
        elif isinstance(node, typed.Break | typed.Continue):
            (self._breaks if isinstance(node, typed.Break) else self._continues).append(state)
        return None

    def _split(self, condition: typed.Expression | None, state: State) -> tuple[State, State]:
        """The states in which the condition is true and false. A constant rules one of them out."""
        if state is None:
            return None, None
        true, false = self._test(condition, state) if state and condition is not None else (state, state)
        return None if _is_always(condition, False) else true, None if _is_always(condition, True) else false

    def _branches(
        self, branches: Iterable[typed.Branch], otherwise: typed.Block | None, state: State, switch: typed.Switch | None
    ) -> State:
        ends: list[tuple[typed.Block, State]] = []
        for branch in branches:
            true, state = self._split(branch.condition, state)
            ends.append((branch.body, self._statement(branch.body, true)))
        if otherwise is not None:
            ends.append((otherwise, self._statement(otherwise, state)))
        for body, end in ends if switch is not None else ():
            if end is not None:
                message = "this section of the switch can run on past its end"
                self._error("switch-fall-through", body.span, message, "End it with 'break', 'return' or 'throw'.")
        return _join(*(end for _, end in ends), state if otherwise is None else None)

    def _breakable(self, node: typed.Loop | typed.ForEach | typed.Switch, state: int) -> State:
        breaks, continues = self._breaks, self._continues
        self._breaks = []
        is_switch = isinstance(node, typed.Switch) or (isinstance(node, typed.Loop) and node.is_switch)
        self._continues = continues if is_switch else []
        end: State
        if isinstance(node, typed.Switch):
            end = self._branches(node.sections, node.otherwise, state, node)
        elif isinstance(node, typed.ForEach):
            end = self._value(node.collection, state)
            self._statement(node.body, end)
        elif node.is_switch:
            end = self._statement(node.body, state)
        else:
            start, end = self._split(node.condition, state) if node.tests_first else (state, None)
            again = _join(self._statement(node.body, start), *self._continues)
            for step in node.steps:
                again = again and self._value(step, again)
            if not node.tests_first:
                end = self._split(node.condition, again)[1]
        end = _join(end, *self._breaks)
        self._breaks, self._continues = breaks, continues
        return end

    def _try(self, node: typed.Try, state: int) -> State:
        counts = len(self._breaks), len(self._continues), len(self._returns)
        end = self._statement(node.body, state)
        for catch in node.catches:
            caught = self._split(catch.filter, self._begin(catch.locals, state))[0]
            end = _join(end, self._statement(catch.body, caught))
        if node.finally_body is None:
            return end
        last = self._statement(node.finally_body, state)

        def through(leaving: State) -> State:
            return None if leaving is None or last is None else leaving & last

        self._breaks[counts[0] :] = map(through, self._breaks[counts[0] :])
        self._continues[counts[1] :] = map(through, self._continues[counts[1] :])
        self._returns[counts[2] :] = [(span, through(each)) for span, each in self._returns[counts[2] :]]
        return through(end)

    def _test(self, node: typed.Expression, state: int) -> tuple[int, int]:
        """The states after an expression when it is true and when it is false."""
        if isinstance(node, typed.Constant) and node.type == BOOL:
            return (state, 0) if node.value else (0, state)
        if isinstance(node, typed.Unary) and node.operator == "!":
            true, false = self._test(node.operand, state)
            return false, true
        if isinstance(node, typed.Logical):
            stops = 0
            for operand in node.operands:
                true, false = self._test(operand, state)
                state, stop = (true, false) if node.operator == "&&" else (false, true)
                stops |= stop
            return (state, stops) if node.operator == "&&" else (stops, state)
        if isinstance(node, typed.Sequence):
            for effect in node.effects:
                state = self._value(effect, state)
            return self._test(node.result, state)
        if isinstance(node, typed.Conditional):
            true, false = self._test(node.condition, state)
            one, other = self._test(node.when_true, true), self._test(node.when_false, false)
            return one[0] | other[0], one[1] | other[1]
        if isinstance(node, typed.ConditionalAccess):
            state = self._value(node.target, state)
            return self._test(node.access, state)[0], state
        if isinstance(node, typed.Coalesce):
            true, false = self._test(node.left, state)
            true_instead, false_instead = self._test(node.right, true | false)
            return true | true_instead, false | false_instead
        if isinstance(node, typed.Binary) and node.operator == "==" and _is_always(node.right, True):
            return self._test(node.left, state)
        state = self._plain(node, state)
        return state, state

    def _value(self, node: typed.Expression | None, state: int) -> int:
        if not state or node is None:
            return state
        true, false = self._test(node, state)
        return true | false

    def _plain(self, node: typed.Node, state: int) -> int:
        if isinstance(node, typed.Variable):
            self._read(node.local, node.span, state)
            return state
        if isinstance(node, typed.Invalid):
            return 0
        if isinstance(node, typed.Assign) and isinstance(node.target, typed.Variable):
            return self._value(node.value, state) & ~self._bits.get(node.target.local, 0)
        if isinstance(node, typed.Perform):
            return self._statement(node.block, state) or 0
        if isinstance(node, typed.Lambda):
            returns, self._returns = self._returns, []
            if node.closure.body is not None:
                self._statement(node.closure.body, state)
            self._returns = returns
            return state
        assigned = 0
        for child in typed.children(node):
            if isinstance(child, typed.Reference) and child.mode == "out" and isinstance(child.target, typed.Variable):
                assigned |= self._bits.get(child.target.local, 0)
            else:
                state = self._value(child, state) if isinstance(child, typed.Expression) else self._plain(child, state)
        for local in node.closure.captures if isinstance(node, typed.LocalCall) else ():
            if local.reassigned:
                assigned |= self._bits.get(local, 0)
            else:
                self._read(local, node.span, state)
        return 0 if isinstance(node, typed.Raise) else state & ~assigned

    def _read(self, local: typed.Local, span: Span, state: int) -> None:
        if state & self._bits.get(local, 0):
            message = f"'{local.name}' may not have been assigned here"
            self._error("unassigned-variable", span, message, "Give it a value on every path that leads here.", local)
