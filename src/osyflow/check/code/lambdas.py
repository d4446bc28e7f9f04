"""Lambdas, and what a function's `return`s give.

A lambda's body is checked once, as soon as its parameters have types. Its results stay unconverted until the overload
is chosen, so nested lambdas cost no more than flat ones. It is tried first only if overloads differ in those types.
"""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy

from msgspec.structs import force_setattr

from osyflow.check import typed
from osyflow.check.code import relations
from osyflow.check.code.context import Context, Frame, Operand, Pending, Scope, discard, invalid
from osyflow.check.code.conversions import convert, fits
from osyflow.check.code.signatures import is_open
from osyflow.check.code.written_types import value_type
from osyflow.check.types import ERROR, NULL, OBJECT, VOID, Type, delegate_of, delegate_signature, has_error
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_STATEMENT_FORMS = (
    tree.Call | tree.Assignment | tree.Increment | tree.Await | tree.New | tree.ThrowExpression | tree.ErrorExpression
)


def can_stand_alone(node: tree.Expression) -> bool:
    return isinstance(node, _STATEMENT_FORMS)


def evaluate(context: Context, operand: Operand, stands_alone: bool) -> typed.Statement:
    """An expression as a statement."""
    if isinstance(operand, Pending):
        value = operand.to(VOID) if operand.fits(VOID, False) else operand.natural()
    else:
        value = operand
    if isinstance(value, typed.Raise):
        return typed.Throw(value.span, value.exception)
    if not stands_alone and value.type != ERROR:
        message = "only a call, an assignment, '++', '--', 'await' or 'new' can be a statement"
        context.error("not-a-statement", value.span, message, "Use its value, or remove it.")
    return typed.Evaluate(value.span, value)


def give(context: Context, operand: Operand, result: Type, stands_alone: bool) -> typed.Statement:
    """The body `=> operand` of a function that returns `result`."""
    if result == VOID or (result == ERROR and not isinstance(operand, Pending)):
        return evaluate(context, operand, stands_alone or result == ERROR)
    return typed.Return(operand.span, convert(context, operand, result))


def inferred_type(operands: Sequence[Operand]) -> Type | None:
    """The best type for all of these values, where those without a type of their own go along with the others."""
    types = [operand.type for operand in operands if not isinstance(operand, Pending)]
    if all(each == NULL for each in types):
        naturals = (operand.natural_type() for operand in operands if isinstance(operand, Pending))
        types += [each for each in naturals if each is not None]
    found = relations.common_type(types)
    return found if found is not None and all(fits(operand, found) for operand in operands) else None


def check_return(context: Context, node: typed.Return, operand: Operand | None, result: Type) -> None:
    """Convert what a `return` gives, and put it in the node, which was made before `result` was known."""
    if operand is None:
        if result not in (VOID, ERROR):
            message = f"this 'return' needs a value of type '{result}'"
            context.error("return-value", node.span, message, "Write the value after 'return'.")
    elif result == VOID:
        discard(operand)
        context.error("return-value", operand.span, "nothing can be returned here", "Write 'return;' alone.")
    else:
        force_setattr(node, "value", convert(context, operand, result))


