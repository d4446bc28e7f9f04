"""`new`: rows, objects, library values, arrays and anonymous objects, with their initialisers."""

from collections.abc import Sequence

from osyflow.check import symbols, typed
from osyflow.check.code import calls, indexing, members, places, relations
from osyflow.check.code.context import Context, Operand, Pending, after, discard, invalid
from osyflow.check.code.conversions import as_position, convert, default_value, expect
from osyflow.check.code.lambdas import inferred_type
from osyflow.check.code.overloads import Binding, Site, bind
from osyflow.check.code.signatures import Candidate, Formal, declaration_of, function_candidate
from osyflow.check.code.written_types import value_type
from osyflow.check.report import quoted
from osyflow.check.types import (
    ERROR,
    EXCEPTION,
    INT,
    NULL,
    STRING,
    VOID,
    Anonymous,
    Builtin,
    ClassType,
    EntityType,
    Type,
    array_of,
    delegate_signature,
    has_error,
    is_named,
    is_value_type,
    underlying,
)
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_MESSAGE = Formal("message", STRING)
_NO_ARGUMENTS = [Candidate((), VOID)]
_EXCEPTION_CONSTRUCTORS = [
    *_NO_ARGUMENTS,
    Candidate((_MESSAGE,), VOID),
    Candidate((_MESSAGE, Formal("innerException", EXCEPTION)), VOID),
]


class _PendingNew(Pending):
    description = "'new()'"

    def __init__(self, context: Context, node: tree.New) -> None:
        self.context = context
        self.span = node.span
        self._node = node
        self._scope = context.scope

    def fits(self, target: Type, loose: bool) -> bool:
        return target != VOID

    def to(self, target: Type) -> typed.Expression:
        context = self.context
        around, context.scope = context.scope, self._scope
        created = _create(context, self._node, underlying(target))
        context.scope = around
        return created

    def natural(self) -> typed.Expression:
        self.discard()
        return self.context.error("cannot-infer", self.span, "the type of 'new()' cannot be inferred here", "Name it.")


def check_new(context: Context, node: tree.New) -> Operand:
    if node.type is None:
        return _PendingNew(context, node)
    return _create(context, node, underlying(value_type(context, node.type)))


def _create(context: Context, node: tree.New, type_: Type) -> typed.Expression:
    span = node.span
    items = () if node.initializer is None else node.initializer.items
    site = Site(span, str(type_), calls.check_arguments(context, node.arguments))
    if isinstance(type_, EntityType | ClassType):
        return _create_declared(context, type_, site, items)
    if isinstance(type_, Builtin) and is_named(type_, "List", "HashSet") and not node.arguments:
        elements = [
            item.values[0] for item in items if isinstance(item, tree.ElementInitializer) and len(item.values) == 1
        ]
        if len(elements) == len(items):
            return typed.Collection(
                span, type_, tuple([expect(context, each, type_.arguments[0]) for each in elements])
            )
    if delegate_signature(type_) is not None and len(site.arguments) == 1 and not items:
        return convert(context, site.arguments[0].operand, type_)
    is_declared = isinstance(type_, Builtin) and declaration_of(type_) is not None
    found = members.overloads(context, type_, "new", "constructor") if is_declared else ()
    if is_value_type(type_) and not node.arguments:
        created = default_value(type_, span)
    elif found:
        created = calls.call(context, site, found)
    else:
        discard(*(argument.operand for argument in site.arguments))
        created = invalid(span) if has_error(type_) else _refuse(context, span, type_, "has no constructor")
    return _with_items(context, created, items)


def _refuse(context: Context, span: Span, type_: Type, reason: str) -> typed.Invalid:
    message = f"'{type_}' {reason}, so 'new' cannot make one"
    return context.error("cannot-create", span, message, "Make a value of a concrete type instead.")


def constructors_of(declaration: symbols.Class) -> Sequence[Candidate]:
    """A class that declares none has the one without parameters, or for an exception those of its base."""
    is_exception = declaration.library_base is not None
    for current in declaration.lineage():
        declared = [function_candidate(each) for each in current.constructors if not each.is_static]
        if declared and (is_exception or current is declaration):
            return declared
        if declared:
            return [each for each in declared if all(formal.default is not None for formal in each.formals)] or declared
    return _EXCEPTION_CONSTRUCTORS if is_exception else _NO_ARGUMENTS


