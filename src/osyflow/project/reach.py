"""Follows a checked workflow's code through all that it can call, and notes what it needs of the program around it."""

from collections.abc import Iterable

from msgspec import structs

from osyflow.check import symbols, typed, types
from osyflow.emit.adapting import ORDER_OPERATORS
from osyflow.project.requirements import FieldType, Needs

_SORTING = ("Order", "ThenBy", "Min", "Max", "Sort", "Compare", "BinarySearch")
_PARTS = (
    symbols.Workflow,
    symbols.State,
    symbols.Slot,
    symbols.Event,
    symbols.Budget,
    symbols.Reminder,
    symbols.Requirement,
)


def needs_of(workflows: Iterable[symbols.Workflow]) -> Needs:
    reach = _Reach()
    for workflow in workflows:
        reach.own_workflow(workflow)
    reach.follow()
    return reach.needs


class _Reach:
    def __init__(self) -> None:
        self.needs = Needs()
        self._seen: set[object] = set()
        self._pending: list[tuple[typed.Node, bool]] = []
        """Each with whether the database may be what evaluates it."""

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def own_workflow(self, workflow: symbols.Workflow) -> None:
        assert workflow.enum is not None
        self.needs.own[workflow.name] = None
        self._workflow(workflow)
        self._parts(workflow)
        when_stopped = next((state for state in workflow.states.values() if state.terminal == "cancel"), None)
        for state in filter(None, (workflow.initial, when_stopped)):
            self.needs.members[workflow.enum.key, state.name] = None
        for event in workflow.events.values():
            for parameter in event.parameters:
                self._type(parameter.type)

    def _parts(self, part: object) -> None:
        """All the code that is written in a workflow."""
        if isinstance(part, symbols.Code):
            self._code(part, in_query=part.kind == "rule" or part.key.endswith(".CorrelateOn"))
            if part.checked is not None and part.workflow is not None and part.workflow.enum is not None:
                moves = (node for node in typed.walk(part.checked.block) if isinstance(node, typed.Goto))
                self.needs.members |= {(part.workflow.enum.key, move.state): None for move in moves}
        elif isinstance(part, dict | list):
            for each in part.values() if isinstance(part, dict) else part:
                self._parts(each)
        elif isinstance(part, _PARTS):
            self._parts(list(structs.astuple(part)))

    def _code(self, code: symbols.Code | None, *, in_query: bool = False) -> None:
        if code is not None and code.checked is not None and self._is_new((code, in_query)):
            self._pending.append((code.checked.block, in_query))

    def follow(self) -> None:
        while self._pending:
            node, in_query = self._pending.pop()
            self._visit(node, in_query)
            for child in reversed([*typed.children(node)]):
                is_translated = isinstance(node, typed.QueryOperator) and isinstance(child, typed.Lambda)
                self._pending.append((child, in_query or is_translated))

    def _visit(self, node: typed.Node, in_query: bool) -> None:
        if isinstance(node, typed.Expression):
            self._type(node.type)
            self._note_order(node, in_query)
        for value in structs.astuple(node):
            if isinstance(value, symbols.Symbol):
                self._symbol(value, in_query)
        match node:
            case typed.TypeTest(tested=type_) | typed.Catch(type=type_):
                self._type(type_)
            case typed.EnumValue() if isinstance(enum := types.underlying(node.type), types.EnumType):
                self.needs.members[enum.enum.key, node.name] = None
            case typed.RaiseEvent():
                self.needs.events[node.workflow.name, node.event.name] = None
                self._code(node.event.correlate if node.row is None else None, in_query=True)
            case (
                typed.Assign(target=typed.FieldAccess(field=field)) | typed.Initialize(member=symbols.Field() as field)
            ):
                key = field.entity.name, field.name
                is_null = isinstance(node.value, typed.Constant) and node.value.value is None
                self.needs.written[key] = self.needs.written.get(key, False) or is_null
            case typed.NewRow():
                given = tuple(each.member.name for each in node.members)
                demanded = tuple(each.name for each in node.entity.all_fields() if each.required and not each.default)
                self.needs.creations[node.entity.name, given, demanded] = None

    def _note_order(self, node: typed.Expression, in_query: bool) -> None:
        found, used = self.needs.ordered, []
        match node:
            case typed.Binary() if in_query and node.operator in ORDER_OPERATORS:
                used = [node.operand_type]
            case typed.Convert(kind="enum") if in_query:
                found, used = self.needs.numbered, [node.type, node.operand.type]
            case typed.QueryOperator() if node.operator.startswith(_SORTING):
                used = [each.closure.returns for each in node.arguments if isinstance(each, typed.Lambda)] or [
                    node.type
                ]
            case typed.LibraryCall() if any(word in node.member.signature.partition("(")[0] for word in _SORTING):
                used = [*node.type_arguments.values(), *([node.receiver.type] if node.receiver else [])]
        for type_ in map(types.underlying, used):
            if isinstance(type_, types.EnumType):
                found[type_.enum.key] = None

    def _symbol(self, symbol: symbols.Symbol, in_query: bool) -> None:
        if not self._is_new((symbol, in_query)):
            return
        match symbol:
            case symbols.Field():
                self._field(symbol)
            case symbols.Collection():
                self._field(symbol.foreign_key)
            case symbols.Entity():
                self._type(types.EntityType(symbol))
            case symbols.Workflow():
                self._workflow(symbol)
            case symbols.Policy():
                self._code(symbol.code, in_query=True)
            case symbols.Class():
                self._code(symbol.setting_value)
            case symbols.Function():
                self._code(symbol.code, in_query=in_query)
                self.needs.externs |= {symbol.name: None} if symbol.is_extern else {}
            case symbols.Property():
                for code in (symbol.getter, symbol.setter):
                    self._code(code, in_query=in_query)
            case symbols.Variable():
                self._code(symbol.initializer)
        if isinstance(symbol, symbols.Member) and isinstance(symbol.owner, symbols.Class):
            self._type(types.ClassType(symbol.owner))
        for other in symbol.implementers if isinstance(symbol, symbols.Overridable) else ():
            self._symbol(other, in_query)

    def _workflow(self, workflow: symbols.Workflow) -> None:
        assert workflow.entity is not None
        assert workflow.field is not None
        self.needs.workflows[workflow.name] = workflow.entity.name, workflow.field.name
        self._type(types.EntityType(workflow.entity))
        self._field(workflow.field)

    def _field(self, field: symbols.Field) -> None:
        type_ = types.underlying(field.type)
        self._type(type_)
        self._type(types.EntityType(field.entity))
        if field.target is not None:
            held = FieldType("row", field.target.name)
        elif types.is_enum(type_):
            held = FieldType("enum", type_.enum.key if isinstance(type_, types.EnumType) else str(type_))
        else:
            held = FieldType("bytes" if type_ == types.BYTES else str(type_))
        self.needs.fields[field.entity.name, field.name] = held

    def _type(self, type_: types.Type) -> None:
        if not self._is_new(type_):
            return
        inside: Iterable[types.Type] = ()
        match type_:
            case types.EntityType(entity=entity):
                self.needs.entities[entity.name] = tuple(each.name for each in entity.lineage())[1:]
            case types.EnumType(enum=enum):
                self.needs.enums[enum.key] = {name: member.number for name, member in enum.members.items()}
            case types.ClassType():
                self._class(type_.declaration)
            case types.Nullable():
                inside = [type_.inner]
            case types.Builtin():
                inside = type_.arguments
            case types.Anonymous():
                inside = [each for _, each in type_.members]
        for each in inside:
            self._type(each)

    def _class(self, declaration: symbols.Class) -> None:
        """Initialisers run unnamed, and the library calls constructors, accessors and some methods by itself."""
        for owner in declaration.lineage():
            self._code(owner.static_constructor)
            for member in (*owner.values.values(), *owner.constructors):
                self._symbol(member, in_query=False)
                self._code(member.initializer if isinstance(member, symbols.Property) else None)
            for name in ("ToString", "Equals", "GetHashCode", "CompareTo", "Dispose"):
                for method in owner.methods.get(name, ()):
                    self._symbol(method, in_query=False)
