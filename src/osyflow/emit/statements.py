"""Statements to steps."""

import ast

from osyflow.check import typed, types
from osyflow.emit import flow, runtime, values
from osyflow.emit import python as py
from osyflow.emit.choices import outcome
from osyflow.emit.counting import CountedLoop, counted_loop
from osyflow.emit.lowering import Lowering, Rules
from osyflow.emit.operators import bounds_of, materialize
from osyflow.emit.ranges import LIMITS


def _at_depth(name: str, depth: int) -> str:
    """A saved name that does not depend on whether the like of it, further out, is saved too."""
    return f"{name} {depth + 1}" if depth else name


class Statements:
    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._breaks: list[flow.Target] = []
        self._continues: list[flow.Target] = []
        self._caught: list[str] = []
        self._cleaning = 0

    def block(self, block: typed.Block) -> None:
        lowering = self._lowering
        lowering.begin(block.locals)
        # A range is not a value that a frame can hold.
        counted = None if lowering.resumable else counted_loop(block, lowering.module, lowering.facts)
        spare = len(lowering.spare)
        with lowering.assuming():
            for statement in block.statements if counted is None else block.statements[:-1]:
                self._statement(statement)
                match statement:
                    case typed.Evaluate(expression=typed.Assign(target=typed.Variable(local=local))):
                        lowering.offer(local)
                    case typed.If(branches=(typed.Branch(body=typed.Block(statements=(*_, last))) as first, *_)):
                        if isinstance(last, typed.Return | typed.Throw | typed.Break | typed.Continue):
                            lowering.assume(first.condition, False)
            del lowering.spare[spare:]
            if counted is not None:
                self._counted(counted)

    def _apart(self, block: typed.Block | None) -> list[flow.Step]:
        with self._lowering.apart() as steps:
            if block is not None:
                self.block(block)
        return steps

    def _statement(self, node: typed.Statement) -> None:
        lowering = self._lowering
        outer, line = lowering.line, node.span.line
        lowering.line = line
        around, lowering.statement = lowering.statement, node
        match node:
            case typed.Evaluate():
                lowering.effect(node.expression)
            case typed.Block():
                self.block(node)
            case typed.If():
                lowering.add(self._choice(node.branches, node.otherwise))
            case typed.Return():
                lowering.add(
                    flow.Leave("return", py.null() if node.value is None else lowering.value(node.value), line)
                )
            case typed.Goto():
                lowering.add(flow.Leave("goto", py.tuple_of(map(py.constant, (node.state, node.fresh))), line))
            case typed.Loop():
                self._loop(node)
            case typed.ForEach():
                self._for_each(node)
            case typed.Switch():
                self._switch(node)
            case typed.Break() | typed.Continue():
                target = (self._breaks if isinstance(node, typed.Break) else self._continues)[-1]
                target.used = True
                lowering.add(flow.Jump(target))
            case typed.Throw(exception=None):
                lowering.add(ast.Raise(py.load(self._caught[-1])))
            case typed.Throw(exception=typed.Expression() as exception):
                values.throw(lowering, exception)
            case typed.Try():
                self._try(node)
            case typed.SagaScope():
                self._saga(node)
            case typed.RunAs():
                self._run_as(node)
            case _:
                assert isinstance(node, typed.DeclareFunction), node
        lowering.line, lowering.statement = outer, around

    def _choice(self, branches: tuple[typed.Branch, ...], otherwise: typed.Block | None) -> flow.Choice:
        lowering, arms = self._lowering, []
        with lowering.assuming():
            for branch in branches:
                prelude, test = outcome(lowering, branch.condition)
                lowering.conditions.append(branch.condition)
                with lowering.assuming(branch.condition):
                    arms.append(flow.Arm(prelude, test, self._apart(branch.body)))
                lowering.conditions.pop()
                lowering.assume(branch.condition, False)
            return flow.Choice(arms, self._apart(otherwise))

    def _switch(self, node: typed.Switch) -> None:
        def without_last_break(block: typed.Block) -> typed.Block:
            """It would only jump to where the section ends anyway."""
            match block.statements:
                case (*before, typed.Break()):
                    return typed.Block(block.span, tuple(before), block.locals)
                case (*before, typed.Block() as last):
                    return typed.Block(block.span, (*before, without_last_break(last)), block.locals)
            return block

        end = flow.Target("break")
        self._breaks.append(end)
        sections = tuple(
            typed.Branch(each.span, each.condition, without_last_break(each.body)) for each in node.sections
        )
        choice = self._choice(sections, node.otherwise and without_last_break(node.otherwise))
        self._breaks.pop()
        self._lowering.add(flow.Block(end, [choice]))

    # Loops.

    def _loop_body(self, body: typed.Block, end: flow.Target, again: flow.Target) -> list[flow.Step]:
        self._breaks.append(end)
        self._continues.append(again)
        steps = [runtime.heed_alarm(self._lowering.imports, self._lowering.line), *self._apart(body)]
        self._breaks.pop()
        self._continues.pop()
        return steps

    def _loop(self, node: typed.Loop) -> None:
        lowering = self._lowering
        end, again = flow.Target("break"), flow.Target("continue")
        prelude: list[flow.Step] = []
        test = py.constant(True)
        if node.tests_first and node.condition is not None:
            prelude, test = outcome(lowering, node.condition)
        body = self._loop_body(node.body, end, again)
        with lowering.apart() as tail:
            for step in node.steps:
                lowering.effect(step)
            if not node.tests_first and node.condition is not None:
                lowering.add(flow.only_if(py.negate(lowering.value(node.condition)), [flow.Jump(end)]))
        lowering.add(flow.Loop("loop", prelude, test, body, tail, end, again))

    def _each(self, local: typed.Local, items: ast.expr, body: typed.Block, end: flow.Target, own: bool = True) -> None:
        """Unless `own`, `end` is the end of a block around the loop."""
        lowering = self._lowering
        name, again = f"foreach {local.span.text}", flow.Target("continue")
        snapshot = lowering.hidden(f"({name}: items)", types.array_of(local.type))
        position = lowering.hidden(f"({name}: position)", types.INT)
        variable, steps = lowering.name(local), self._loop_body(body, end, again)
        own_end = end if own else flow.Target("break")
        lowering.add(flow.Each(name, variable, py.at(items, lowering.line), steps, own_end, again, snapshot, position))

    def _for_each(self, node: typed.ForEach) -> None:
        items = self._lowering.value(node.collection)
        if not types.is_named(node.collection.type, "List", "Array"):
            items = materialize(self._lowering, items, node.collection.type)
        self._each(node.item, py.call(py.load("tuple"), items), node.body, flow.Target("break"))

    def _counted(self, counted: CountedLoop) -> None:
        lowering, counter = self._lowering, counted.counter
        lowering.line = counted.loop.span.line
        limit = lowering.hold(lowering.value(counted.limit), counter.type)
        stride, variable = lowering.value(counted.stride), lowering.variable(counter)
        last = bounds_of(lowering, limit, counted.limit.type)[1] - (not counted.inclusive)
        lowering.facts[counter] = counted.least, max(last, counted.least)
        stop = ast.BinOp(limit, ast.Add(), py.constant(1)) if counted.inclusive else limit
        items = py.call(py.load("range"), variable, stop, stride)
        end = flow.Target("break")
        if last + bounds_of(lowering, stride, counted.stride.type)[1] <= LIMITS[counter.type][1]:
            self._each(counter, items, counted.loop.body, end)
            return
        with lowering.apart() as steps:
            self._each(counter, items, counted.loop.body, end, own=False)
            # The step after the last pass may overflow.
            beyond = ast.BinOp(variable, ast.Add(), stride)
            check = lowering.imports.call("library.arithmetic", f"check_{counter.type}", beyond)
            lowering.add(py.when(py.compare(variable, ast.Lt, stop), ast.Expr(check)))
        lowering.add(flow.Block(end, steps))

    # Exceptions.

    def _guard(self, name: str, body: list[flow.Step]) -> flow.Finally:
        """Adds a `Finally` whose clean-up is still to be filled in."""
        lowering = self._lowering
        saved_as = _at_depth(name, self._cleaning)
        error = lowering.hidden(f"({saved_as}: error)", types.EXCEPTION)
        exit = lowering.hidden(f"({saved_as}: exit)", types.STRING)
        result = lowering.hidden(f"({saved_as}: result)", types.OBJECT)
        guard = flow.Finally(name, body, [], error, exit, result, lowering.line)
        lowering.add(guard)
        return guard

    def _try(self, node: typed.Try) -> None:
        lowering = self._lowering
        steps = self._apart(node.body)
        if node.catches:
            error = lowering.hidden(f"({_at_depth('catch', len(self._caught))}: error)", types.EXCEPTION)
            self._caught.append(error)
            arms = [self._catch(catch, py.load(error)) for catch in node.catches]
            self._caught.pop()
            passes = py.at(ast.Raise(py.load(error)), lowering.line)
            steps = [flow.Catch(steps, error, [flow.Choice(arms, [passes])])]
        if node.finally_body is None:
            lowering.steps += steps
        else:
            guard = self._guard("try with finally", steps)
            self._cleaning += 1
            guard.cleanup = self._apart(node.finally_body)
            self._cleaning -= 1

    def _catch(self, catch: typed.Catch, error: ast.expr) -> flow.Arm:
        lowering = self._lowering
        fits = py.constant(True) if catch.type == types.EXCEPTION else lowering.module.types.test(error, catch.type)
        with lowering.apart() as bind:
            lowering.begin(catch.locals)
            if catch.local is not None:
                lowering.add(py.assign(lowering.variable(catch.local), error))
        if catch.filter is None:
            return flow.Arm([], fits, bind + self._apart(catch.body))
        # A filter that throws counts as false.
        passed = lowering.temporary(types.BOOL)
        steps, value = outcome(lowering, catch.filter)
        judge = flow.Catch([*steps, py.assign(passed, value)], lowering.hidden(None, types.EXCEPTION), [])
        prelude: list[flow.Step] = [py.assign(passed, py.constant(False)), flow.only_if(fits, [*bind, judge])]
        return flow.Arm(prelude, passed, self._apart(catch.body))

    def _saga(self, node: typed.SagaScope) -> None:
        lowering = self._lowering
        guard = self._guard(f"using {node.saga.name}", self._apart(node.body))
        if lowering.resumable:
            with lowering.apart() as guard.cleanup:
                unwind = runtime.signal("Unwind", lowering.imports, lowering.variable(node.saga), py.load(guard.error))
                lowering.suspend(f"unwind {node.saga.name}", unwind, types.VOID)

    def _run_as(self, node: typed.RunAs) -> None:
        lowering = self._lowering
        caller = runtime.not_null(lowering.value(node.caller), lowering.imports)
        manager = lowering.hold(runtime.ask(lowering.imports, "runas", caller), "runas")
        lowering.discard(py.method(manager, "__enter__"))
        guard = self._guard("runas", self._apart(node.body))
        with lowering.apart() as guard.cleanup:
            lowering.discard(lowering.imports.call("linker", "leave", manager, py.load(guard.error)))


def _perform(lowering: Lowering, node: typed.Perform) -> ast.expr:
    Statements(lowering).block(node.block)
    return lowering.value(node.result)


RULES: Rules = {typed.Perform: _perform}
