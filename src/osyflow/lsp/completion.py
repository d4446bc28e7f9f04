"""What could be written at the cursor."""

from collections.abc import Iterable, Mapping

from lsprotocol.types import CompletionItemKind as Kind

from osyflow.check import symbols, types
from osyflow.check.code import names
from osyflow.check.code.members import is_accessible, owner_of
from osyflow.check.declarations.attributes import USAGES
from osyflow.check.workflows.arms import ENGINE_TRIGGERS
from osyflow.library import declare
from osyflow.lsp import members, paths, targets
from osyflow.lsp.analysis import Analysis
from osyflow.lsp.documents import Document, joined
from osyflow.lsp.observing import Observation
from osyflow.lsp.repairs import MARK, Repair, repair
from osyflow.lsp.resolving import Resolver, item_of
from osyflow.lsp.targets import Target
from osyflow.syntax import tree

_IN_CODE = (
    "await break case catch const continue default do else false finally for foreach if in is nameof new null out "
    "ref return switch this throw true try using var void while"
)
_MEMBER_WORDS = "abstract async const override private protected public readonly static virtual void"
_WORDS_INSIDE: dict[type, str] = {
    tree.Workflow: "Tracks Initial Autostart Start event state terminal on Deadline Retry Accrues ServiceHours",
    tree.State: "enter exit on subscribe Expire complete",
    tree.Terminal: "Message enter",
    tree.Subscribe: "Candidates Requires Finished",
    tree.Requirement: "Must Message",
    tree.Finished: "Within Accrues Remind Unfinished",
    tree.Deadline: "Within Remind",
    tree.Expire: "Within Accrues",
    tree.Retry: "Attempts After MaxDelay",
    tree.Security: "allow deny message read create update delete when where",
    tree.App: "model tests use",
    tree.Enum: "",
}
_AT_TOP_LEVEL = (
    "app async class const entity enum extern interface namespace partial policy principal using void workflow"
)
_OUTCOMES = ("success", "error", "cancel")


def complete(documents: Mapping[str, Document], document: Document, offset: int) -> list[Target]:
    """The nearest names come first. The editor narrows them down to what has been typed."""
    piece, offset = document.find(offset)
    repaired = repair(piece, offset)
    if repaired is None:
        return []
    if _is_attribute(repaired):
        return [Target(name, Kind.Property, usage) for name, usage in USAGES.items()]
    edited = joined(document.source, [repaired.piece if each is piece else each for each in document.pieces])
    resolver = Resolver(Analysis([edited if each is document else each.parsed for each in documents.values()]))
    found = _in_workflow(resolver, repaired)
    unique: dict[str, Target] = {}
    for target in _elsewhere(resolver, repaired) if found is None else found:
        if target.name.isidentifier() and target.name != MARK:
            unique.setdefault(target.name, target)
    return list(unique.values())


def _is_attribute(repaired: Repair) -> bool:
    before = repaired.before
    if not repaired.opened or before[bracket := repaired.opened[-1]] != "[" or before[-1] not in ("[", ","):
        return False
    if bracket == 0:
        return True
    in_enum = before[bracket - 1] == "," and paths.innermost(repaired.path, tree.Enum) is not None
    return in_enum or (before[bracket - 1] in (";", "{", "}", "]") and not paths.innermost(repaired.path, tree.Block))


def _in_workflow(resolver: Resolver, repaired: Repair) -> Iterable[Target] | None:
    """After one of a workflow's own words. None if that is not where the cursor is."""
    workflow, path = resolver.workflow(repaired.path), repaired.path
    if workflow is None:
        return None
    previous = repaired.before[-1] if repaired.before else ""
    if previous == "goto" or resolver.states_named_by(path):
        return _all(workflow.states)
    if paths.innermost(path, tree.Block):
        return None
    if previous == "subscribe":
        return _all(workflow.events)
    if previous == "on":
        slots = resolver.slots(path)
        aliased = {slot.event.name for slot in slots.values()}
        events = {name: event for name, event in workflow.events.items() if name not in aliased}
        misplaced = ("Deadline",) if paths.innermost(path, tree.State) else ("Expire", "Complete")
        return [*_all(slots), *_all(events), *_words(each for each in ENGINE_TRIGGERS if each not in misplaced)]
    if previous == "terminal":
        return _words(_OUTCOMES)
    if previous in ("state", *_OUTCOMES):
        unused = workflow.enum.members if workflow.enum else {}
        return _all({name: member for name, member in unused.items() if name not in workflow.states})
    return None


