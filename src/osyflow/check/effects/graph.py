"""The call graph: units of code, and the steps in each that do something or run another unit."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct, field

from osyflow.check import typed, types
from osyflow.check.symbols import Class, Code, Effect, Entity, Function, Model, Property
from osyflow.diagnostics import Span

WAITS = Effect.CHECKPOINT | Effect.WAIT

_INTRINSICS: dict[str, Effect] = {
    "UnitOfWork.Commit": Effect.CHECKPOINT,
    "Task.Delay": WAITS,
    "Task.WhenAll": WAITS,
    "Task.WhenAny": WAITS,
    "Workflow.Settle": Effect.TEST_ONLY,
    "Workflow.Restart": Effect.TEST_ONLY,
    "Background.Settle": Effect.TEST_ONLY,
}
_NEEDS_A_RUN = ("Workflow.Retarget", "Workflow.BeginSaga")
_LIBRARY = {"outside": Effect.OUTSIDE, "checkpoint": Effect.CHECKPOINT, "test-only": Effect.TEST_ONLY}


class Step(Struct, eq=False):
    """A place in a unit that has `effect` itself, or runs `target`, or both. `what` names it in a message.

    Making a lambda counts as running it. A junction's steps have no node, because nobody wrote them.
    """

    node: typed.Node | None
    span: Span
    what: str
    effect: Effect = Effect.NONE
    target: Unit | None = None
    needs_a_run: bool = False


class Unit(Struct, eq=False):
    """A `Code`, a lambda, a local function, or a junction such as a virtual method with all its overrides."""

    title: str
    resumable: bool
    """Whether a frame can be saved in it, so that its checkpoints are also its caller's."""
    code: Code | None = None
    """For a closure, the code that it stands in."""
    closure: typed.Closure | None = None
    steps: list[Step] = field(default_factory=list)
    invokes_delegates: bool = False
    effects: Effect = Effect.NONE
    reasons: dict[Effect, Step] = field(default_factory=dict)
    """For each effect, the first step of a shortest way to it."""

    @property
    def block(self) -> typed.Block | None:
        if self.closure is not None:
            return self.closure.body
        return self.code.checked.block if self.code and self.code.checked else None

    def __repr__(self) -> str:
        return f"<Unit {self.title}>"


class CallGraph:
    """Built from a model whose code has all been checked."""

    def __init__(self, model: Model) -> None:
        self.of_code = {code: Unit(code.title, code.kind in ("function", "body"), code) for code in model.code}
        self.of_closure: dict[typed.Closure, Unit] = {}
        self._junctions: dict[object, Unit] = {}
        for code in model.code:
            for closure in code.checked.closures if code.checked else ():
                title = "a lambda" if closure.name is None else f"'{closure.name}'"
                self.of_closure[closure] = Unit(title, closure.name is not None, code, closure)
        for unit in (*self.of_code.values(), *self.of_closure.values()):
            if unit.block is not None:
                self._read(unit, unit.block)
        owners: list[Class | Entity] = [*model.classes, *model.entities]
        methods = [method for owner in owners for overloads in owner.methods.values() for method in overloads]
        constructors = [constructor for declared in model.classes for constructor in declared.constructors]
        self.of_function = {
            function: self._function(function) for function in (*model.functions, *methods, *constructors)
        }

    def units(self) -> list[Unit]:
        return [*self.of_code.values(), *self.of_closure.values(), *self._junctions.values()]

    def _read(self, unit: Unit, block: typed.Block) -> None:
        written: set[typed.Node] = set()
        for node in typed.walk(block, into_closures=False):
            if isinstance(node, typed.Assign):
                written.add(node.target)
            elif isinstance(node, typed.Invoke) or (
                isinstance(node, typed.LibraryCall) and any(map(_is_stored_delegate, node.arguments))
            ):
                unit.invokes_delegates = True
            if isinstance(node, _EVENTFUL):
                unit.steps.extend(self._steps(node, "setter" if node in written else "getter"))

    def _steps(self, node: typed.Node, accessor: Literal["getter", "setter"]) -> Iterator[Step]:
        span = node.span
        if (own := _own_effect(node)) is not None:
            yield own
        for target in filter(None, self._targets(node, accessor)):
            effect = Effect.NONE
            if isinstance(node, typed.Call):
                effect = (WAITS if node.function.is_async else effect) | (
                    Effect.OUTSIDE if node.function.is_extern else effect
                )
            elif isinstance(node, typed.LocalCall) and node.closure.is_async:
                effect = WAITS
            yield Step(node, span, target.title, effect, target)

    def _targets(self, node: typed.Node, accessor: Literal["getter", "setter"]) -> list[Unit | None]:
        match node:
            case typed.Call(function=function, through_base=through_base):
                return [self._code(function.code) if through_base else self._function(function)]
            case typed.Lambda(closure=closure) | typed.LocalCall(closure=closure):
                return [self.of_closure.get(closure)]
            case typed.PropertyAccess(property=member, through_base=through_base):
                own = self._code(getattr(member, accessor)) if through_base else self._accessor(member, accessor)
                return [own, self._code(member.initializer) if member.is_static else None]
            case typed.Initialize(member=Property() as member):
                return [self._accessor(member, "setter")]
            case typed.ObjectField(target=None):
                owner = node.field.owner
                first = owner.static_constructor if isinstance(owner, Class) else None
                return [self._code(node.field.initializer), self._code(first)]
            case typed.NewObject(declaration=declared, constructor=constructor):
                return [self._instantiation(declared), self._function(constructor) if constructor else None]
            case typed.NewRow(entity=entity, members=members):
                given = {each.member for each in members}
                return [self._code(each.default) for each in entity.all_fields() if each.default and each not in given]
            case typed.SettingValue(declaration=declared):
                return [self._code(declared.setting_value) or self._bare_construction(declared)]
            case typed.PolicyCall(policy=policy):
                return [self._code(policy.code)]
        return []

    def _code(self, code: Code | None) -> Unit | None:
        return None if code is None else self.of_code.get(code)

    def _junction(self, key: object, title: str, span: Span, members: Callable[[], Iterable[Unit | None]]) -> Unit:
        if key not in self._junctions:
            junction = self._junctions[key] = Unit(title, resumable=True)
            junction.steps = [Step(None, span, member.title, target=member) for member in members() if member]
        return self._junctions[key]

    def _function(self, function: Function) -> Unit:
        own = self._code(function.code)
        if own is not None and not function.implementers and not function.authorize:
            return own

        def members() -> Iterator[Unit | None]:
            yield own
            yield from map(self._code, function.authorize)
            yield from (self._function(each) for each in function.implementers if isinstance(each, Function))

        return self._junction(function, own.title if own else f"'{function.name}'", function.span, members)

    def _accessor(self, member: Property, accessor: Literal["getter", "setter"]) -> Unit | None:
        own = self._code(getattr(member, accessor))
        if not member.implementers:
            return own

        def members() -> Iterator[Unit | None]:
            yield own
            yield from (self._accessor(each, accessor) for each in member.implementers if isinstance(each, Property))

        return self._junction((member, accessor), f"the property '{member.name}'", member.span, members)

    def _instantiation(self, declared: Class) -> Unit:
        """What `new` runs besides the constructor that it names."""

        def members() -> Iterator[Unit | None]:
            yield from (self._code(each.initializer) for each in declared.values.values() if not each.is_static)
            if declared.base is not None:
                yield (self._instantiation if declared.constructors else self._bare_construction)(declared.base)

        return self._junction(declared, f"'new {declared.name}'", declared.span, members)

    def _bare_construction(self, declared: Class) -> Unit:
        def members() -> Iterator[Unit | None]:
            yield self._instantiation(declared)
            yield from (self._function(each) for each in declared.constructors if each.needs_no_arguments)

        return self._junction((declared, "bare"), f"'new {declared.name}'", declared.span, members)


