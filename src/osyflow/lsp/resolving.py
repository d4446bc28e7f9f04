"""What the name at a place stands for."""

from collections.abc import Iterable, Iterator

from lsprotocol.types import CompletionItemKind as Kind
from msgspec.structs import replace

from osyflow.check import symbols, typed, types
from osyflow.check.code import names, resolve_type
from osyflow.check.code.members import owner_of
from osyflow.check.code.signatures import library_candidate, library_type, specialize
from osyflow.check.declarations.attributes import USAGES
from osyflow.diagnostics import Span
from osyflow.lsp import members, paths, targets
from osyflow.lsp.analysis import Analysis
from osyflow.lsp.observing import Observation
from osyflow.lsp.paths import Named, Path
from osyflow.lsp.targets import Target
from osyflow.syntax import ParsedFile, tree


class Resolver:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._observations: dict[tree.Node, Observation] = {}

    def references(self, target: Target, pieces: Iterable[ParsedFile]) -> Iterator[Span]:
        """Where the target is named, its declaration included."""
        word = target.span.text.removeprefix("@") if target.span else target.name
        for piece in pieces:
            for path, node in paths.mentions(piece, word):
                if (found := self.resolve(path, node)) is not None and target.is_same(found):
                    yield paths.span_of(node)

    def resolve(self, path: Path, node: Named) -> Target | None:
        """`node` ends the path."""
        if isinstance(node, tree.NamedType):
            own = self.analysis.scopes[node.span.source.path].types(node.name, node.qualifier)
            if own:
                return targets.of_symbol(own[0])
            return targets.of_library_type(node.name) if library_type(node.name) else None
        return self._name(path, node) if isinstance(node, tree.Name) else self._identifier(path, node)

    def code(self, path: Path) -> symbols.Code:
        """The code around the path. An expression that is part of none, as in `Tracks`, is given one."""
        code = self.analysis.code_around(path)
        if code is not None:
            return code
        last = path[-1].span
        syntax = next((node for node in path if isinstance(node, tree.Expression)), tree.ErrorExpression(last))
        scope = self.analysis.scopes[last.source.path]
        named = path[0].name.text if isinstance(path[0], tree.Entity | tree.Class) else ""
        owner = next((each for each in scope.types(named) if not isinstance(each, symbols.Enum)), None)
        return symbols.Code(kind="value", key="", title="", syntax=syntax, scope=scope, result=None, owner=owner)

    def observe(self, path: Path) -> Observation:
        code = self.code(path)
        if code.syntax not in self._observations:
            self._observations[code.syntax] = Observation(self.analysis.checker, code)
        return self._observations[code.syntax]

    def workflow(self, path: Path) -> symbols.Workflow | None:
        node = paths.innermost(path, tree.Workflow)
        found = node and self.analysis.declared.get(node.name.span)
        return found if isinstance(found, symbols.Workflow) else None

    def slots(self, path: Path) -> dict[str, symbols.Slot]:
        node = paths.innermost(path, tree.State)
        found = node and self.analysis.declared.get(node.name.span)
        return found.slots if isinstance(found, symbols.State) else {}

    def states_named_by(self, path: Path) -> dict[str, symbols.State]:
        """The workflow's states, if the path is in its `Initial` or `Accrues`."""
        top, workflow = path[0], self.workflow(path)
        in_setting = isinstance(top, tree.Workflow) and len(path) > 1 and path[1] in (top.initial, top.accrues)
        return workflow.states if workflow and in_setting else {}

    def events_named_by(self, path: Path) -> dict[str, symbols.Event]:
        """The events that could be meant, if the path ends at the `Ship` of `Workflow.Raise(row, Ship(...))`."""
        if len(path) > 1 and isinstance(path[-2], tree.Call) and path[-2].callee is path[-1]:
            path = path[:-1]
        match path[-3:]:
            case [tree.Call(callee=tree.MemberAccess() as callee, arguments=[row, second, *_]), argument, _] if (
                callee.name.text == "Raise" and argument is second
            ):
                owner = self.observe(path).owners.get(callee)
            case _:
                return {}
        if isinstance(owner, names.WorkflowName):
            return owner.workflow.events
        if not isinstance(owner, names.EngineName):
            return {}
        type_ = self.observe(path).types.get(row.value)
        flows = type_.entity.nearest_workflows() if isinstance(type_, types.EntityType) else []
        return {name: event for flow in flows for name, event in flow.events.items()}

    def created_type(self, path: Path) -> types.Type | None:
        """What the innermost `new` makes."""
        node = paths.innermost(path, tree.New)
        if node is not None and node.type is not None:
            return resolve_type(node.type, self.analysis.scopes[node.span.source.path], [])
        made = self.observe(path).values.get(node.span) if node else None
        return made[-1].type if made else None

    def _identifier(self, path: Path, node: tree.Identifier) -> Target | None:
        parent, text, workflow = path[-2], node.text, self.workflow(path)
        symbol: symbols.Symbol | list[symbols.Function] | None
        match parent:
            case tree.MemberAccess():
                return self._member(path, parent)
            case tree.Attribute():
                return Target(text, Kind.Property, USAGES[text]) if text in USAGES else None
            case tree.Goto():
                symbol = workflow and workflow.states.get(text)
            case tree.Subscribe(event=event) if event is node:
                symbol = workflow and workflow.events.get(text)
            case tree.Arm():
                symbol = (workflow and workflow.events.get(text)) or self.slots(path).get(text)
            case tree.MemberInitializer() | tree.Subpattern():
                owner = self._holder(path, node)
                symbol = owner and owner.member(text)
            case tree.SecurityRule():
                owner = self.code(path).owner
                symbol = owner and owner.member(text)
            case tree.Entity():
                symbol = self.code(path).owner
            case tree.Argument():
                symbol = self._parameter(path, text)
            case _:
                symbol = self.analysis.declared.get(node.span)
        if isinstance(symbol, symbols.Symbol):
            return targets.of_symbol(symbol)
        seen = self.observe(path)
        local = seen.declared.get(node.span) or seen.functions.get(node.span)
        return None if local is None else targets.of_local(text, local)

    def _holder(self, path: Path, node: tree.Identifier) -> symbols.Class | symbols.Entity | None:
        """The type whose member an initialiser or a property pattern names."""
        type_ = None
        if isinstance(path[-2], tree.MemberInitializer) and isinstance(path[-4], tree.New):
            type_ = self.created_type(path)
        match path[-3:-1]:
            case [tree.PropertyPattern(type=written), tree.Subpattern(path=[first, *_])] if written and first is node:
                type_ = resolve_type(written, self.code(path).scope, [])
        return None if type_ is None else owner_of(type_)

    def _parameter(self, path: Path, name: str) -> symbols.Parameter | None:
        """Of the call whose named argument the path ends at."""
        for value in self.observe(path).values.get(path[-3].span, ()):
            if (called := _called(value)) is not None:
                return next((each for each in called.parameters if each.name == name), None)
        return None

    def _member(self, path: Path, access: tree.MemberAccess) -> Target | None:
        seen, name = self.observe(path), access.name.text
        workflow = seen.context.code.workflow
        if isinstance(access.target, tree.This) and workflow is not None:
            return item_of(workflow) if name == "Item" else None
        owner = seen.owners.get(access)
        if owner is None:
            return None
        return self._overload(path[:-1], members.named(seen.context, owner, name))

    def _name(self, path: Path, node: tree.Name) -> Target | None:
        seen, text, parent = self.observe(path), node.text, path[-2]
        context, code = seen.context, seen.context.code
        if (symbol := self.states_named_by(path).get(text) or self.events_named_by(path).get(text)) is not None:
            return targets.of_symbol(symbol)
        match seen.owners.get(parent) if isinstance(parent, tree.MemberAccess) else None:
            case names.TypeName(type=types.Builtin()) | names.EngineName():
                return targets.of_library_type(text)
            case names.TypeName() if code.scope.types(text):
                return targets.of_symbol(code.scope.types(text)[0])
            case names.WorkflowName(workflow=workflow):
                return targets.of_symbol(workflow)
            case names.SlotName():
                slot = self.slots(path)[text]
                return targets.of_symbol(slot.event if slot.event.name == text else slot)
        local = seen.locals.get(node)
        if isinstance(local, typed.Local) and local.role == "user" and code.user_parameter is not None:
            return targets.of_symbol(code.user_parameter)
        if local is not None:
            return targets.of_local(text, local)
        if isinstance(parent, tree.Call) and (functions := names.find_functions(context, names.Name(node.span, text))):
            return self._overload(path, [targets.of_candidate(text, each) for each in functions])
        declared = code.owner and code.owner.member(text)
        if declared:
            return targets.of_symbol(declared[0] if isinstance(declared, list) else declared)
        if found := members.top_level(context, text):
            return found[0]
        built_in = names.find_value(context, names.Name(node.span, text))
        return None if built_in is None else Target(text, Kind.Property, f"{built_in.type} {text}")

    def _overload(self, path: Path, overloads: list[Target]) -> Target | None:
        """The one that the checker chose for what the path ends at, or the first if it chose none."""
        if not overloads:
            return None
        first, parent = overloads[0], path[-2]
        is_called = isinstance(parent, tree.Call) and parent.callee is path[-1]
        values = self.observe(path).values.get((parent if is_called else path[-1]).span, [])
        for value in reversed(values):
            if isinstance(value, typed.Call) and value.function.name == first.name:
                return targets.of_symbol(value.function)
            if isinstance(value, typed.LibraryCall) and value.member in value.member.owner.members.get(first.name, ()):
                chosen = specialize(library_candidate(value.member), value.type_arguments)
                return targets.of_candidate(first.name, chosen)
        if first.span is None and values and not types.has_error(values[-1].type):
            unsigned = first.signature == first.name
            if unsigned or isinstance(values[-1], typed.QueryOperator):
                return replace(first, signature=f"{values[-1].type} {first.name}{'(...)' * is_called}")
        return first


def item_of(workflow: symbols.Workflow) -> Target:
    type_ = workflow.entity.name if workflow.entity else types.ERROR
    return Target("Item", Kind.Property, f"{type_} this.Item", summary="The row that this run drives.")


def _called(value: typed.Expression) -> symbols.Function | symbols.Event | None:
    if isinstance(value, typed.Call):
        return value.function
    if isinstance(value, typed.NewObject):
        return value.constructor
    return value.event if isinstance(value, typed.RaiseEvent) else None
