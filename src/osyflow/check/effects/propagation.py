"""Carrying effects from each unit to its callers, and recording them in the model."""

from collections.abc import Iterable, Iterator

from osyflow.check.effects.cycles import cycles
from osyflow.check.effects.graph import WAITS, CallGraph, Step, Unit
from osyflow.check.symbols import Effect, Function, Model
from osyflow.diagnostics import Label

_INHERITED = (Effect.CHECKPOINT, Effect.WAIT, Effect.OUTSIDE, Effect.TEST_ONLY)
_MOST_LINKS_SHOWN = 12


def propagate(graph: CallGraph) -> None:
    units = graph.units()
    callers: dict[Unit, list[tuple[Unit, Step]]] = {unit: [] for unit in units}
    for unit in units:
        for step in unit.steps:
            if step.target is not None:
                callers[step.target].append((unit, step))
    own = [(unit, step) for unit in units for step in unit.steps if step.effect]
    for effect in _INHERITED:
        pending = [(unit, step) for unit, step in own if effect in step.effect]
        for unit, step in pending:
            if effect not in unit.reasons:
                unit.reasons[effect] = step
                unit.effects |= effect
                if _passes_on(unit, effect):
                    pending.extend(callers[unit])
    deep = [unit for unit in _recursive(units) if unit in callers]
    for unit in deep:
        unit.effects |= Effect.RECURSIVE
    for unit in deep:
        for caller, _ in callers[unit]:
            if caller is not unit and Effect.CALLS_RECURSIVE not in caller.effects:
                caller.effects |= Effect.CALLS_RECURSIVE
                deep.append(caller)


def _passes_on(unit: Unit, effect: Effect) -> bool:
    return effect in unit.reasons and (unit.resumable or effect not in WAITS)


def _recursive(units: list[Unit]) -> Iterator[Unit]:
    # Nothing says which lambda a delegate holds, so invoking one may run any.
    any_lambda = Unit("any lambda", resumable=False)
    lambdas = [unit for unit in units if unit.closure is not None and unit.closure.name is None]

    def successors(unit: Unit) -> list[Unit]:
        if unit is any_lambda:
            return lambdas
        return [step.target for step in unit.steps if step.target] + [any_lambda] * unit.invokes_delegates

    return (unit for component in cycles(units, successors) for unit in component)


def reach(roots: Iterable[Unit]) -> dict[Unit, Unit]:
    """All that the roots can run, themselves included, each with a root that runs it."""
    found = {root: root for root in roots}
    pending = list(found)
    for unit in pending:
        for step in unit.steps:
            if step.target is not None and step.target not in found:
                found[step.target] = found[unit]
                pending.append(step.target)
    return found


def steps_with(unit: Unit, effect: Effect) -> Iterator[Step]:
    """The steps that give the unit this effect, less those that stand inside an earlier one."""
    end = -1
    for step in unit.steps:
        if step.span.start >= end and (effect in step.effect or (step.target and _passes_on(step.target, effect))):
            end = step.span.end
            yield step


def chain(step: Step, effect: Effect) -> list[Step]:
    """From this step to the one that has the effect itself, by way of the steps that somebody wrote."""
    steps = [step]
    while effect not in step.effect and step.target is not None and len(steps) <= _MOST_LINKS_SHOWN:
        step = step.target.reasons[effect]
        if step.node is not None:
            steps.append(step)
    return steps


def words(steps: list[Step]) -> str:
    return " -> ".join(step.what for step in steps)


def labels(steps: list[Step]) -> list[Label]:
    """Where a chain ends, if that is not where it starts."""
    return [Label(steps[-1].span, f"{steps[-1].what} is here")] if len(steps) > 1 else []


def record(graph: CallGraph, model: Model, in_workflows: Iterable[Unit]) -> None:
    def effects(unit: Unit, is_async: bool) -> Effect:
        if not unit.resumable:
            return unit.effects & ~WAITS
        return unit.effects | WAITS if is_async else unit.effects

    for code, unit in graph.of_code.items():
        code.effects = effects(unit, isinstance(code.symbol, Function) and code.symbol.is_async)
    for function, unit in graph.of_function.items():
        function.effects = effects(unit, function.is_async) | (Effect.OUTSIDE if function.is_extern else Effect.NONE)
    model.closure_effects = {closure: effects(unit, closure.is_async) for closure, unit in graph.of_closure.items()}
    for unit in in_workflows:
        if unit.code is not None:
            unit.code.in_workflows = True
