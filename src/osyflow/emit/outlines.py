"""The program's `Outline`."""

from collections.abc import Iterable, Iterator

from osyflow.check import symbols, typed, types
from osyflow.emit import fingerprints, names
from osyflow.emit.module import Module, Routine
from osyflow.model import outline


def describe(module: Module) -> outline.Outline:
    places = _Places(module)
    functions = {
        routine.name: outline.Function(places.identity(routine), _returns(routine), sites, *_home(routine))
        for routine, sites in module.sites.items()
    }
    lifted = sorted(module.closures, key=lambda routine: routine.span.start)
    closures = {routine.name: _closure(module, routine, places.identity(routine)) for routine in lifted}
    classes = {each.key: _class(each) for each in module.model.classes}
    classes |= {key: outline.Class(str(type_), {}) for type_, key in module.types.anonymous_keys.items()}
    return outline.Outline(functions, closures, classes)


def _home(routine: Routine) -> list[str]:
    return [each.name for each in (routine.code.workflow, routine.code.state) if each] if routine.code else []


def _returns(routine: Routine) -> str:
    return str(routine.closure.returns if routine.closure else routine.code and routine.code.result)


def _closure(module: Module, routine: Routine, identity: str) -> outline.Closure:
    captures = tuple((names.of_local(local) or "", module.held_type(local)) for local in routine.captures)
    return outline.Closure(identity, fingerprints.of_code([routine.body]), captures, routine.closure is None)


def _class(declaration: symbols.Class) -> outline.Class:
    members = {
        names.storage_attribute(value): str(value.type)
        for owner in declaration.lineage()
        for value in owner.values.values()
        if names.is_stored(value) and not value.is_static
    }
    ancestors = [
        *(each.key for each in declaration.ancestry()),
        *map(str, filter(None, [declaration.library_base, *declaration.library_interfaces])),
    ]
    return outline.Class(declaration.key, members, tuple(ancestors))


class _Places:
    """Says where a routine is, in terms that an edit elsewhere does not change."""

    def __init__(self, module: Module) -> None:
        self._closures: dict[typed.Closure, str] = {}
        for code in module.model.code:
            if code.checked is not None and code.checked.closures:
                uses: dict[typed.Closure, list[str]] = {closure: [] for closure in code.checked.closures}
                for closure, use in _uses(code.checked.block):
                    uses.setdefault(closure, []).append(use)
                inside = _identity(code)
                for closure, found in uses.items():
                    type_ = types.delegate_of(tuple(each.type for each in closure.parameters), closure.returns)
                    self._closures[closure] = f"{inside}/{closure.name or ' '.join(found)}: {type_}"

    def identity(self, routine: Routine) -> str:
        if routine.closure is not None:
            return self._closures[routine.closure]
        return "query" if routine.code is None else _identity(routine.code)


def _uses(block: typed.Block) -> Iterator[tuple[typed.Closure, str]]:
    """For each lambda, the variable that its statement assigns, and what it is handed to."""
    for node in typed.walk(block):
        inside: Iterable[typed.Node] = typed.children(node)
        match node:
            case typed.Assign(target=typed.Variable(local=typed.Local(role="variable", name=use))):
                inside = typed.walk(node.value, into_closures=False)
            case typed.Once(label=use) | typed.AwaitRun(label=use) | typed.QueryOperator(operator=use):
                pass
            case typed.LibraryCall():
                use = node.member.key
            case typed.Call(function=named) | typed.Initialize(member=named):
                use = named.name
            case typed.Assign(target=typed.ObjectField(field=member) | typed.PropertyAccess(property=member)):
                use = member.name
            case _:
                continue
        yield from ((each.closure, use) for each in inside if isinstance(each, typed.Lambda))


def _identity(code: symbols.Code) -> str:
    """Its key, but in the present names."""
    if (workflow := code.workflow) is not None:
        events = {event.key.rpartition(".")[2]: event.name for event in workflow.events.values()}
        path = code.key.removeprefix(f"{(code.state or workflow).key}.").split(".")
        if path[0] in ("on", "slot", "event"):
            path[1] = events.get(path[1], path[1])
        return ".".join([workflow.name, *([code.state.name] if code.state else []), *path])
    key = code.key
    if isinstance(code.symbol, symbols.Function) and code.symbol.code is code:
        key = f"{key.partition('(')[0]}({', '.join(str(each.type) for each in code.parameters)})"
    if isinstance(code.owner, symbols.Entity):
        key = code.owner.name + key.removeprefix(code.owner.key)
    return key
