"""What a bare name means. Names collide freely, so each position looks only for what can stand in it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.check.code import members
from osyflow.check.code.context import Context, LocalFunction, invalid, read
from osyflow.check.code.conversions import enum_names
from osyflow.check.code.signatures import Candidate, formals_of, function_candidate, library_type
from osyflow.check.code.written_types import BUILT_IN_NAMESPACES, SUBSTITUTES, type_of, value_type
from osyflow.check.report import did_you_mean, quoted
from osyflow.check.types import BOOL, OBJECT, Builtin, EntityType, Type, query_of
from osyflow.diagnostics import Span
from osyflow.library import declare
from osyflow.syntax import tree

ENGINE_MEMBERS: dict[str, tuple[str, ...]] = {
    "Workflow": (
        *("Run", "Raise", "Once", "Stop", "For", "Inbox", "BeginSaga"),
        *("Retarget", "Redeem", "IdempotencyKey", "Settle", "Restart"),
    ),
    "UnitOfWork": ("Commit", "Discard"),
    "Background": ("Settle",),
    "Task": ("Delay", "WhenAll", "WhenAny", "FromResult", "CompletedTask"),
    "Session": ("CurrentUser",),
    "App": ("Setting",),
    "Secret": (),
}
SLOT_MEMBERS = ("AnsweredBy", "CallbackUrl")
_ABSENT = SUBSTITUTES | {"Console": "Log.Information", "Debug": "Log.Debug", "Thread": "await Task.Delay"}
_MOST_ERRORS_WITH_ADVICE = 100
"""Advice searches every name in sight, which would be quadratic in a file full of mistakes."""


class TypeName(Struct, frozen=True):
    span: Span
    type: Type


class NamespaceName(Struct, frozen=True):
    span: Span
    parts: tuple[str, ...]


class WorkflowName(Struct, frozen=True):
    span: Span
    workflow: symbols.Workflow


class SlotName(Struct, frozen=True):
    span: Span
    name: str


class EngineName(Struct, frozen=True):
    """One of `ENGINE_MEMBERS`."""

    span: Span
    name: str


Qualifier = TypeName | NamespaceName | WorkflowName | SlotName | EngineName
"""What is no value, but can stand before a dot."""


class Name(Struct, frozen=True):
    """A name to look up, perhaps after a namespace."""

    span: Span
    text: str
    type_arguments: tuple[tree.Type, ...] = ()
    qualifier: tuple[str, ...] = ()


def owner_type(context: Context) -> Type | None:
    owner = context.code.owner
    return None if owner is None else type_of(owner)


def this(context: Context, span: Span) -> typed.Expression | None:
    return None if context.this is None else read(context.this, span)


def find_value(context: Context, name: Name) -> typed.Expression | None:
    """A local, a member of the enclosing type, a constant, a policy or a principal."""
    text, span = name.text, name.span
    if not name.qualifier:
        found = context.scope.find(text)
        if isinstance(found, typed.Local):
            return typed.Variable(span, found.type, found)
        if isinstance(found, typed.Expression):
            return typed.relocate(found, span)
        owner = owner_type(context)
        if owner is not None:
            declared = members.declared_value(owner, text)
            if declared is not None:
                target = None if members.is_static(declared) else this(context, span)
                return members.read_declared(context, target, declared, span)
            if context.this is not None and members.overloads(context, owner, text, "property"):
                return members.read_member(context, read(context.this, span), text, span)
    values = context.code.scope.values(text, name.qualifier)
    if values:
        return _ambiguous(context, name, values) if len(values) > 1 else _read_top_level(context, values[0], span)
    if text == "IsAuthenticated" or text == "IsAnonymous":
        return typed.Intrinsic(span, BOOL, "IsAnonymous" if text == "IsAnonymous" else "IsAuthenticated")
    return None


def _read_top_level(
    context: Context, value: symbols.Variable | symbols.Policy | symbols.Principal, span: Span
) -> typed.Expression | None:
    if isinstance(value, symbols.Principal):
        return typed.PrincipalValue(span, value.type, value)
    if isinstance(value, symbols.Policy):
        return None if value.parameters else typed.PolicyCall(span, BOOL, value, ())
    return invalid(span) if value.initializer is None else context.program.constant(value.initializer, span)


def _ambiguous(context: Context, name: Name, found: Sequence[symbols.Symbol]) -> typed.Invalid:
    message = f"'{name.text}' could be any of {quoted(symbol.key for symbol in found)}"
    return context.error("ambiguous-name", name.span, message, "Write its namespace before it.")


def find_functions(context: Context, name: Name) -> Sequence[Candidate]:
    """A local function, else methods of the enclosing type, else functions, else a policy."""
    text = name.text
    if not name.qualifier:
        found = context.scope.find(text)
        if isinstance(found, LocalFunction):
            return [found.candidate]
    owner = None if name.qualifier else owner_type(context)
    methods = () if owner is None else members.overloads(context, owner, text)
    if methods and isinstance(methods[0].target, symbols.Function):
        return methods
    scope = context.code.scope
    key = (scope, text, name.qualifier)
    functions = context.program.candidates.get(key)
    if functions is None:
        functions = context.program.candidates[key] = [
            *map(function_candidate, scope.functions(text, name.qualifier))
        ] or [
            Candidate(formals_of(policy.parameters), BOOL, policy)
            for policy in scope.values(text, name.qualifier)
            if isinstance(policy, symbols.Policy)
        ]
    if functions or methods or name.qualifier:
        return functions or methods
    return [candidate for candidate in members.overloads(context, OBJECT, text) if candidate.is_static]


def find_qualifiers(context: Context, name: Name) -> Iterator[Qualifier | typed.Invalid]:
    """Every meaning of the name that is no value, the program's own first."""
    text, span, qualifier = name.text, name.span, name.qualifier
    scope, state = context.code.scope, context.code.state
    if name.type_arguments:
        yield TypeName(span, value_type(context, tree.NamedType(span, text, name.type_arguments, qualifier)))
        return
    types = scope.types(text, qualifier)
    if types:
        yield TypeName(span, type_of(types[0])) if len(types) == 1 else _ambiguous(context, name, types)
    workflows = scope.workflows(text, qualifier)
    if workflows:
        yield WorkflowName(span, workflows[0]) if len(workflows) == 1 else _ambiguous(context, name, workflows)
    if state is not None and text in state.slots and not qualifier:
        yield SlotName(span, text)
    is_built_in = not qualifier or qualifier[0] in BUILT_IN_NAMESPACES
    if is_built_in and text in ENGINE_MEMBERS:
        yield EngineName(span, text)
    elif is_built_in and (declared := library_type(text)) is not None and not declared.parameters:
        yield TypeName(span, Builtin(declared.name))
    parts = (*qualifier, text)
    if parts[0] in BUILT_IN_NAMESPACES or scope.is_namespace(parts):
        yield NamespaceName(span, parts)