def bind_constructor(context: Context, declaration: symbols.Class, site: Site, *, is_new: bool) -> Binding | None:
    binding = bind(context, site, calls.usable(context, constructors_of(declaration)))
    constructor = None if binding is None else binding.candidate.target
    # One that is inherited is reached through the class's own implied constructor, which is public.
    if constructor is not None and (constructor.owner is declaration or not is_new):
        members.check_access(context, constructor, site.span)
    return binding


def chain_constructor(context: Context, declaration: symbols.Class, span: Span) -> typed.Expression | None:
    """The `: this(...)` or `: base(...)` with which a constructor begins, written or implied."""
    chained = context.code.chained
    assert context.this is not None
    span = span if chained is None else chained.span
    receiver = typed.Variable(span, context.this.type, context.this)
    target = declaration if chained is not None and chained.target == "this" else declaration.base
    this, context.this = context.this, None
    arguments = calls.check_arguments(context, () if chained is None else chained.arguments)
    site = Site(span, "base" if target is None else target.name, arguments)
    library_base = declaration.library_base
    if library_base is not None and (target is None or not any(each.constructors for each in target.lineage())):
        made = calls.call(context, site, members.overloads(context, library_base, "new", "constructor"))
        context.this = this
        return typed.InitializeException(span, VOID, receiver, made) if arguments else None
    binding = bind_constructor(context, target, site, is_new=False) if target else bind(context, site, _NO_ARGUMENTS)
    context.this = this
    if binding is None:
        return invalid(span)
    constructor = binding.candidate.target
    if constructor is None:
        return None
    return after(binding.effects, typed.Call(span, VOID, constructor, receiver, binding.arguments, True))


def _create_declared(
    context: Context, type_: EntityType | ClassType, site: Site, items: Sequence[tree.InitializerItem]
) -> typed.Expression:
    span = site.span
    if isinstance(type_, EntityType):
        binding = bind(context, site, _NO_ARGUMENTS)
        reason = "is abstract" * type_.entity.is_abstract
    else:
        declaration = type_.declaration
        binding = bind_constructor(context, declaration, site, is_new=True)
        kinds = {
            "an interface": declaration.is_interface,
            "static": declaration.is_static,
            "abstract": declaration.is_abstract,
        }
        reason = next((f"is {kind}" for kind, holds in kinds.items() if holds), "")
    if reason:
        _refuse(context, span, type_, reason)
    _check_repeats(context, items)
    plain = 0
    while plain < len(items) and _is_plain(type_, items[plain]):
        plain += 1
    assigned = [each for item in items[:plain] if (each := _initialize(context, type_, item)) is not None]
    created: typed.Expression
    if isinstance(type_, EntityType):
        _check_enums_given(context, type_.entity, items, span)
        created = typed.NewRow(span, type_, type_.entity, tuple(assigned))
    elif binding is None:
        created = typed.Invalid(span, type_)
    else:
        _check_required_given(context, declaration, items, span)
        created = typed.NewObject(
            span, type_, declaration, binding.candidate.target, binding.arguments, tuple(assigned)
        )
        created = after(binding.effects, created)
    return _with_items(context, created, items[plain:], checked_for_repeats=True)


def _is_plain(type_: Type, item: tree.InitializerItem) -> bool:
    """Whether it is `Member = value`, with a member that is not the library's."""
    if not isinstance(item, tree.MemberInitializer) or isinstance(item.value, tree.Initializer):
        return False
    return relations.library_base(type_) is None or members.declared_value(type_, item.name.text) is not None


def _check_repeats(context: Context, items: Sequence[tree.InitializerItem]) -> None:
    seen = set()
    for item in items:
        if isinstance(item, tree.MemberInitializer):
            if item.name.text in seen:
                context.error("duplicate-name", item.name.span, f"'{item.name.text}' is set twice", "Remove one.")
            seen.add(item.name.text)


def _member(context: Context, target: typed.Expression, name: tree.Identifier) -> typed.Expression:
    context.assigned = name.span
    if target.type == ERROR or members.has_member(context, target.type, name.text, static=False):
        found = members.read_member(context, target, name.text, name.span)
        if found is not None:
            return found
    return members.unknown_member(context, target.type, name, members.member_names(target.type))