class PendingFunction(Pending):
    """A lambda, or a function that is used as a value."""

    def __init__(self, context: Context, span: Span) -> None:
        self.context = context
        self.span = span
        self.outer = context.scope
        self.written: tuple[Type, ...] | None = None
        """The types of its parameters, if it states them itself."""
        self.parameter_types: tuple[Type, ...] | None = None
        """Set once its body has been checked."""
        self._begin()

    def _begin(self) -> None:
        self._closure = typed.Closure(None, self.span, (), ERROR)
        self._scope = Scope(self.outer, Frame(None, self._closure))
        self._body: typed.Block | Operand = invalid(self.span)

    @abstractmethod
    def takes(self, count: int) -> bool: ...

    @abstractmethod
    def _check_body(self, types: tuple[Type, ...]) -> tuple[tuple[typed.Local, ...], typed.Block | Operand]: ...

    @abstractmethod
    def _stands_alone(self) -> bool: ...

    def check(self, types: tuple[Type, ...]) -> None:
        if self.parameter_types is None:
            self.parameter_types = types if self.written is None else self.written
            context = self.context
            context.closures.append(self._closure)
            around, context.scope = context.scope, self._scope
            self._closure.parameters, self._body = self._check_body(self.parameter_types)
            context.scope = around

    def would_suit(self, parameters: tuple[Type, ...], result: Type) -> bool:
        """Try its body with these types, on a copy. This reports nothing."""
        context, span = self.context, self.span
        diagnostics = context.program.diagnostics
        said, made, labels = len(diagnostics), len(context.closures), context.labels.copy()
        trial = copy(self)
        trial._begin()
        context.trials += 1
        trial.check(parameters)
        context.trials -= 1
        gives_result = is_open(result) or trial.fits(delegate_of(parameters, result), True)
        # A constant elsewhere may have been checked meanwhile, which happens only once.
        elsewhere = [
            each
            for each in diagnostics[said:]
            if (at := each.primary.span).source is not span.source or not span.start <= at.start <= span.end
        ]
        suits = gives_result and len(diagnostics) == said + len(elsewhere)
        diagnostics[said:], context.closures[made:], context.labels = elsewhere, [], labels
        return suits

    def results(self) -> list[Operand]:
        """The values that it returns."""
        if isinstance(self._body, typed.Block):
            return [operand for _, operand in self._scope.frame.returns if operand is not None]
        return [self._body]

    def result_type(self) -> Type | None:
        results = self.results()
        return inferred_type(results) if results else VOID

    def fits(self, target: Type, loose: bool) -> bool:
        signature = delegate_signature(target)
        if signature is None:
            return target == ERROR or (target == OBJECT and self.written is not None)
        parameters, result = signature
        if self.parameter_types is None:
            return self.takes(len(parameters)) and self.written in (None, parameters)
        if self.parameter_types != parameters:
            return False
        if result == VOID:
            return not self.results() if isinstance(self._body, typed.Block) else self._stands_alone()
        return all(operand is not None for _, operand in self._scope.frame.returns) and all(
            fits(operand, result, loose) for operand in self.results()
        )

    def natural_type(self) -> Type | None:
        if self.written is None:
            return None
        self.check(self.written)
        result = self.result_type()
        return None if result is None else delegate_of(self.written, result)

    def natural(self) -> typed.Expression:
        found = self.natural_type()
        if found is not None:
            return self.to(found)
        self.discard()
        message = f"the type of {self.description} cannot be inferred here"
        return self.context.error("cannot-infer", self.span, message, "Put it in a variable of a 'Func' type first.")

    def to(self, target: Type) -> typed.Expression:
        signature = delegate_signature(target)
        if signature is None and target == OBJECT:
            return self.natural()
        if signature is not None and self.takes(len(signature[0])):
            self.check(signature[0])
            if self.parameter_types == signature[0]:
                return self._finish(signature[1], target)
        self.check(())
        self._finish(ERROR, ERROR)
        if has_error(target) or any(map(has_error, self.written or ())):
            return invalid(self.span)
        hint = f"Give a value of type '{target}' here."
        if signature is not None:
            hint = f"It must take ({', '.join(map(str, signature[0]))})."
        return self.context.error(
            "type-mismatch", self.span, f"expected '{target}', but this is {self.description}", hint
        )

    def _finish(self, result: Type, target: Type) -> typed.Expression:
        context, scope, body = self.context, self._scope, self._body
        around, context.scope = context.scope, scope
        if isinstance(body, typed.Block):
            for node, operand in scope.frame.returns:
                check_return(context, node, operand, result)
        else:
            body = typed.Block(body.span, (give(context, body, result, self._stands_alone()),), tuple(scope.locals))
        context.scope = around
        closure = self._closure
        closure.returns, closure.body, closure.locals = result, body, tuple(scope.frame.locals)
        return typed.Lambda(self.span, target, closure)


class PendingLambda(PendingFunction):
    def __init__(self, context: Context, node: tree.Lambda) -> None:
        super().__init__(context, node.span)
        self._node = node
        count = len(node.parameters)
        self.description = f"a lambda of {count or 'no'} parameter{'s' * (count != 1)}"
        written = [value_type(context, each.type) for each in node.parameters if each.type is not None]
        if len(written) == count:
            self.written = tuple(written)
        if node.is_async:
            context.unsupported(node.span, "an 'async' lambda", "Declare an 'async' function, and call that.")
        for parameter in node.parameters:
            if parameter.mode != "value" or parameter.default is not None or parameter.is_receiver:
                what = "a lambda's parameter with a default, 'out', 'ref', 'params' or 'this'"
                context.unsupported(parameter.span, what, "Declare a function instead.")

    def takes(self, count: int) -> bool:
        return count == len(self._node.parameters)

    def _stands_alone(self) -> bool:
        return isinstance(self._node.body, tree.Block) or can_stand_alone(self._node.body)

    def _check_body(self, types: tuple[Type, ...]) -> tuple[tuple[typed.Local, ...], typed.Block | Operand]:
        context, node = self.context, self._node
        parameters = []
        for index, parameter in enumerate(node.parameters):
            name = parameter.name
            local = typed.Local(name.text, types[index] if index < len(types) else ERROR, name.span, "parameter")
            parameters.append(local)
            if name.text != "_" or "_" not in context.scope.names:
                context.name(name, local)
        if not isinstance(node.body, tree.Block):
            return tuple(parameters), context.operand(node.body)
        checked: list[typed.Statement] = []
        context.statement(node.body, checked)
        assert isinstance(checked[0], typed.Block)
        return tuple(parameters), checked[0]