def before_dot(context: Context, name: Name, member: str) -> Qualifier | typed.Expression | None:
    """What the `name` of `name.member` means: the first of its meanings that has such a member, else the first."""
    diagnostics = context.program.diagnostics
    before = len(diagnostics)
    value = None if name.type_arguments else find_value(context, name)
    if value is not None and members.has_member(context, value.type, member, static=False):
        return value
    about_value = diagnostics[before:]
    del diagnostics[before:]
    first: Qualifier | typed.Expression | None = None
    for qualifier in find_qualifiers(context, name):
        if isinstance(qualifier, typed.Invalid) or _offers(context, qualifier, member):
            return qualifier
        first = first or qualifier
    if value is None or (isinstance(first, TypeName) and first.type == value.type and enum_names(value.type)):
        return first
    diagnostics.extend(about_value)
    return value


def _offers(context: Context, qualifier: Qualifier, member: str) -> bool:
    if isinstance(qualifier, TypeName):
        type_ = qualifier.type
        if members.has_member(context, type_, member, static=True):
            return True
        return isinstance(type_, EntityType) and (
            member in ("Include", "Update", "Delete", "Insert")
            or members.has_member(context, query_of(type_), member, static=False)
        )
    if isinstance(qualifier, WorkflowName):
        return member in workflow_members(qualifier.workflow)
    if isinstance(qualifier, EngineName):
        return member in engine_members(context, qualifier.name)
    return member in SLOT_MEMBERS if isinstance(qualifier, SlotName) else False


def engine_members(context: Context, name: str) -> Sequence[str]:
    return context.code.scope.model.secrets if name == "Secret" else ENGINE_MEMBERS[name]


def workflow_members(workflow: symbols.Workflow) -> list[str]:
    names = ["Run", "For", "Stop", "Raise"]
    for event in workflow.events.values():
        names += [f"Raise{event.name}"] + [f"Correlate{event.name}"] * (event.correlate is not None)
    return names


def unknown_name(context: Context, name: Name) -> typed.Invalid:
    text, span = name.text, name.span
    if context.after_syntax_error:
        return invalid(span)
    shown = ".".join((*name.qualifier, text))
    if len(context.program.diagnostics) > _MOST_ERRORS_WITH_ADVICE:
        return context.error("unknown-name", span, f"nothing here is named '{shown}'", "Declare it first.")
    if text in _ABSENT:
        return context.unsupported(span, f"'{text}'", f"Use '{_ABSENT[text]}'.")
    if _is_declared_later(context, text):
        message = f"'{text}' is used before it is declared"
        return context.error("unknown-name", span, message, "Move its declaration above this.")
    return context.error("unknown-name", span, f"nothing here is named '{shown}'", _next_step(context, text))


def _is_declared_later(context: Context, text: str) -> bool:
    return any(
        declarator.name.text == text
        for scope in context.scope.outward()
        for statement in scope.statements
        if isinstance(statement, tree.LocalDeclaration)
        for declarator in statement.declarators
    )


def _next_step(context: Context, text: str) -> str:
    code = context.code
    model = code.scope.model
    if text == "user":
        if code.kind == "rule":
            return "Mark the entity of your users with '[Principal]'."
        return "'user' is for rules and policies. Use 'Session.CurrentUser' here."
    if text == "actor":
        return "Only an arm of a workflow and a 'Requires' rule have an 'actor'."
    workflow = code.workflow
    if workflow is not None and any(text in state.slots for state in workflow.states.values()):
        return "A slot is known only in its own state's bodies and 'Requires' rules."
    if workflow is not None and workflow.entity is not None and workflow.entity.member(text) is not None:
        return f"Write 'this.Item.{text}'."
    for enum in model.enums:
        if text in enum.members:
            return f"Write '{enum.name}.{text}'."
    namespace = code.scope.missing_using(text)
    if namespace is not None:
        return f"Add 'using {namespace};' at the top of the file."
    known = [name for scope in context.scope.outward() for name in scope.names]
    known += [*code.scope.names(), *declare.type_names(), *ENGINE_MEMBERS, "IsAuthenticated", "IsAnonymous"]
    known += [] if code.owner is None else code.owner.member_names()
    known += [] if code.state is None else code.state.slots
    return did_you_mean(text, known, "Declare it first.")
