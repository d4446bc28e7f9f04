"""A plan's expressions to SQL."""

from msgspec.structs import replace

from osyflow.library.errors import NotSupportedException
from osyflow.model import plan
from osyflow.query import arithmetic, functions, scalars
from osyflow.query.operators import Operators
from osyflow.query.rows import Rows
from osyflow.query.scopes import Frame, Scope, World
from osyflow.query.shapes import Composite, Group, Passed, Row, Shape, scalar, terms_in, transplant
from osyflow.query.statements import USER, Draft
from osyflow.query.terms import (
    FALSE,
    TRUE,
    UNKNOWN,
    Term,
    conjoin,
    disjoin,
    firm,
    is_null,
    loosen,
    negate,
    truth,
)


class Translator:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.entities = draft.catalog.schema.entities
        self.rows = Rows(draft, self._judge)
        self.operators = Operators(self)

    def shape(self, node: plan.Expression, scope: Scope) -> Shape:
        match node:
            case plan.Variable():
                return scope.variables[node.number]
            case plan.Member():
                return self._member(self.shape(node.target, scope), node.name, scope)
            case plan.Argument():
                return self._argument(node, scope.frame)
            case plan.Constant():
                return self._typed(self.draft.null(node.kind)) if node.value is None else truth(node.value)
            case plan.Operation():
                return self._operation(node, scope)
            case plan.Apply():
                return self.operators.result(node, scope)
            case plan.User():
                return self._user()
            case plan.Authenticated():
                return truth(self.draft.caller == USER)
            case plan.Call():
                operands = [self.term(each, scope) for each in node.operands]
                return scalars.call_member(self.draft, node.member, operands, node.kind)
            case plan.Narrow():
                row = self.shape(node.target, scope)
                return self.rows.narrow(row, self.entities[node.entity]) if isinstance(row, Row) else row
            case plan.Construct():
                values = tuple(self.shape(each, scope) for each in node.values)
                return Composite(node.names, values, scope.frame.position(node.builder), node.anonymous)
            case plan.Trusted():
                return self.rows.in_both_worlds(
                    None, lambda _, world: self.term(node.condition, replace(scope, trusted=True, world=world))
                )
            case plan.Filtered():
                outside = replace(scope, trusted=False, world=World())
                value = self.shape(node.value, outside)
                return self.settle(value, outside) if isinstance(value, Row) and value.doubt else value
        raise NotSupportedException("The database cannot give a query as a value. Count it or aggregate it.")

    def term(self, node: plan.Expression, scope: Scope) -> Term:
        return scalar(self.shape(node, scope))

    def settle(self, shape: Shape, scope: Scope) -> Shape:
        """The shape with each row as just its id, so that `terms_in` it are its whole value."""
        if isinstance(shape, Composite):
            return replace(shape, values=tuple(self.settle(value, scope) for value in shape.values))
        return self.rows.detach(shape, scope) if isinstance(shape, Row) else shape

    def equal(self, left: Shape, right: Shape, scope: Scope, *, as_keys: bool = False) -> Term:
        """`==`, or if `as_keys`, the equality of `Contains` and `GroupBy`."""
        if isinstance(left, Row) and isinstance(right, Row):
            exact = left.key.nullable and right.key.nullable
            left, right = (self.rows.identity(row, scope, exact=exact) for row in (left, right))
        pairs = zip(terms_in(self.settle(left, scope)), terms_in(self.settle(right, scope)), strict=False)
        if scope.trusted:
            return conjoin(scalars.compare(self.draft, "=", one, other) for one, other in pairs)
        return conjoin(scalars.equal(self.draft, one, other, as_keys=as_keys) for one, other in pairs)

    def _judge(self, rule: plan.Rule, row: Row | None, world: World) -> Term:
        frame = Frame(rule)
        return self.term(frame.root, Scope(frame, {} if row is None else {0: row}, trusted=True, world=world))

    def _typed(self, term: Term) -> Term | Row:
        return Row(self.entities[term.kind.of], term) if term.kind.name == "row" else term

    def _user(self) -> Shape:
        principal = self.draft.catalog.schema.principal
        if principal is None:
            return self.draft.null(plan.Kind("object"))
        kind = plan.Kind("row", principal.name)
        if self.draft.caller != USER:
            return Row(principal, self.draft.null(kind))
        return Row(principal, self.draft.parameter(None, kind, nullable=False, convert=str))

    def _argument(self, node: plan.Argument, frame: Frame) -> Shape:
        mark = frame.mark(node.index)
        if mark is None:
            return self._typed(self.draft.null(node.kind))
        if isinstance(mark, bool):
            return truth(mark)
        if node.kind.name == "object":
            return Passed(frame.position(node.index))
        return self._typed(self.draft.parameter(frame.origin(node.index), node.kind, nullable=frame.rule is not None))

    def _member(self, target: Shape, name: str, scope: Scope) -> Shape:
        if isinstance(target, Row):
            return self.rows.member(target, name, scope)
        if isinstance(target, Group):
            return target.key
        if isinstance(target, Composite) and name in target.names:
            return target.values[target.names.index(name)]
        if isinstance(target, Term) and target.is_null:
            return target
        raise NotSupportedException(f"The database cannot read '{name}', because no initialiser in the query sets it.")

    def _condition(self, node: plan.Expression, scope: Scope) -> Term:
        condition = self.term(node, scope)
        return condition if scope.trusted else loosen(condition)

    def _operation(self, node: plan.Operation, scope: Scope) -> Shape:
        operator, operands = node.operator, node.operands
        if operator in ("&&", "||"):
            conditions = (self._condition(each, scope) for each in operands)
            return conjoin(conditions) if operator == "&&" else disjoin(conditions)
        if operator in ("==", "!="):
            same = self.equal(self.shape(operands[0], scope), self.shape(operands[1], scope), scope)
            return same if operator == "==" else negate(same)
        if operator == "is null":
            return self.is_null(self.shape(operands[0], scope), scope)
        if operator == "?:":
            condition = self._condition(operands[0], scope)
            if condition is TRUE or condition is FALSE:
                return self.shape(operands[1 if condition is TRUE else 2], scope)
            if node.kind.name == "object":
                return self._object_or_null(condition, operands[1], operands[2], scope)
            branches = [self._value(each, scope) for each in operands[1:]]
            return self._typed(scalars.choose(self.draft, condition, branches[0], branches[1], node.kind))
        terms = [self._value(each, scope) for each in operands]
        if operator in ("<", "<=", ">", ">="):
            ordered = scalars.compare(self.draft, operator, terms[0], terms[1])
            return ordered if scope.trusted else loosen(ordered)
        return self._typed(self._calculate(operator, terms, node.kind))

    def _object_or_null(self, condition: Term, first: plan.Expression, second: plan.Expression, scope: Scope) -> Shape:
        made, wanted = (first, condition) if isinstance(first, plan.Construct) else (second, negate(condition))
        shape = self.settle(self.shape(made, scope), scope)
        assert isinstance(shape, Composite)
        return transplant(replace(shape, present=TRUE), lambda term: scalars.only_if(self.draft, wanted, term))

    def _calculate(self, operator: str, terms: list[Term], kind: plan.Kind) -> Term:
        draft = self.draft
        match operator, terms:
            case "concat", _:
                return scalars.concatenate(draft, terms)
            case "unmatched", []:
                return functions.throw(draft, functions.UNMATCHED, kind)
            case "??", [left, right]:
                return scalars.coalesce(draft, left, right, kind)
            case "&", [left, right] if kind.name == "bool":
                return conjoin((firm(left), firm(right)))
            case "|", [left, right] if kind.name == "bool":
                return disjoin((firm(left), firm(right)))
            case "^", [left, right] if kind.name == "bool":
                return negate(scalars.compare(draft, "=", left, right))
            case _, [left, right]:
                return arithmetic.calculate(draft, operator, left, right, kind)
            case _, [operand] if operand.is_null:
                return UNKNOWN if operator == "!" else draft.null(kind)
            case "!", [operand]:
                return negate(operand)
            case "~", [operand]:
                return Term(f"(~ {operand.text})", kind, operand.nullable)
            case "negate", [operand]:
                return arithmetic.minus(draft, operand, kind)
            case "convert", [operand]:
                return scalars.convert(draft, operand, kind)
            case "text", [operand]:
                return scalars.to_text(draft, operand)
            case "label", [operand]:
                return scalars.to_label(draft, operand)
        raise AssertionError(operator)

    def _value(self, node: plan.Expression, scope: Scope) -> Term:
        """A scalar, or a row's id."""
        shape = self.shape(node, scope)
        return self.rows.identity(shape, scope) if isinstance(shape, Row) else scalar(shape)

    def is_null(self, shape: Shape, scope: Scope) -> Term:
        if isinstance(shape, Row):
            return is_null(self.rows.identity(shape, scope))
        if isinstance(shape, Composite) and shape.present is not None:
            return is_null(shape.present)
        return is_null(shape) if isinstance(shape, Term) else FALSE
