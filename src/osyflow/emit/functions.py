"""Routines to Python functions, in plain and in resumable form."""

import ast
from collections.abc import Callable

from msgspec.structs import replace

from osyflow.check import symbols, typed
from osyflow.check.symbols import Effect
from osyflow.diagnostics import Span
from osyflow.emit import (
    calls,
    choices,
    flow,
    hosting,
    machine,
    names,
    operators,
    places,
    ranges,
    runtime,
    statements,
    structured,
    surroundings,
    values,
)
from osyflow.emit import python as py
from osyflow.emit.lowering import Lowering
from osyflow.emit.module import Module, Routine
from osyflow.emit.queries import Host
from osyflow.model import outline
from osyflow.model.resumable import MAX_DEPTH

_RULES = {
    **values.RULES,
    **places.RULES,
    **operators.RULES,
    **choices.RULES,
    **calls.RULES,
    **surroundings.RULES,
    **statements.RULES,
}
_DEPTH = "$depth"
_NOT_COUNTED = MAX_DEPTH + 1
"""The depth of a call from another function. It is past the limit, so that one test finds both rare cases."""


def define_owed(module: Module) -> None:
    """Define every function that has been asked for, and those that they ask for in turn."""
    while module.owed:
        routine, resumable = module.owed.popleft()
        if resumable:
            _define_resumable(module, routine)
        elif routine.code is not None and routine.code.kind == "rule":
            _define_rule(module, routine, routine.code)
        else:
            _define_plain(module, routine)


def define_query(
    module: Module, name: str, span: Span, parameters: tuple[typed.Local | None, ...], build: Callable[[Host], ast.expr]
) -> ast.expr:
    """A function that gives what the query emitter builds."""
    lowering, arguments = _start(module, Routine(name, span, parameters, typed.Block(span, ())))
    lowering.add(flow.Leave("return", build(hosting.Host(lowering)), span.line))
    return module.define(py.define(name, arguments, _print(lowering)), span)


def waits(routine: Routine) -> bool:
    return routine.is_async or (routine.code is not None and Effect.WAIT in routine.code.effects)


def arguments_of(routine: Routine) -> list[str]:
    """Names for the parameters of a function that only hands them on to the routine."""
    return [f"${number}" for number in range(len(routine.captures) + len(routine.parameters))]


def _define_rule(module: Module, routine: Routine, code: symbols.Code) -> None:
    policy = symbols.Policy(name=routine.name, span=routine.span, parameters=code.parameters, code=code)
    define_query(
        module, routine.name, routine.span, routine.parameters, lambda host: module.queries.policy(policy, host)
    )


def _start(module: Module, routine: Routine, *, resumable: bool = False) -> tuple[Lowering, list[str]]:
    lowering = Lowering(module, routine, _RULES, hosting.query, resumable=resumable)
    arguments = [
        lowering.hidden(None, "unused") if local is None else lowering.name(local)
        for local in (*routine.captures, *routine.parameters)
    ]
    for local in routine.parameters:
        if local is not None and local.mode == "value" and module.is_cell(local):
            name = lowering.name(local)
            lowering.add(py.assign(name, module.imports.call("library.values", "Cell", py.load(name))))
    return lowering, arguments


def _lower_body(lowering: Lowering) -> None:
    code = lowering.routine.code
    is_static_member = code is not None and code.is_static and code.kind in ("function", "accessor")
    if code and is_static_member and isinstance(code.owner, symbols.Class) and code.owner.static_constructor:
        lowering.discard(places.statics(code.owner))
    if not lowering.resumable:
        lowering.facts |= ranges.of_variables(lowering.routine, lowering.module)
    statements.Statements(lowering).block(lowering.routine.body)
    if not lowering.steps or not isinstance(lowering.steps[-1], flow.Leave):
        lowering.add(flow.Leave("return", py.null(), lowering.line))


def _print(lowering: Lowering) -> list[ast.stmt]:
    printer = structured.nested if structured.fits(lowering.steps) else machine.flat
    return printer(lowering.steps, lowering.imports)


def _define_plain(module: Module, routine: Routine) -> None:
    lowering, arguments = _start(module, routine)
    if waits(routine):
        # Its resumable form is made even if no workflow reaches it, so that its queries are checked.
        module.resumable(routine)
        module.define(py.define(routine.name, arguments, [calls.refuse_waiting(module)]), routine.span)
        return
    recurses = _may_recurse(routine)
    if recurses and _recurses_directly(routine):
        lowering.depth_argument = ast.BinOp(py.load(_DEPTH), ast.Add(), py.constant(1))
    _lower_body(lowering)
    body = _print(lowering)
    checks = [*_authorize(module, routine, arguments), *_stub(module, routine, arguments)]
    defaults = []
    if lowering.depth_argument is not None:
        so_far = py.assign(_DEPTH, py.attribute(runtime.context(module.imports), "depth"))
        limit, heed = _limit_depth(module, routine)
        body = [py.when(_is_too_deep(), py.when(py.equals(_DEPTH, _NOT_COUNTED), so_far), limit), heed, *body]
        arguments, defaults = [*arguments, _DEPTH], [py.constant(_NOT_COUNTED)]
    elif recurses:
        body = _count_depth(module, routine, body)
    elif routine.closure is not None:  # the library's loops call it, and they never look at the alarm themselves
        checks.append(runtime.heed_alarm(module.imports, routine.span.line))
    module.define(py.define(routine.name, arguments, checks + body, defaults), routine.span)


