"""Choosing among overloads, and binding arguments to the parameters of the one that is chosen."""

from collections.abc import Sequence

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.check.code import relations
from osyflow.check.code.context import Context, Operand, Pending, describe, discard
from osyflow.check.code.conversions import coerce, convert, default_value, fits, mismatch_hint
from osyflow.check.code.inference import Inference
from osyflow.check.code.lambdas import PendingFunction
from osyflow.check.code.signatures import Candidate, Formal, Literal, is_open, substitute
from osyflow.check.code.targeted import PendingCollection, collection_element
from osyflow.check.report import did_you_mean
from osyflow.check.types import (
    BOOL,
    ERROR,
    INT,
    OBJECT,
    VOID,
    Builtin,
    Type,
    TypeVariable,
    delegate_signature,
    has_error,
    list_of,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.library.declare import Member
from osyflow.syntax import tree

_MOST_TRIALS = 2
"""Trials within trials take exponential time, so a lambda deeper than this takes the first overload's types."""


class Argument(Struct):
    operand: Operand
    name: str | None = None
    mode: tree.ArgumentMode = "value"
    effects: Sequence[typed.Expression] = ()
    """What must be evaluated before the call, for the place that an `out` or `ref` argument names."""


class Site(Struct):
    """One call, before its overload is known."""

    span: Span
    name: str
    arguments: Sequence[Argument]
    receiver: typed.Expression | None = None
    type_arguments: tuple[Type, ...] = ()


class Binding(Struct):
    """`effects` come first, then the receiver, then the arguments, which match the candidate's formals."""

    candidate: Candidate
    receiver: typed.Expression | None
    arguments: tuple[typed.Expression, ...]
    returns: Type
    type_arguments: dict[str, Type]
    effects: list[typed.Expression]


class _Attempt:
    """One candidate, in its normal or its expanded form, against the arguments."""

    __slots__ = ("candidate", "expanded", "inference", "positions", "types")

    def __init__(self, candidate: Candidate, positions: list[int], expanded: bool, site: Site) -> None:
        self.candidate = candidate
        self.positions = positions
        self.expanded = expanded
        formals = candidate.formals
        self.types = [formals[position].type for position in positions]
        if expanded:
            rest = relations.element_type(formals[-1].type) or ERROR
            self.types = [rest if formals[at].mode == "params" else formals[at].type for at in positions]
        self.inference = Inference(dict(zip(candidate.variables, site.type_arguments, strict=False)))
        if candidate.extends is not None and candidate.receiver is not None:
            self.inference.learn(candidate.extends, candidate.receiver)

    def close(self) -> bool:
        """Settle the type variables."""
        if self.candidate.variables:
            if any(self.inference.fix(TypeVariable(name)) is None for name in self.candidate.variables):
                return False
            self.types = [substitute(each, self.inference.fixed) for each in self.types]
        return True


def bind(context: Context, site: Site, candidates: Sequence[Candidate]) -> Binding | None:
    """None once a mistake is reported. Either way, each argument has been used up."""
    arguments = site.arguments
    attempts = [attempt for candidate in candidates for attempt in _attempts(candidate, site)]
    possible = [attempt for attempt in attempts if _learn_from_values(attempt, arguments)]
    for index, argument in enumerate(arguments):
        if isinstance(argument.operand, PendingFunction):
            possible = _try_function(context, site, possible, index, argument.operand)
            possible = _learn_from_function(possible, index, argument.operand)
    possible = [attempt for attempt in possible if attempt.close()]
    if not any(_is_mistaken(argument.operand) for argument in arguments):
        for loose in (False, True):
            applicable = [attempt for attempt in possible if _applies(attempt, arguments, loose)]
            if applicable:
                return _complete(context, site, _best(context, site, applicable))
        if _explain(context, site, candidates, attempts, possible):
            return None
    discard(*(argument.operand for argument in arguments))
    return None


def _is_mistaken(operand: Operand) -> bool:
    if isinstance(operand, PendingFunction):
        return operand.parameter_types is not None and any(map(_is_mistaken, operand.results()))
    if isinstance(operand, PendingCollection):
        return any(map(_is_mistaken, operand.values))
    return not isinstance(operand, Pending) and operand.type == ERROR


def _attempts(candidate: Candidate, site: Site) -> list[_Attempt]:
    if site.type_arguments and len(site.type_arguments) != len(candidate.variables):
        return []
    formals = candidate.formals
    found = []
    for expanded in (False, True) if formals and formals[-1].mode == "params" else (False,):
        positions = _positions(formals, site.arguments, expanded)
        if isinstance(positions, list):
            found.append(_Attempt(candidate, positions, expanded, site))
    return found


def _positions(formals: tuple[Formal, ...], arguments: Sequence[Argument], expanded: bool) -> list[int] | str:
    """The formal that each argument goes to, or else what is wrong."""
    positions: list[int] = []
    last = len(formals) - 1
    in_order = True
    for index, argument in enumerate(arguments):
        position: int | None = min(index, last) if expanded else index
        if argument.name is not None:
            position = next((at for at, formal in enumerate(formals) if formal.name == argument.name), None)
            if position is None or (expanded and position == last):
                return f"has no parameter named '{argument.name}'"
            if position in positions:
                return f"is given '{argument.name}' twice"
            in_order = in_order and position == index
        elif not in_order:
            return "has an unnamed argument after a named one that is out of its place"
        if position is None or position > last:
            return "is given too many arguments"
        positions.append(position)
    if expanded or len(positions) < len(formals):
        for position, formal in enumerate(formals[:last] if expanded else formals):
            if formal.default is None and position not in positions:
                return f"needs a value for '{formal.name}'"
    return positions


def _learn(inference: Inference, formal: Type, operand: Operand) -> None:
    if not isinstance(operand, Pending):
        inference.learn(formal, operand.type)
    elif isinstance(operand, PendingCollection) and (element := collection_element(formal)) is not None:
        for value in operand.values:
            _learn(inference, element, value)
        for spread in operand.spread_types:
            inference.learn(element, spread)
        if isinstance(element, TypeVariable) and not operand.values:
            inference.suggest(element.name, OBJECT)
    elif isinstance(formal, TypeVariable):
        natural = operand.natural_type() or (list_of(OBJECT) if isinstance(operand, PendingCollection) else None)
        if natural is not None:
            inference.suggest(formal.name, natural)
    elif not isinstance(operand, PendingFunction) and (natural := operand.natural_type()) is not None:
        inference.learn(formal, natural)


def _learn_from_values(attempt: _Attempt, arguments: Sequence[Argument]) -> bool:
    """Infer what needs no lambda's body, and say whether the attempt can still succeed."""
    formals = attempt.candidate.formals
    for argument, position, wanted in zip(arguments, attempt.positions, attempt.types, strict=True):
        mode, operand = formals[position].mode, argument.operand
        if argument.mode != ("value" if mode == "params" else mode):
            return False
        signature = delegate_signature(wanted) if isinstance(operand, PendingFunction) else None
        if signature is not None and isinstance(operand, PendingFunction):
            if not operand.takes(len(signature[0])):
                return False
            for formal, written in zip(signature[0], operand.written or (), strict=False):
                attempt.inference.learn(formal, written, exact=True)
        elif attempt.candidate.variables and is_open(wanted):
            _learn(attempt.inference, wanted, operand)
        elif not _accepts(argument, wanted, True):
            return False
    return True


def _try_function(
    context: Context, site: Site, attempts: list[_Attempt], index: int, function: PendingFunction
) -> list[_Attempt]:
    """Where attempts give a lambda's parameters different types, keep the best of those that its body suits."""
    if function.written is not None or function.parameter_types is not None or context.trials >= _MOST_TRIALS:
        return attempts
    signatures = {each: found for each in attempts if (found := delegate_signature(each.types[index])) is not None}
    offered = {parameters for parameters, _ in signatures.values()}
    if len(offered) < 2 or any(is_open(each) for parameters in offered for each in parameters):
        return attempts
    suited = [attempt for attempt, signature in signatures.items() if function.would_suit(*signature)]
    if len({signatures[attempt][0] for attempt in suited}) > 1:
        best = _best(context, site, suited)
        return [attempt for attempt in suited if signatures[attempt][0] == signatures[best][0]]
    return suited or attempts


def _learn_from_function(attempts: list[_Attempt], index: int, function: PendingFunction) -> list[_Attempt]:
    """Check a lambda with the parameter types of the first attempt that has some, and keep the attempts that agree."""
    kept = []
    for attempt in attempts:
        signature = delegate_signature(attempt.types[index])
        if signature is not None:
            fixed = [attempt.inference.fix(each) for each in signature[0]]
            parameters = tuple([each for each in fixed if each is not None])
            if len(parameters) < len(fixed):
                continue
            function.check(parameters)
            if function.parameter_types != parameters:
                continue
            if is_open(signature[1]):
                for result in function.results():
                    _learn(attempt.inference, signature[1], result)
        kept.append(attempt)
    return kept


def _accepts(argument: Argument, wanted: Type, loose: bool) -> bool:
    operand = argument.operand
    if argument.mode != "value" and not isinstance(operand, Pending):
        return operand.type == wanted or has_error(wanted)
    return fits(operand, wanted, loose)


def _applies(attempt: _Attempt, arguments: Sequence[Argument], loose: bool) -> bool:
    return all(_accepts(argument, wanted, loose) for argument, wanted in zip(arguments, attempt.types, strict=True))


def _best(context: Context, site: Site, attempts: list[_Attempt]) -> _Attempt:
    if len(attempts) == 1:
        return attempts[0]
    rank = min(attempt.candidate.rank for attempt in attempts)
    attempts = [attempt for attempt in attempts if attempt.candidate.rank == rank]
    unbeaten = [
        attempt
        for attempt in attempts
        if not any(other is not attempt and _beats(other, attempt, site.arguments) for other in attempts)
    ] or attempts
    if len(unbeaten) > 1 and not isinstance(unbeaten[0].candidate.target, Member):
        first, second = (attempt.candidate.show(site.name) for attempt in unbeaten[:2])
        message = f"this call fits '{first}' and '{second}' equally well"
        context.error("ambiguous-call", site.span, message, "Cast an argument to the type of the one that you mean.")
    return unbeaten[0]


def _beats(one: _Attempt, other: _Attempt, arguments: Sequence[Argument]) -> bool:
    if one.candidate is other.candidate:
        return not one.expanded
    if one.types != other.types:
        verdicts = {_prefer(each.operand, *pair) for each, *pair in zip(arguments, one.types, other.types, strict=True)}
        if verdicts != {0}:
            return -1 not in verdicts
        return False
    return _plainness(one) < _plainness(other)


def _plainness(attempt: _Attempt) -> tuple[bool, bool, int]:
    """What decides between overloads that take the arguments as the same types."""
    count = len(attempt.candidate.formals)
    return (
        bool(attempt.candidate.variables),
        attempt.expanded,
        -count if attempt.expanded else count > len(attempt.types),
    )


def _prefer(operand: Operand, one: Type, other: Type) -> int:
    """1 if the operand goes better to `one`, -1 if to `other`, else 0."""
    if one == other:
        return 0
    if not isinstance(operand, Pending):
        return _prefer_type(operand.type, one, other)
    first, second = delegate_signature(one), delegate_signature(other)
    if isinstance(operand, PendingFunction) and first is not None and second is not None:
        if first[0] != second[0]:
            return 0
        result = operand.result_type()
        if VOID in (first[1], second[1]):
            return 1 if (first[1] == VOID) == (result == VOID) else -1
        return _prefer_type(result, first[1], second[1])
    if isinstance(operand, PendingCollection):
        natural = operand.natural_type()
        items, other_items = collection_element(one), collection_element(other)
        if items is not None and other_items is not None and items != other_items:
            return _prefer_type(natural.arguments[0] if isinstance(natural, Builtin) else None, items, other_items)
    return _prefer_type(None, one, other)


def _prefer_type(source: Type | None, one: Type, other: Type) -> int:
    if source is not None:
        for exact in (source, underlying(source)):
            if exact in (one, other):
                return 1 if exact == one else -1
    return relations.converts(one, other) - relations.converts(other, one)


def _complete(context: Context, site: Site, attempt: _Attempt) -> Binding:
    candidate, positions, fixed = attempt.candidate, attempt.positions, attempt.inference.fixed
    effects = [effect for argument in site.arguments for effect in argument.effects]
    values = [
        convert(context, each.operand, wanted) for each, wanted in zip(site.arguments, attempt.types, strict=True)
    ]
    receiver = site.receiver
    if positions != sorted(positions):
        receiver = None if receiver is None else context.spill(receiver, effects)
        values = [context.spill(value, effects) for value in values]
    given = dict(zip(positions, values, strict=True))
    bound: list[typed.Expression] = []
    for position, formal in enumerate(candidate.formals):
        if attempt.expanded and formal.mode == "params":
            rest = tuple([value for at, value in zip(positions, values, strict=True) if at == position])
            bound.append(typed.Collection(site.span, substitute(formal.type, fixed), rest))
        else:
            bound.append(given.get(position) or _default(context, formal, substitute(formal.type, fixed), site.span))
    returns = substitute(candidate.returns, fixed) if fixed else candidate.returns
    return Binding(candidate, receiver, tuple(bound), returns, candidate.bound | fixed, effects)


def _default(context: Context, formal: Formal, type_: Type, span: Span) -> typed.Expression:
    default = formal.default
    if isinstance(default, symbols.Code):
        return context.program.constant(default, span)
    if isinstance(default, Literal):
        if default.value is None:
            return default_value(type_, span)
        return coerce(typed.Constant(span, BOOL if isinstance(default.value, bool) else INT, default.value), type_)
    assert default is not None
    return default


def _explain(
    context: Context, site: Site, candidates: Sequence[Candidate], attempts: list[_Attempt], closed: list[_Attempt]
) -> bool:
    """Say why nothing fits. True if that has used up the arguments."""
    name, arguments = site.name, site.arguments
    shown = list(dict.fromkeys(f"'{candidate.show(name)}'" for candidate in candidates))
    forms = " or ".join(shown[:4]) + ", among others" * (len(shown) > 4)
    if not attempts:
        _explain_shape(context, site, candidates, f"It is called as {forms}.")
        return False
    has_function = any(isinstance(argument.operand, PendingFunction) for argument in arguments)
    if has_function and len(closed) == 1:
        before = len(context.program.diagnostics)
        _complete(context, site, closed[0])
        if len(context.program.diagnostics) == before:
            context.error("wrong-arguments", site.span, f"these arguments do not suit '{name}'", f"Use {forms}.")
        return True
    if len({attempt.candidate for attempt in attempts}) == 1 and _explain_one(context, site, attempts[-1]):
        return False
    if (
        not closed
        and not any(is_open(wanted) for attempt in attempts for wanted in attempt.types)
        and attempts[0].candidate.variables
        and not site.type_arguments
    ):
        message = f"the type argument of '{name}' cannot be inferred"
        context.error("cannot-infer", site.span, message, f"Write it, as in '{name}<T>()'.")
    else:
        given = ", ".join(describe(argument.operand) for argument in arguments)
        context.error("wrong-arguments", site.span, f"'{name}' cannot be called with ({given})", f"Use {forms}.")
    return False


def _explain_shape(context: Context, site: Site, candidates: Sequence[Candidate], hint: str) -> None:
    count = len(site.arguments)
    problem = f"cannot take {count} argument{'s' * (count != 1)}"
    if site.type_arguments and all(len(each.variables) != len(site.type_arguments) for each in candidates):
        problem = "does not take these type arguments"
    elif len(candidates) == 1:
        problem = str(_positions(candidates[0].formals, site.arguments, False))
    names = {formal.name for candidate in candidates for formal in candidate.formals}
    for argument in site.arguments:
        if argument.name is not None and argument.name not in names:
            problem, hint = f"has no parameter named '{argument.name}'", did_you_mean(argument.name, names, hint)
    context.error("wrong-arguments", site.span, f"'{site.name}' {problem}", hint)


def _explain_one(context: Context, site: Site, attempt: _Attempt) -> bool:
    """Report each argument that the only possible overload refuses. False if none can be singled out."""
    before = len(context.program.diagnostics)
    for argument, position, wanted in zip(site.arguments, attempt.positions, attempt.types, strict=True):
        formal, operand = attempt.candidate.formals[position], argument.operand
        mode = "value" if formal.mode == "params" else formal.mode
        if argument.mode != mode:
            hint = f"Remove '{argument.mode}'." if mode == "value" else f"Write '{mode}' before it."
            message = f"'{formal.name}' of '{site.name}' is passed as '{mode}', not as '{argument.mode}'"
            context.error("wrong-arguments", operand.span, message, hint)
        elif not is_open(wanted) and not _accepts(argument, wanted, True):
            message = f"'{formal.name}' of '{site.name}' takes '{wanted}', but this is {describe(operand)}"
            hint = f"Give a value of type '{wanted}' here."
            if not isinstance(operand, Pending) and mode == "value":
                hint = mismatch_hint(operand, wanted)
            context.error("type-mismatch", operand.span, message, hint)
    return len(context.program.diagnostics) > before