def _initialize(context: Context, type_: Type, item: tree.InitializerItem) -> typed.Initialize | None:
    assert isinstance(item, tree.MemberInitializer)
    assert not isinstance(item.value, tree.Initializer)
    place = _member(context, typed.Invalid(item.span, type_), item.name)
    is_writable = places.check_writable(context, place, initializing=True)
    value = expect(context, item.value, place.type if is_writable else ERROR)
    if isinstance(place, typed.FieldAccess | typed.ObjectField):
        return typed.Initialize(item.span, place.field, value)
    return typed.Initialize(item.span, place.property, value) if isinstance(place, typed.PropertyAccess) else None


def _check_enums_given(
    context: Context, entity: symbols.Entity, items: Sequence[tree.InitializerItem], span: Span
) -> None:
    given = {item.name.text for item in items if isinstance(item, tree.MemberInitializer)}
    missing = [field for field in entity.all_fields() if field.must_be_given and field.name not in given]
    if missing:
        first = missing[0]
        message = f"a new '{entity.name}' needs a value for {quoted(field.name for field in missing)}"
        hint = f"Set it here, as in '{first.name} = {first.type}.<Member>', or give the field a default."
        context.error("enum-value-required", span, message, hint)


def _check_required_given(
    context: Context, declaration: symbols.Class, items: Sequence[tree.InitializerItem], span: Span
) -> None:
    given = {item.name.text for item in items if isinstance(item, tree.MemberInitializer)}
    values = (value for owner in declaration.lineage() for value in owner.values.values())
    if missing := [value.name for value in values if value.is_required and value.name not in given]:
        message = f"a new '{declaration.name}' needs a value for {quoted(missing)}"
        context.error("value-required", span, message, f"Set it here, as in '{{ {missing[0]} = ... }}'.")


def _with_items(
    context: Context,
    created: typed.Expression,
    items: Sequence[tree.InitializerItem],
    *,
    checked_for_repeats: bool = False,
) -> typed.Expression:
    if not items:
        return created
    if not checked_for_repeats:
        _check_repeats(context, items)
    effects: list[typed.Expression] = []
    held = context.spill(created, effects)
    _fill(context, held, items, effects)
    return after(effects, held)


def _fill(
    context: Context, target: typed.Expression, items: Sequence[tree.InitializerItem], effects: list[typed.Expression]
) -> None:
    for item in items:
        if isinstance(item, tree.ElementInitializer):
            operands = [context.operand(value) for value in item.values]
            effects.append(calls.call_method(context, target, "Add", operands, item.span))
            continue
        if isinstance(item, tree.MemberInitializer):
            place = _member(context, target, item.name)
        else:
            place = indexing.index(context, target, context.operand(item.index), item.span)
        if isinstance(item.value, tree.Initializer):
            _fill(context, context.spill(place, effects), item.value.items, effects)
        else:
            is_writable = places.check_writable(context, place, initializing=True)
            value = expect(context, item.value, place.type if is_writable else ERROR)
            effects.append(typed.Assign(item.span, place.type, place, value))


def check_new_array(context: Context, node: tree.NewArray) -> typed.Expression:
    span = node.span
    element = None if node.element_type is None else value_type(context, node.element_type)
    size = None if node.size is None else convert(context, as_position(context, context.operand(node.size)), INT)
    if node.elements is None:
        if element is None or size is None or element == ERROR:
            return invalid(span)
        return typed.NewArray(span, array_of(element), size, default_value(element, span))
    operands = [context.operand(each) for each in node.elements]
    if size is not None and not (isinstance(size, typed.Constant) and size.value == len(operands)):
        context.error("wrong-arguments", size.span, f"this array has {len(operands)} items", "Leave the size out.")
    element = element or inferred_type(operands)
    if element is None:
        discard(*operands)
        return context.error("cannot-infer", span, "these items have no type in common", "Name it: 'new T[] { ... }'.")
    items = tuple([convert(context, operand, element) for operand in operands])
    return invalid(span) if element == ERROR else typed.Collection(span, array_of(element), items)


def check_anonymous(context: Context, node: tree.AnonymousObject) -> typed.Expression:
    values: dict[str, typed.Expression] = {}
    for member in node.members:
        name, value = member.name, context.value(member.value)
        if value.type == NULL:
            value = context.error("cannot-infer", value.span, "null has no type", "Cast it, as in '(string)null'.")
        if name.text in values:
            context.error("duplicate-name", name.span, f"'{name.text}' is set twice", "Rename or remove one.")
        values[name.text] = value
    type_ = Anonymous(tuple((name, value.type) for name, value in values.items()))
    return invalid(node.span) if has_error(type_) else typed.NewAnonymous(node.span, type_, tuple(values.values()))
