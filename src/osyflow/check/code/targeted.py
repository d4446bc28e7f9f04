"""Small expressions that take their type from where they go: `[...]`, `default`, `throw`, and choices among values."""

from collections.abc import Callable, Sequence

from osyflow.check import typed
from osyflow.check.code import relations
from osyflow.check.code.context import Context, Operand, Pending, describe, discard, invalid
from osyflow.check.code.conversions import as_list, convert, default_value, fits, retype
from osyflow.check.code.lambdas import inferred_type
from osyflow.check.code.signatures import declaration_of, library_candidate
from osyflow.check.types import ERROR, EXCEPTION, NULL, OBJECT, VOID, Builtin, Type, has_error, list_of
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_CONCRETE = frozenset({"List", "Array", "HashSet"})
_ABSTRACT = frozenset({"IEnumerable", "IList", "ICollection", "IReadOnlyList", "IReadOnlyCollection"})
_ONLY_EMPTY = frozenset({"Dictionary", "Queue", "Stack"})


def collection_element(target: Type) -> Type | None:
    """The type of the items, if `[...]` can be written for a `target`."""
    if isinstance(target, Builtin) and (target.name in _CONCRETE or target.name in _ABSTRACT):
        return target.arguments[0]
    return None


def construct(span: Span, type_: Builtin) -> typed.Expression:
    """A library type's constructor that needs no argument."""
    declared = declaration_of(type_)
    assert declared is not None
    candidates = map(library_candidate, declared.members["new"])
    chosen = next(each for each in candidates if all(formal.default is not None for formal in each.formals))
    bound = dict(zip(declared.parameters, type_.arguments, strict=True))
    defaults = tuple(default_value(formal.type, span) for formal in chosen.formals)
    return typed.LibraryCall(span, type_, chosen.target, None, defaults, bound)


class PendingCollection(Pending):
    description = "a collection"

    def __init__(self, context: Context, node: tree.Collection) -> None:
        self.context = context
        self.span = node.span
        self._items = [
            self._spread(item) if isinstance(item, tree.Spread) else context.operand(item) for item in node.elements
        ]
        self.values = [item for item in self._items if not isinstance(item, typed.Spread)]
        self.spread_types = [_spread_type(item) for item in self._items if isinstance(item, typed.Spread)]
        self._natural = self._best_element()

    def _spread(self, node: tree.Spread) -> typed.Spread | Operand:
        value = self.context.value(node.operand)
        element = relations.element_type(value.type)
        if element is None:
            message = f"'..' needs a sequence, but this is '{value.type}'"
            return self.context.error("not-a-sequence", node.span, message, "Remove the '..'.")
        return value if element == ERROR else typed.Spread(node.span, as_list(value, element))

    def _best_element(self) -> Type | None:
        stand_ins = [typed.Invalid(self.span, each) for each in self.spread_types]
        operands = [*self.values, *stand_ins]
        found = inferred_type(operands)
        if found is not None or any(isinstance(each, Pending) for each in operands):
            return found
        types = [each.type for each in operands if not isinstance(each, Pending) and each.type != NULL]
        return relations.common_base(types) if types else None

    def natural_type(self) -> Type | None:
        return None if self._natural is None else list_of(self._natural)

    def fits(self, target: Type, loose: bool) -> bool:
        element = collection_element(target)
        if element is None:
            return target in (OBJECT, ERROR) or self._is_empty_of(target)
        return all(relations.is_subtype(each, element) for each in self.spread_types) and all(
            fits(value, element, loose) for value in self.values
        )

    def _is_empty_of(self, target: Type) -> bool:
        return not self._items and isinstance(target, Builtin) and target.name in _ONLY_EMPTY

    def natural(self) -> typed.Expression:
        if self._natural is not None:
            return self.to(list_of(self._natural))
        self.discard()
        message = "the type of this collection's items cannot be inferred"
        return self.context.error("cannot-infer", self.span, message, "Declare its type, as in 'List<int> items = []'.")

    def to(self, target: Type) -> typed.Expression:
        if target == OBJECT:
            return self.to(list_of(self._natural or OBJECT))
        if isinstance(target, Builtin) and self._is_empty_of(target):
            return construct(self.span, target)
        element = collection_element(target)
        if element is None or not isinstance(target, Builtin):
            discard(*self.values)
            if has_error(target):
                return invalid(self.span)
            message = f"expected '{target}', but this is a collection"
            return self.context.error("type-mismatch", self.span, message, "'[...]' makes a list, an array or a set.")
        items = tuple([self._convert(item, element) for item in self._items])
        if has_error(target):
            return invalid(self.span)
        return retype(
            typed.Collection(self.span, target if target.name in _CONCRETE else list_of(element), items), target
        )

    def _convert(self, item: typed.Spread | Operand, element: Type) -> typed.Spread | typed.Expression:
        if not isinstance(item, typed.Spread):
            return convert(self.context, item, element)
        if not relations.is_subtype(_spread_type(item), element):
            message = f"expected items of type '{element}', but these are '{_spread_type(item)}'"
            return self.context.error("type-mismatch", item.span, message, "Convert them with 'Select' first.")
        return item