def _elsewhere(resolver: Resolver, repaired: Repair) -> Iterable[Target]:
    path, previous = repaired.path, repaired.before[-1] if repaired.before else ""
    last = path[-1] if path else None
    if previous in (".", "?."):
        return _after_dot(resolver, path)
    if isinstance(last, tree.Name):
        if events := resolver.events_named_by(path):
            return _all(events)
        return _unset_members(resolver, path) or _in_scope(resolver, path, last)
    if isinstance(last, tree.Identifier):
        return _unset_members(resolver, path) if isinstance(path[-2], tree.MemberInitializer) else ()
    scope = resolver.analysis.scopes[repaired.piece.source.path]
    own = [targets.of_symbol(symbol) for name in scope.type_names() for symbol in scope.types(name)]
    known = [*own, *map(targets.of_library_type, declare.type_names())]
    if previous not in ("", ";", "{", "}", "]"):
        return known
    if paths.innermost(path, tree.Block):
        return [*known, *_words(_IN_CODE.split())]
    for node in reversed(path):
        if type(node) in _WORDS_INSIDE:
            return _words(_WORDS_INSIDE[type(node)].split())
        if isinstance(node, tree.Entity | tree.Class | tree.Interface):
            return [*known, *_words(f"{_MEMBER_WORDS}{' invariant security' * isinstance(node, tree.Entity)}".split())]
    return [*_words(_AT_TOP_LEVEL.split()), *known]


def _after_dot(resolver: Resolver, path: paths.Path) -> Iterable[Target]:
    if not path:
        return ()
    last, seen = path[-1], resolver.observe(path)
    if isinstance(last, tree.NamedType):
        return members.offered(seen.context, names.NamespaceName(last.span, last.qualifier))
    access = paths.innermost(path, tree.MemberAccess)
    if access is None or access.name is not last:
        return ()
    workflow = seen.context.code.workflow
    if isinstance(access.target, tree.This) and workflow is not None:
        return [item_of(workflow)]
    owner = seen.owners.get(access)
    is_tracked = isinstance(path[0], tree.Workflow) and path[0].tracks is access
    if is_tracked and isinstance(owner, names.TypeName) and isinstance(owner.type, types.EntityType):
        fields = owner.type.entity.all_fields()
        return [targets.of_symbol(field) for field in fields if isinstance(field.type, types.EnumType)]
    return () if owner is None else members.offered(seen.context, owner)


def _unset_members(resolver: Resolver, path: paths.Path) -> list[Target]:
    """What `new Order { ... }` could still set, if the path ends where such a member's name goes."""
    if len(path) < 4 or not isinstance(path[-4], tree.New) or not isinstance(braces := path[-3], tree.Initializer):
        return []
    if isinstance(path[-2], tree.MemberInitializer) and path[-2].name is not path[-1]:
        return []
    type_ = resolver.created_type(path)
    owner = None if type_ is None else owner_of(type_)
    if owner is None:
        return []
    given = {item.name.text for item in braces.items if isinstance(item, tree.MemberInitializer)}
    context = resolver.observe(path).context

    def can_set(member: object) -> bool:
        if isinstance(member, symbols.Field):
            return not member.is_id and member.tracked_by is None
        if isinstance(member, symbols.Variable) or (isinstance(member, symbols.Property) and member.writable):
            return not member.is_static and is_accessible(context, member.owner, member.access)
        return False

    found = (owner.member(name) for name in owner.member_names() if name not in given)
    return [targets.of_symbol(member) for member in found if isinstance(member, symbols.Symbol) and can_set(member)]


def _in_scope(resolver: Resolver, path: paths.Path, mark: tree.Name) -> Iterable[Target]:
    code = resolver.code(path)
    seen = Observation(resolver.analysis.checker, code, at=mark)
    for name, meaning in reversed(seen.visible.items()):
        yield targets.of_local(name, meaning)
    for name in code.owner.member_names() if code.owner else ():
        if member := code.owner and code.owner.member(name):
            yield targets.of_symbol(member[0] if isinstance(member, list) else member)
    yield from _all(code.state.slots if code.state else {})
    for name in code.scope.names():
        yield from members.top_level(seen.context, name)
    yield from map(targets.of_library_type, (*names.ENGINE_MEMBERS, *declare.type_names()))
    yield from _words(("IsAuthenticated", "IsAnonymous", *_IN_CODE.split(), *["goto"] * code.may_goto))


def _all(named: Mapping[str, symbols.Symbol]) -> list[Target]:
    return [targets.of_symbol(symbol) for symbol in named.values()]


def _words(words: Iterable[str]) -> list[Target]:
    return [Target(word, Kind.Keyword, "") for word in words]
