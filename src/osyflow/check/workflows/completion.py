"""What a `complete when` may read. It is tested again only when the row or one of its children changes."""

from collections.abc import Iterator

from osyflow.check import typed
from osyflow.check.effects.graph import library_name
from osyflow.check.report import Report
from osyflow.check.symbols import Code, Collection, Function, Property, Variable, Workflow
from osyflow.diagnostics import Label, Span

Visit = tuple[Code, frozenset[int]]
"""Code, and which of its parameters hold the tracked row. `this` is -1."""

_THIS = -1
_HINT = "Read only fields of the row and of its child collections. For anything else, raise an event or use a clock."


def check_completion(workflow: Workflow, report: Report) -> None:
    """Also lists the collections that the workflow watches."""
    for state in workflow.states.values():
        if state.complete_when is not None and workflow.entity is not None:
            reader = _Reader(state.complete_when)
            workflow.watches += [each for each in reader.collections if each not in workflow.watches]
            end = -1
            for origin, span, what in sorted(reader.offences(), key=lambda offence: offence[0].start):
                if origin.start >= end:
                    end = origin.end
                    related = [] if span == origin else [Label(span, "read here")]
                    message = f"'complete when' cannot read {what}: a change in it would go unnoticed"
                    report.error("complete-when-reads", origin, message, _HINT, related)


class _Reader:
    """Follows a condition into the computed members and functions that it uses."""

    def __init__(self, condition: Code) -> None:
        self.collections: dict[Collection, None] = {}
        self._other_rows: list[tuple[Span, typed.FieldAccess]] = []
        self._offences: list[tuple[Span, Span, str]] = []
        origins: dict[Visit, Span | None] = {(condition, frozenset()): None}
        pending = list(origins)
        for visit in pending:
            for span, following in self._read(visit, origins[visit]):
                if following not in origins:
                    origins[following] = span
                    pending.append(following)

    def offences(self) -> Iterator[tuple[Span, Span, str]]:
        """Each has its place in the condition, the place of the read itself, and what is read."""
        yield from self._offences
        for origin, access in self._other_rows:
            is_reference = isinstance(_bare(access.target), typed.FieldAccess)
            owner = access.field.entity
            if is_reference or not any(each.child.root is owner.root for each in self.collections):
                yield origin, access.span, f"'{access.field.name}' of another row"

    def _read(self, visit: Visit, origin: Span | None) -> Iterator[tuple[Span, Visit]]:
        code, positions = visit
        if code.checked is None:
            return
        holders = {local for position, local in enumerate(code.checked.parameters) if position in positions}
        roles = ("item", "this") if _THIS in positions else ("item",)

        def is_item(value: typed.Expression | None) -> bool:
            value = _bare(value)
            if isinstance(value, typed.FieldAccess):
                return any(each.foreign_key is value.field for each in self.collections)
            return isinstance(value, typed.Variable) and (value.local in holders or value.local.role in roles)

        nodes = list(typed.walk(code.checked.block))
        for node in nodes:
            if isinstance(node, typed.ConditionalAccess) and is_item(node.target):
                holders.add(node.local)
            elif isinstance(node, typed.ChildRows) and is_item(node.target):
                self.collections[node.collection] = None
        for node in nodes:
            here = origin or node.span
            if isinstance(node, typed.ChildRows) and not is_item(node.target):
                self._offences.append((here, node.span, f"'{node.collection.name}' of another row"))
            elif isinstance(node, typed.FieldAccess) and not node.field.is_id and not is_item(node.target):
                self._other_rows.append((here, node))
            elif (what := _forbidden(node)) is not None:
                self._offences.append((here, node.span, what))
            elif isinstance(node, typed.PropertyAccess):
                passed = frozenset([_THIS] if is_item(node.target) else [])
                yield from ((here, (each, passed)) for each in _implementations(node.property))
            elif isinstance(node, typed.Call):
                given = enumerate((node.receiver, *node.arguments), start=_THIS)
                passed = frozenset(position for position, value in given if is_item(value))
                yield from ((here, (each, passed)) for each in _implementations(node.function))


def _bare(value: typed.Expression | None) -> typed.Expression | None:
    while isinstance(value, typed.Convert):
        value = value.operand
    return value


def _implementations(member: Function | Property) -> Iterator[Code]:
    pending = [member]
    for each in pending:
        if (code := each.code if isinstance(each, Function) else each.getter) is not None:
            yield code
        pending += [
            other for other in each.implementers if isinstance(other, Function | Property) and other not in pending
        ]


def _forbidden(node: typed.Node) -> str | None:
    match node:
        case typed.QueryRoot(entity=entity):
            return f"a query on '{entity.name}'"
        case typed.LibraryCall(member=member) if "impure" in member.effects and member.owner.name != "Log":
            return f"'{library_name(node)}'"
        case typed.Call(function=function) if function.is_extern:
            return f"the extern '{function.name}'"
        case typed.PolicyCall(policy=policy):
            return f"the policy '{policy.name}'"
        case typed.ObjectField(target=None, field=Variable(is_const=False, is_readonly=False) as static):
            return f"the static field '{static.name}'"
        case typed.RunInfo() | typed.Inbox():
            return "the progress of a run"
    return None
