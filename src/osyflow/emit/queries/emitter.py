"""The Python expressions that run queries and describe rules."""

import ast
from collections.abc import Callable, Sequence

from osyflow.check import symbols, typed, types
from osyflow.diagnostics import Diagnostic
from osyflow.emit import python as py
from osyflow.emit.queries import inboxes
from osyflow.emit.queries.host import Host
from osyflow.emit.queries.lowering import BOOL, Lowering
from osyflow.emit.queries.refusals import Untranslatable
from osyflow.model import plan

_QUERY = "osyflow.query"
_PLAN = "osyflow.model.plan"
_SUBJECT = plan.Variable(0)


class QueryEmitter:
    """See the package's docstring. What cannot be translated is reported once, and compiles to null."""

    def __init__(self, model: symbols.Model, report: Callable[[Diagnostic], None]) -> None:
        self._model = model
        self._report = report
        self._reported: set[object] = set()

    def handles(self, expression: typed.Expression) -> bool:
        if isinstance(expression, typed.Convert):
            return expression.kind == "materialize" and types.is_named(expression.operand.type, "Query")
        if isinstance(expression, typed.QueryRoot | typed.ChildRows | typed.QueryOperator | typed.Bulk):
            return True
        return inboxes.recognise(expression) is not None

    def expression(self, expression: typed.Expression, host: Host) -> ast.expr:
        if isinstance(expression, typed.Bulk):
            action = [] if expression.action is None else [expression.action]
            return py.method(host.value(expression.source), expression.operator.lower(), *map(host.value, action))
        if (use := inboxes.recognise(expression)) is not None:
            return inboxes.emit(use, self._inbox(use.entity, host), host)
        if isinstance(expression, typed.ChildRows):
            link = map(py.constant, (expression.collection.child.name, expression.collection.foreign_key.name))
            return py.method(host.runtime(_QUERY, "Query"), "children", host.value(expression.target), *link)
        runs = not types.is_named(expression.type, "Query")
        if isinstance(expression, typed.Convert):
            expression = expression.operand
        elif isinstance(expression, typed.QueryOperator) and expression.operator == "ToList":
            expression = expression.source
        if not isinstance(expression, typed.QueryOperator | typed.QueryRoot):
            return py.method(host.value(expression), "to_list")
        lowering = Lowering(host, trusted=False)
        try:
            text = py.constant(plan.write_plan(lowering.query(expression)))
        except Untranslatable as refusal:
            return self._refuse(refusal, in_rule=False)
        arguments = lowering.arguments
        if runs:
            return py.call(host.runtime(_QUERY, "run"), text, arguments.now())
        return py.call(host.runtime(_QUERY, "Query"), text, py.tuple_of(arguments.immediate), arguments.later())

    def access_rules(self, entity: symbols.Entity, host: Host) -> ast.expr:
        return py.tuple_of(
            py.call(
                host.runtime(_PLAN, "AccessRule"),
                py.constant(rule.effect == "allow"),
                py.constant(tuple(rule.verbs)),
                py.constant(tuple(field.name for field in rule.fields)),
                self._rule([code for code in (rule.when, rule.where) if code is not None], host),
            )
            for rule in entity.rules
        )

    def rule(self, code: symbols.Code, host: Host) -> ast.expr:
        return self._rule([code], host)

    def policy(self, policy: symbols.Policy, host: Host) -> ast.expr:
        lowering = Lowering(host, trusted=True)
        try:
            text = plan.write_plan(lowering.body(policy.code, ()))
        except Untranslatable as refusal:
            return self._refuse(refusal, in_rule=True)
        return py.call(host.runtime(_QUERY, "holds"), py.constant(text), lowering.arguments.now())

    def correlation(self, code: symbols.Code, host: Host) -> ast.expr:
        assert code.checked is not None
        assert code.workflow is not None
        assert code.workflow.entity is not None
        lowering = Lowering(host, trusted=False)
        try:
            condition = lowering.body(code, [(code.checked.item, _SUBJECT)])
        except Untranslatable as refusal:
            return self._refuse(refusal, in_rule=False)
        text = plan.write_plan(plan.Apply(plan.Rows(code.workflow.entity.name), "Where", _SUBJECT.number, condition))
        return py.call(host.runtime(_QUERY, "Query"), py.constant(text), lowering.arguments.now())

    def _rule(self, codes: Sequence[symbols.Code], host: Host) -> ast.expr:
        lowering = Lowering(host, trusted=True)
        conditions = []
        try:
            for code in codes:
                assert code.checked is not None
                conditions.append(lowering.body(code, [(code.checked.this, _SUBJECT), (code.checked.item, _SUBJECT)]))
        except Untranslatable as refusal:
            return self._refuse(refusal, in_rule=True)
        text = plan.write_plan(plan.Operation("&&", tuple(conditions), BOOL))
        return py.call(host.runtime(_PLAN, "Rule"), py.constant(text), lowering.arguments.later())

    def _inbox(self, entity: symbols.Entity, host: Host) -> ast.expr:
        slots = [
            py.tuple_of(
                [
                    py.constant((workflow.entity.name, workflow.name, state.name, slot.name)),
                    self.rule(slot.candidates, host),
                ]
            )
            for workflow in self._model.workflows
            if workflow.entity and (workflow.entity.derives_from(entity) or entity.derives_from(workflow.entity))
            for state in workflow.states.values()
            for slot in state.slots.values()
            if slot.candidates is not None
        ]
        return py.call(host.runtime(_QUERY, "Inbox"), py.constant(entity.name), py.tuple_of(slots))

    def _refuse(self, refusal: Untranslatable, *, in_rule: bool) -> ast.expr:
        if refusal.span not in self._reported:
            self._reported.add(refusal.span)
            self._report(refusal.describe(in_rule=in_rule))
        return py.null()
