"""Arguments, calls of whatever overloads have been found, and functions used as values."""

from collections.abc import Sequence

from osyflow.check import symbols, typed
from osyflow.check.code import members, places
from osyflow.check.code.context import Context, Operand, Pending, after, discard, invalid, read
from osyflow.check.code.lambdas import PendingFunction
from osyflow.check.code.overloads import Argument, Binding, Site, bind
from osyflow.check.code.signatures import Candidate, Formal, is_open
from osyflow.check.code.written_types import value_type
from osyflow.check.types import ERROR, Type, delegate_signature
from osyflow.diagnostics import Span
from osyflow.syntax import tree


class _PendingOut(Pending):
    """`out var name`, `out T name` or `out _`."""

    description = "an 'out' variable"

    def __init__(self, context: Context, span: Span, name: tree.Identifier | None, written: tree.Type | None) -> None:
        self.context = context
        self.span = span
        self._name = name
        self._type = None if written is None else value_type(context, written)

    def natural_type(self) -> Type | None:
        return self._type

    def fits(self, target: Type, loose: bool) -> bool:
        return self._type in (None, target, ERROR)

    def to(self, target: Type) -> typed.Expression:
        type_ = self._type or target
        if self._name is None:
            variable = self.context.temporary(self.span, type_)
        else:
            variable = read(self.context.declare(self._name, type_, assigned=False), self.span)
        return typed.Reference(self.span, type_, variable, "out")

    def natural(self) -> typed.Expression:
        return self.to(ERROR)


def check_arguments(context: Context, nodes: Sequence[tree.Argument]) -> list[Argument]:
    return [_argument(context, node) for node in nodes]


def _argument(context: Context, node: tree.Argument) -> Argument:
    name, value = None if node.name is None else node.name.text, node.value
    if isinstance(value, tree.OutVariable):
        return Argument(_PendingOut(context, value.span, value.name, value.type), name, "out")
    if node.mode == "value":
        operand = context.operand(value)
        return Argument(operand if isinstance(operand, Pending) else context.settle(operand), name)
    place = context.value(value)
    if not places.check_writable(context, place):
        return Argument(invalid(value.span), name, node.mode)
    effects: list[typed.Expression] = []
    reference = typed.Reference(value.span, place.type, places.stabilize(context, place, effects), node.mode)
    return Argument(reference, name, node.mode, effects)


def abandon(context: Context, node: tree.Call) -> typed.Invalid:
    """Check the arguments of a call that cannot be made."""
    discard(*(argument.operand for argument in check_arguments(context, node.arguments)))
    return invalid(node.span)


def site_of(context: Context, node: tree.Call, name: str, receiver: typed.Expression | None = None) -> Site:
    callee = node.callee
    written = callee.type_arguments if isinstance(callee, tree.Name | tree.MemberAccess) else ()
    type_arguments = tuple([value_type(context, each) for each in written]) if written else ()
    return Site(node.span, name, check_arguments(context, node.arguments), receiver, type_arguments)


def call(context: Context, site: Site, found: Sequence[Candidate], *, through_base: bool = False) -> typed.Expression:
    """Call the best of these functions, methods, local functions, policies or library members."""
    binding = bind(context, site, usable(context, found))
    if binding is None:
        return invalid(site.span)
    return after(binding.effects, _call(context, site, binding, through_base))


def usable(context: Context, found: Sequence[Candidate]) -> Sequence[Candidate]:
    """The overloads that are accessible here. If none is, all of them, so that the chosen one is reported."""
    if len(found) == 1 or not isinstance(found[0].target, symbols.Function):
        return found
    return [
        candidate
        for candidate in found
        if not isinstance(candidate.target, symbols.Function)
        or members.is_accessible(context, candidate.target.owner, candidate.target.access)
    ] or found