_EVENTFUL = (
    typed.Call,
    typed.Lambda,
    typed.LocalCall,
    typed.PropertyAccess,
    typed.Initialize,
    typed.ObjectField,
    typed.NewObject,
    typed.NewRow,
    typed.SettingValue,
    typed.PolicyCall,
    typed.LibraryCall,
    typed.Intrinsic,
    typed.Await,
    typed.AwaitRun,
    typed.Once,
    typed.Stub,
    typed.RunAs,
    typed.PrincipalValue,
)


def _is_stored_delegate(argument: typed.Expression) -> bool:
    return not isinstance(argument, typed.Lambda) and types.delegate_signature(argument.type) is not None


def _own_effect(node: typed.Node) -> Step | None:
    """The step, if the node is one of the language's or the library's operations that has an effect."""
    match node:
        case typed.LibraryCall(member=member) if member.effects:
            effect = Effect.NONE
            for name in member.effects:
                effect |= _LIBRARY.get(name, Effect.NONE)
            return Step(node, node.span, f"'{library_name(node)}'", effect) if effect else None
        case typed.Intrinsic(operation=operation) if operation in _INTRINSICS:
            return Step(node, node.span, f"'{operation}'", _INTRINSICS[operation])
        case typed.Intrinsic(operation=operation) if operation in _NEEDS_A_RUN:
            return Step(node, node.span, f"'{operation}'", needs_a_run=True)
        case typed.Await() | typed.AwaitRun():
            return Step(node, node.span, "'await'", WAITS)
        case typed.Once():
            return Step(node, node.span, "'Workflow.Once'", Effect.CHECKPOINT, needs_a_run=True)
        case typed.Stub():
            return Step(node, node.span, "'Stub'", Effect.TEST_ONLY)
        case typed.RunAs(caller=caller):
            return Step(node, node.span.to(caller.span), "'runas'", Effect.TEST_ONLY)
        case typed.PrincipalValue(principal=principal):
            return Step(node, node.span, f"the principal '{principal.name}'", Effect.TEST_ONLY)
    return None


def library_name(call: typed.LibraryCall) -> str:
    """`Http.Post`"""
    owner = call.member.owner
    return next(f"{owner.name}.{name}" for name, overloads in owner.members.items() if call.member in overloads)