def _define_resumable(module: Module, routine: Routine) -> None:
    lowering, arguments = _start(module, routine, resumable=True)
    for local in filter(None, (*routine.parameters, *routine.captures)):
        lowering.offer(local)
    lowering.add(runtime.heed_alarm(module.imports, routine.span.line))
    _lower_body(lowering)
    body, stops = machine.resumable(lowering.steps, arguments, lowering.saved, module.imports)
    code = f"code of {routine.name}"
    module.define_as(code, py.define(routine.name, machine.PARAMETERS, body), routine.span)
    labels = {stop.park.at.label: _label(lowering, stop) for stop in stops}
    module.sites[routine] = {stop.park.at.label: _site(lowering, stop) for stop in stops}
    fields = py.constant(routine.name), py.load(code), py.dict_of(labels)
    module.resumables[routine.name] = runtime.signal("Resumable", module.imports, *fields)
    function = routine.function
    if function is not None and (function.owner is not None or function in module.stubbed):
        given = arguments_of(routine)
        frame = calls.frame(module, routine, [py.load(each) for each in given])
        signal = runtime.signal("Spawn" if routine.is_async else "Call", module.imports, frame)
        module.define(
            py.define(names.of_entry(routine.name), given, [*_stub(module, routine, given), ast.Return(signal)])
        )


def _label(lowering: Lowering, stop: machine.Stop) -> ast.expr:
    module, routine, park = lowering.module, lowering.routine, stop.park
    place = map(py.constant, (routine.span.source.path, park.at.line, park.guarded, park.cleaning))
    saved = py.dict_of({name: py.constant(lowering.saved[local].type) for name, local in stop.live.items()})
    return runtime.signal("Label", module.imports, *place, saved, py.constant(park.nesting))


def _site(lowering: Lowering, stop: machine.Stop) -> outline.Site:
    park, saved = stop.park, lowering.saved
    declared = set(lowering.locals.values())
    touched = park.at.touched
    return replace(
        park.at.site,
        path=park.path,
        spare={name: saved[local].type for name, local in stop.spare.items()},
        blank=tuple(
            name
            for name, local in stop.live.items()
            if local in declared and saved[local].name and lowering.mentioned.get(local, touched) >= touched
        ),
        operands={
            name: lowering.digest(saved[local].statement) for name, local in stop.live.items() if not saved[local].name
        },
        cleanups=tuple(
            outline.Cleanup(str(saved[step.exit].name), str(saved[step.result].name), jumps)
            for step, jumps in park.cleanups
        ),
    )


def _authorize(module: Module, routine: Routine, arguments: list[str]) -> list[ast.stmt]:
    function = routine.function
    if function is None or not function.authorize:
        return []
    written = [py.load(each) for each in arguments[len(arguments) - len(function.parameters) :]]
    rules = [py.call(module.plain(rule), *(written if rule.parameters else [])) for rule in function.authorize]
    is_system = py.attribute(py.attribute(runtime.context(module.imports), "unit"), "is_system")
    refusal = runtime.new_error("NotAuthorized", f"The caller may not call '{function.name}'.", module.imports)
    return [py.when(py.negate(py.any_of([is_system, py.all_of(rules)])), ast.Raise(refusal))]


def _stub(module: Module, routine: Routine, arguments: list[str]) -> list[ast.stmt]:
    function = routine.function
    if function is None or function not in module.stubbed:
        return []
    stubs = py.attribute(runtime.context(module.imports), "stubs")
    stub = py.load("$stub")
    written = map(py.load, arguments[len(arguments) - len(function.parameters) :])
    return [
        py.assign(stub, py.method(stubs, "get", py.constant(names.of_stub(function)))),
        py.when(py.is_not_null(stub), ast.Return(py.call(stub, *written))),
    ]


def _may_recurse(routine: Routine) -> bool:
    if routine.code is not None:
        return Effect.RECURSIVE in routine.code.effects
    return any(isinstance(node, typed.Invoke | typed.LocalCall) for node in routine.nodes())


def _recurses_directly(routine: Routine) -> bool:
    """Whether the only recursion that it can reach is its calling itself.

    It can then count in an extra argument, which costs next to nothing.
    """
    function, code = routine.function, routine.code
    if function is None or code is None or function.is_virtual or function.is_constructor:
        return False
    return Effect.CALLS_RECURSIVE not in code.effects and not any(
        isinstance(node, typed.Lambda | typed.Invoke | typed.LocalCall) for node in routine.nodes()
    )


def _is_too_deep() -> ast.expr:
    return py.compare(py.load(_DEPTH), ast.GtE, py.constant(MAX_DEPTH))


def _limit_depth(module: Module, routine: Routine) -> list[ast.stmt]:
    span = routine.span
    where = py.constant(routine.name), py.constant(f"{span.source.path}:{span.line}")
    return [
        py.when(_is_too_deep(), ast.Raise(module.imports.call("linker", "too_deep", *where))),
        runtime.heed_alarm(module.imports, span.line),
    ]


def _count_depth(module: Module, routine: Routine, body: list[ast.stmt]) -> list[ast.stmt]:
    counted = py.attribute(py.load("$context"), "depth")
    return [
        py.assign("$context", runtime.context(module.imports)),
        py.assign(_DEPTH, counted),
        *_limit_depth(module, routine),
        py.assign(counted, ast.BinOp(py.load(_DEPTH), ast.Add(), py.constant(1))),
        ast.Try(body, [], [], [py.assign(counted, py.load(_DEPTH))]),
    ]