def _call(context: Context, site: Site, binding: Binding, through_base: bool) -> typed.Expression:
    candidate, span, returns, arguments = binding.candidate, site.span, binding.returns, binding.arguments
    target = candidate.target
    receiver = None if candidate.is_static else binding.receiver
    if receiver is None and not candidate.is_static:
        return members.wrong_side(context, site.name, span, is_static=False)
    if isinstance(target, symbols.Function):
        members.check_access(context, target, span)
        if through_base and target.is_abstract:
            message = f"'base.{target.name}' is abstract, so there is nothing to call"
            return context.error("abstract-call", span, message, "Remove the call.")
        return typed.Call(span, returns, target, receiver, arguments, through_base)
    if isinstance(target, typed.Closure):
        return typed.LocalCall(span, returns, target, arguments)
    if isinstance(target, symbols.Policy):
        return typed.PolicyCall(span, returns, target, arguments)
    if (
        through_base
        and receiver is not None
        and (own := members.of_base(context, site.name, receiver, arguments, span))
    ):
        return own
    return members.library_use(candidate, span, returns, receiver, arguments, binding.type_arguments)


def call_method(
    context: Context, receiver: typed.Expression, name: str, operands: Sequence[Operand], span: Span
) -> typed.Expression:
    """A call that other syntax stands for, such as the `Add` of an initialiser."""
    found = [each for each in members.overloads(context, receiver.type, name) if not each.is_static]
    if found:
        return call(context, Site(span, name, [Argument(operand) for operand in operands], receiver), found)
    discard(*operands)
    if receiver.type == ERROR:
        return invalid(span)
    message = f"this needs a method named '{name}', and '{receiver.type}' has none"
    return context.error("unknown-member", span, message, "Declare one, or write this another way.")


def invoke(context: Context, callee: typed.Expression, node: tree.Call) -> typed.Expression:
    """Call a value."""
    signature = delegate_signature(callee.type)
    if signature is None:
        if callee.type != ERROR:
            message = f"this is '{callee.type}', which cannot be called"
            context.error("not-callable", callee.span, message, "Remove the parentheses.")
        return abandon(context, node)
    formals = tuple(Formal(f"arg{number}", each) for number, each in enumerate(signature[0], 1))
    name = callee.local.name if isinstance(callee, typed.Variable) else str(callee.type)
    binding = bind(context, site_of(context, node, name, callee), [Candidate(formals, signature[1])])
    if binding is None or binding.receiver is None:
        return invalid(node.span)
    return after(binding.effects, typed.Invoke(node.span, binding.returns, binding.receiver, binding.arguments))


class Group(PendingFunction):
    """A function or method that is named and not called. As a value, it is a lambda that calls it."""

    def __init__(
        self,
        context: Context,
        span: Span,
        name: str,
        candidates: Sequence[Candidate],
        receiver: typed.Expression | None,
    ) -> None:
        super().__init__(context, span)
        self.name = name
        self.candidates = candidates
        self.description = f"the function '{name}'"
        self._effects: list[typed.Expression] = []
        needs_receiver = receiver is not None and not all(candidate.is_static for candidate in candidates)
        self._receiver = context.spill(receiver, self._effects) if receiver is not None and needs_receiver else None

    def takes(self, count: int) -> bool:
        return any(len(candidate.formals) == count for candidate in self.candidates)

    def natural_type(self) -> Type | None:
        if self.parameter_types is None and len(self.candidates) == 1:
            parameters = tuple(formal.type for formal in self.candidates[0].formals)
            self.written = None if any(map(is_open, parameters)) else parameters
        return super().natural_type()

    def natural(self) -> typed.Expression:
        if self.natural_type() is not None:
            return super().natural()
        self.discard()
        message = f"'{self.name}' is a function, and is not called here"
        return self.context.error("cannot-infer", self.span, message, f"Call it: '{self.name}(...)'.")

    def to(self, target: Type) -> typed.Expression:
        if target == ERROR or delegate_signature(target) is not None:
            return after(self._effects, super().to(target))
        self.discard()
        message = f"expected '{target}', but this is {self.description}"
        return self.context.error("type-mismatch", self.span, message, f"Call it: '{self.name}(...)'.")

    def _stands_alone(self) -> bool:
        return True

    def _check_body(self, types: tuple[Type, ...]) -> tuple[tuple[typed.Local, ...], typed.Block | Operand]:
        span = self.span
        parameters = tuple(typed.Local(f"arg{number}", each, span, "parameter") for number, each in enumerate(types, 1))
        if not self.takes(len(types)):
            return parameters, invalid(span)
        arguments = [Argument(read(parameter, span)) for parameter in parameters]
        return parameters, call(self.context, Site(span, self.name, arguments, self._receiver), self.candidates)