def _spread_type(spread: typed.Spread) -> Type:
    return relations.element_type(spread.operand.type) or ERROR


class PendingDefault(Pending):
    description = "'default'"

    def __init__(self, context: Context, span: Span) -> None:
        self.context = context
        self.span = span

    def fits(self, target: Type, loose: bool) -> bool:
        return target != VOID

    def to(self, target: Type) -> typed.Expression:
        return default_value(target, self.span)

    def natural(self) -> typed.Expression:
        message = "the type of 'default' cannot be inferred here"
        return self.context.error("cannot-infer", self.span, message, "Name the type, as in 'default(int)'.")


def thrown(context: Context, node: tree.Expression) -> typed.Expression:
    operand = context.operand(node)
    if isinstance(operand, Pending) or operand.type == NULL:
        return convert(context, operand, EXCEPTION)
    if relations.is_exception(operand.type):
        return operand
    message = f"only an exception can be thrown, but this is '{operand.type}'"
    return context.error("type-mismatch", node.span, message, "Write 'throw new Exception(\"...\")'.")


class PendingThrow(Pending):
    description = "'throw'"

    def __init__(self, context: Context, span: Span, exception: typed.Expression) -> None:
        self.context = context
        self.span = span
        self._exception = exception

    def fits(self, target: Type, loose: bool) -> bool:
        return True

    def to(self, target: Type) -> typed.Expression:
        return typed.Raise(self.span, target, self._exception)

    def natural(self) -> typed.Expression:
        return self.context.error("cannot-infer", self.span, "'throw' gives no value here", "Make it a statement.")


Build = Callable[[list[typed.Expression], Type], typed.Expression]


def choose(context: Context, span: Span, values: Sequence[Operand], build: Build) -> Operand:
    """An expression that gives one of `values`. If they have no type in common, the place that it goes to decides."""
    choice = _PendingChoice(context, span, values, build)
    found = choice.natural_type()
    has_own_type = any(not isinstance(value, Pending) and value.type != NULL for value in values)
    return choice.to(found) if found is not None and has_own_type else choice


class _PendingChoice(Pending):
    description = "a choice among values of different types"

    def __init__(self, context: Context, span: Span, values: Sequence[Operand], build: Build) -> None:
        self.context = context
        self.span = span
        self._values = [each if isinstance(each, Pending) else context.settle(each) for each in values]
        self._build = build
        self._fits: dict[tuple[Type, bool], bool] = {}
        self._natural = inferred_type(self._values)

    def natural_type(self) -> Type | None:
        return self._natural

    def fits(self, target: Type, loose: bool) -> bool:
        # Remembered, because each link of a long chain of `? :` asks the next.
        if (target, loose) not in self._fits:
            self._fits[target, loose] = target != VOID and all(fits(value, target, loose) for value in self._values)
        return self._fits[target, loose]

    def to(self, target: Type) -> typed.Expression:
        converted = [convert(self.context, value, target) for value in self._values]
        return invalid(self.span) if has_error(target) else self._build(converted, target)

    def natural(self) -> typed.Expression:
        if self._natural is not None:
            return self.to(self._natural)
        self.discard()
        message = f"there is no type that suits {' and '.join(dict.fromkeys(map(describe, self._values)))}"
        return self.context.error("cannot-infer", self.span, message, "Cast one of the values to the type you want.")
