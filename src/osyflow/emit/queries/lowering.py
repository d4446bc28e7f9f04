"""Typed expressions to plans."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from osyflow.check import symbols, typed, types
from osyflow.diagnostics import Label
from osyflow.emit.queries.arguments import Arguments, element_type, kind_of
from osyflow.emit.queries.host import Host
from osyflow.emit.queries.refusals import Untranslatable, refuse
from osyflow.library import signatures
from osyflow.model import plan

BOOL = plan.Kind("bool")

_CHAINING = frozenset(
    {"Where", "Select", "OrderBy", "OrderByDescending", "ThenBy", "ThenByDescending", "GroupBy"}
    | {"SelectMany", "Skip", "Take", "Distinct", "Order", "OrderDescending"}
)
_FINAL = frozenset(
    {"First", "FirstOrDefault", "Single", "SingleOrDefault", "Last", "LastOrDefault", "Contains"}
    | {"MinBy", "MaxBy", "ElementAt", "ElementAtOrDefault"}
    | {"Any", "All", "Count", "LongCount", "Sum", "Min", "Max", "Average"}
)
_TRANSPARENT = frozenset({"Include", "ToList", "ToArray", "AsEnumerable"})
_TAKING_A_VALUE = frozenset({"Skip", "Take", "Contains", "ElementAt", "ElementAtOrDefault"})
_SYNONYMS = {"Exists": "Any", "TrueForAll": "All", "Length": "Count", "ContainsKey": "Contains"}
_ABOUT_THE_CALLER = frozenset({"IsAuthenticated", "IsAnonymous", "Session.CurrentUser"})
_NUMBERS = frozenset({"int", "long", "double", "decimal"})
_PRINTABLE = frozenset({"string", "char", "int", "long", "decimal", "bool", "enum", "Guid"})
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})


class Lowering:
    """Lowers one query or rule. `trusted` is true in rules and policies, whose reads of rows must all happen in SQL."""

    def __init__(self, host: Host, *, trusted: bool) -> None:
        self.arguments = Arguments(host)
        self._host = host
        self._trusted = trusted
        self._bound: dict[typed.Local, plan.Expression] = {}
        self._assignable: set[typed.Local] = set()
        self._variables = 0
        self._inlining: list[symbols.Code] = []
        self._initialised: dict[types.Type, tuple[str, ...]] = {}

    def kind(self, type_: types.Type) -> plan.Kind:
        return kind_of(type_, self._host)

    def body(
        self, code: symbols.Code, bindings: Iterable[tuple[typed.Local | None, plan.Expression]]
    ) -> plan.Expression:
        """The value of a rule or a member, where some of its locals stand for given values."""
        body = code.checked
        assert body is not None
        if body.expression is None:
            raise Untranslatable(body.block.span, f"the statements of {code.title}")
        for local, value in (*bindings, (body.user, plan.User())):
            if local is not None:
                self._bound[local] = value
        self._assignable.update(body.locals)
        return self.value(body.expression)

    def query(self, expression: typed.Expression) -> plan.Expression:
        """A chain of operators that stands in ordinary code."""
        chain: list[typed.QueryOperator] = []
        while isinstance(expression, typed.QueryOperator):
            chain.append(expression)
            expression = expression.source
        result: plan.Expression
        if isinstance(expression, typed.QueryRoot):
            result = plan.Rows(expression.entity.name)
        elif isinstance(expression, typed.ChildRows):
            result = _children(self._immediate(expression.target), expression.collection)
        else:
            result = plan.Kept(self.arguments.add_immediate(self._host.value(expression)))
        for link in reversed(chain):
            if link.operator in _TAKING_A_VALUE:
                kind = self.kind(link.type) if link.operator in _FINAL else None
                result = plan.Apply(result, link.operator, -1, self._immediate(link.arguments[0]), kind)
            else:
                result = self._apply(link, result, link.operator, link.arguments)
        return result

    def value(self, expression: typed.Expression) -> plan.Expression:
        if isinstance(expression, typed.Constant) and isinstance(expression.value, bool | None):
            return plan.Constant(expression.value, self.kind(expression.type))
        if isinstance(expression, typed.Raise):
            if not types.is_named(expression.exception.type, "SwitchExpressionException"):
                raise refuse(expression)
            return plan.Operation("unmatched", (), self.kind(expression.type))
        if isinstance(expression, typed.NewAnonymous | typed.NewObject):
            return self._construct(expression)
        if not self._needs_database(expression):
            return plan.Argument(self.arguments.add_deferred(expression), self.kind(expression.type))
        if element_type(expression.type) is not None and not types.is_named(expression.type, "IGrouping"):
            raise Untranslatable(expression.span, "a list for each row (count it or aggregate it)")
        return self._dependent(expression)

    def _immediate(self, expression: typed.Expression) -> plan.Argument:
        return plan.Argument(self.arguments.add_immediate(self._host.value(expression)), self.kind(expression.type))

    def _needs_database(self, expression: typed.Expression) -> bool:
        for node in typed.walk(expression):
            if isinstance(node, typed.Variable):
                if node.local in self._bound:
                    return True
            elif self._trusted and _reads_rows(node, set()):
                return True
        return False

    def _dependent(self, node: typed.Expression) -> plan.Expression:
        match node:
            case typed.Variable():
                return self._bound[node.local]
            case typed.FieldAccess() | typed.ObjectField(target=typed.Expression()):
                assert node.target is not None
                return self._member(node, node.target, node.field.name)
            case typed.AnonymousAccess():
                return self._member(node, node.target, node.name)
            case typed.PropertyAccess(target=typed.Expression() as target, property=member):
                if member.is_auto:
                    return self._member(node, target, member.name)
                if member.getter is None or member.getter.checked is None or member.implementers:
                    raise Untranslatable(node.span, f"the virtual member '{member.name}'")
                return self._inline(node, member.getter, [(member.getter.checked.this, self.value(target))])
            case typed.PolicyCall():
                return self._expand(node, node.policy.code)
            case typed.Call(receiver=None, function=function) if self._trusted and not function.authorize:
                if function.code is not None:
                    return self._expand(node, function.code)
            case typed.Intrinsic(operation="IsAuthenticated"):
                return plan.Authenticated()
            case typed.Intrinsic(operation="IsAnonymous"):
                return plan.Operation("!", (plan.Authenticated(),), BOOL)
            case typed.Intrinsic(operation="Session.CurrentUser"):
                return plan.User()
            case typed.QueryOperator():
                return self._apply(node, self._sequence(node.source), node.operator, node.arguments)
            case typed.LibraryCall():
                return self._library(node)
            case typed.Sequence():
                for effect in node.effects:
                    self._assign(effect)
                return self.value(node.result)
            case typed.Assign():
                return self._assign(node)
            case typed.ConditionalAccess():
                subject = self._bound[node.local] = self.value(node.target)
                kind = self.kind(node.type)
                branches = plan.Constant(None, kind), self.value(node.access)
                return plan.Operation("?:", (_is_null(subject), *branches), kind)
            case typed.Convert():
                return self._convert(node)
            case typed.TypeTest() | typed.TryCast():
                return self._test_type(node)
        return self._operator(node)

    def _operator(self, node: typed.Expression) -> plan.Expression:
        kind = self.kind(node.type)
        match node:
            case typed.IsNull():
                test = _is_null(self.value(node.operand))
                return plan.Operation("!", (test,), BOOL) if node.negated else test
            case typed.Logical():
                operands = []
                with self.arguments.guarded():
                    for operand in node.operands:
                        operands.append(self.value(operand))
                        if isinstance(operands[-1], plan.Argument) and not self._needs_database(operand):
                            self.arguments.guard(operand, node.operator == "&&")
                return plan.Operation(node.operator, tuple(operands), BOOL)
            case typed.Conditional() if kind.name != "object" or _is_object_or_null(node):
                operands = [self.value(node.condition)]
                for branch, wanted in ((node.when_true, True), (node.when_false, False)):
                    with self.arguments.guarded():
                        if not self._needs_database(node.condition):
                            self.arguments.guard(node.condition, wanted)
                        operands.append(self.value(branch))
                return plan.Operation("?:", tuple(operands), kind)
            case typed.Coalesce() if kind.name != "object":
                return plan.Operation("??", (self.value(node.left), self.value(node.right)), kind)
            case typed.Unary():
                return plan.Operation(
                    "negate" if node.operator == "-" else node.operator, (self.value(node.operand),), kind
                )
            case typed.Binary() if self._can_apply(node):
                return plan.Operation(node.operator, (self.value(node.left), self.value(node.right)), kind)
            case typed.Concatenate():
                return plan.Operation("concat", tuple(self._text(node, part) for part in node.parts), kind)
        raise refuse(node)

    def _can_apply(self, node: typed.Binary) -> bool:
        left, right = self.kind(node.left.type).name, self.kind(node.right.type).name
        if node.operator in _COMPARISONS:
            anonymous = isinstance(node.operand_type, types.Anonymous)
            return not anonymous and not {left, right} & {"object", "bytes"}
        if node.operator in ("&", "|", "^"):
            return left in ("bool", "int", "long")
        if node.operator == "%":
            return left != "double"
        return node.operator in ("+", "-") or (node.operator in ("*", "/") and {left, right} <= _NUMBERS)

    def _text(self, whole: typed.Expression, part: str | typed.Hole) -> plan.Expression:
        if isinstance(part, str):
            return self.value(typed.Constant(whole.span, types.STRING, part))
        if not self._needs_database(part.value):
            return self.value(typed.Concatenate(part.span, types.STRING, (part,)))
        if part.format is not None or part.alignment is not None or self.kind(part.value.type).name not in _PRINTABLE:
            raise Untranslatable(part.span, f"the formatting of a '{part.value.type}'")
        return self.value(part.value)

    def _member(self, node: typed.Expression, target: typed.Expression, name: str) -> plan.Expression:
        owner = self.value(target)
        if name not in self._initialised.get(target.type, (name,)):
            raise Untranslatable(node.span, f"a read of '{name}', which no initialiser in the query sets")
        if isinstance(owner, plan.Argument) and owner.kind.name == "object":
            raise Untranslatable(node.span, f"a read of '{name}' from an object in memory")
        if not isinstance(node, typed.FieldAccess):
            return plan.Member(owner, name)
        kind = self.kind(node.field.type)
        member = plan.Member(owner, name, node.field.entity.name, kind)
        return plan.read_as_before(member, self._host.widened_to(node.field) or kind.name)

    def _assign(self, node: typed.Expression) -> plan.Expression:
        """Patterns and switch expressions give names to values, by assigning to locals of their own."""
        if isinstance(node, typed.Assign) and isinstance(node.target, typed.Variable):
            local = node.target.local
            if local.role == "temporary" or local in self._assignable:
                value = self._bound[local] = self.value(node.value)
                return value
        raise refuse(node)

    def _convert(self, node: typed.Convert) -> plan.Expression:
        source, target = self.kind(node.operand.type), self.kind(node.type)
        if node.kind in ("identity", "unwrap"):
            return self.value(node.operand)
        if node.kind == "cast" and source.name == target.name == "row":
            return plan.Narrow(self.value(node.operand), target.of)
        if node.kind == "enum" or (
            node.kind == "numeric" and types.underlying(node.type) not in (types.CHAR, types.BYTE)
        ):
            return plan.Operation("convert", (self.value(node.operand),), target)
        raise refuse(node)

    def _test_type(self, node: typed.TypeTest | typed.TryCast) -> plan.Expression:
        tested = node.tested if isinstance(node, typed.TypeTest) else types.underlying(node.type)
        value = self.value(node.operand)
        if isinstance(tested, types.EntityType) and isinstance(node.operand.type, types.EntityType):
            value = plan.Narrow(value, tested.entity.name)
        elif tested != types.underlying(node.operand.type):
            raise Untranslatable(node.span, f"a test for the type '{tested}'")
        return plan.Operation("!", (_is_null(value),), BOOL) if isinstance(node, typed.TypeTest) else value

    def _inline(
        self, use: typed.Expression, code: symbols.Code, bindings: Sequence[tuple[typed.Local | None, plan.Expression]]
    ) -> plan.Expression:
        if code in self._inlining:
            raise Untranslatable(use.span, f"{code.title}, which uses itself")
        outer = dict(self._bound)
        self._inlining.append(code)
        try:
            return self.body(code, bindings)
        except Untranslatable as refusal:
            refusal.uses.append(Label(use.span, f"{code.title} is used here"))
            raise
        finally:
            self._inlining.pop()
            self._bound = outer

    def _expand(self, node: typed.PolicyCall | typed.Call, code: symbols.Code) -> plan.Expression:
        """A policy, or a function that a rule calls, written out in place."""
        assert code.checked is not None
        values = [
            self.value(each) if element_type(each.type) is None else self._sequence(each) for each in node.arguments
        ]
        was_trusted, self._trusted = self._trusted, True
        if not was_trusted:
            values = [plan.Filtered(value) for value in values]
        result = self._inline(node, code, list(zip(code.checked.parameters, values, strict=True)))
        self._trusted = was_trusted
        return result if was_trusted else plan.Trusted(result)

    def _construct(self, node: typed.NewAnonymous | typed.NewObject) -> plan.Expression:
        """The database gives the members' values, and a closure makes the object from them."""
        parameters: list[typed.Local] = []
        columns: list[tuple[str, typed.Expression]] = []

        def supplied(name: str, value: typed.Expression) -> typed.Expression:
            # The closure itself makes such a thing as a new list, so that no two objects share it.
            is_object = self.kind(value.type).name == "object" and not isinstance(value, typed.NewAnonymous)
            if is_object and not self._needs_database(value):
                return value
            parameters.append(typed.Local(f"value{len(parameters)}", value.type, value.span, "parameter"))
            columns.append((name, value))
            return typed.Variable(value.span, value.type, parameters[-1])

        made: typed.Expression
        if isinstance(node, typed.NewAnonymous):
            assert isinstance(node.type, types.Anonymous)
            pairs = zip(node.type.members, node.values, strict=True)
            made = replace(node, values=tuple(supplied(name, value) for (name, _), value in pairs))
        else:
            arguments = tuple(supplied("", value) for value in node.arguments)
            members = tuple(replace(each, value=supplied(each.member.name, each.value)) for each in node.members)
            made = replace(node, arguments=arguments, members=members)
        names = self._initialised[node.type] = tuple(name for name, _ in columns)
        builder = self.arguments.add_immediate(self._host.closure(tuple(parameters), made))
        values = tuple(self.value(value) for _, value in columns)
        return plan.Construct(builder, names, values, isinstance(node, typed.NewAnonymous))

    def _library(self, node: typed.LibraryCall) -> plan.Expression:
        name, operands = parts_of(node)
        if operands and types.is_named(operands[0].type, "IGrouping") and name == "Key":
            return plan.Member(self.value(operands[0]), name)
        if operands and element_type(operands[0].type) is not None and _SYNONYMS.get(name, name) in _FINAL:
            return self._apply(node, self._sequence(operands[0]), _SYNONYMS.get(name, name), operands[1:])
        if name in ("ToString", "Label") and len(operands) == 1:
            receiver = operands[0]
            while isinstance(receiver, typed.Convert) and receiver.kind == "box":
                receiver = receiver.operand
            if self.kind(receiver.type).name in _PRINTABLE:
                return plan.Operation(
                    "text" if name == "ToString" else "label", (self.value(receiver),), self.kind(node.type)
                )
        kinds = [self.kind(each.type).name for each in (node, *operands)]
        if node.member.sql is None or "object" in kinds:
            raise Untranslatable(node.span, f"'{node.member.owner.name}.{name}' on each row")
        return plan.Call(node.member.key, tuple(map(self.value, operands)), self.kind(node.type))

    def _sequence(self, node: typed.Expression) -> plan.Expression:
        """What an operator inside a lambda applies to."""
        match node:
            case typed.QueryRoot():
                return plan.Rows(node.entity.name)
            case typed.ChildRows():
                return _children(self.value(node.target), node.collection)
            case typed.QueryOperator():
                return self._apply(node, self._sequence(node.source), node.operator, node.arguments)
            case typed.Convert(kind="identity" | "materialize") if element_type(node.operand.type) is not None:
                if not types.is_named(node.operand.type, "Dictionary"):
                    return self._sequence(node.operand)
        if not self._needs_database(node):
            index = self.arguments.add_deferred(node)
            if types.is_named(node.type, "Query"):
                return plan.Kept(index)
            element = element_type(node.type)
            if element is None or self.kind(element).name in ("object", "bytes"):
                raise Untranslatable(node.span, f"an operator on a '{node.type}' for each row")
            return plan.Items(index, self.kind(element))
        if isinstance(node, typed.LibraryCall):
            name, operands = parts_of(node)
            if name in _CHAINING | _TRANSPARENT and element_type(operands[0].type) is not None:
                return self._apply(node, self._sequence(operands[0]), name, operands[1:])
        elif isinstance(node, typed.Variable | typed.AnonymousAccess):
            return self._dependent(node)
        elif isinstance(node, typed.PropertyAccess) and node.target is not None:
            raise Untranslatable(node.span, f"the computed collection '{node.property.name}'")
        raise refuse(node)

    def _apply(
        self, node: typed.Expression, source: plan.Expression, operator: str, operands: Sequence[typed.Expression]
    ) -> plan.Expression:
        if operator in _TRANSPARENT:
            return source
        kind = self.kind(node.type) if operator in _FINAL else None
        if not operands and operator in ("Order", "OrderDescending"):
            self._require_comparable(node, element_type(node.type) or node.type)
            self._variables += 1
            return plan.Apply(
                source, operator.replace("Order", "OrderBy"), self._variables, plan.Variable(self._variables)
            )
        if not operands:
            return plan.Apply(source, operator, kind=kind)
        if operator == "GroupBy" and len(operands) == 2:
            return self._apply(
                node, self._apply(node, source, operator, operands[:1]), "GroupBy elements", operands[1:]
            )
        operand = operands[0]
        if len(operands) == 1 and operator in _TAKING_A_VALUE:
            if operator != "Contains" and self._needs_database(operand):
                raise Untranslatable(operand.span, f"'{operator}' with a count that differs from row to row")
            return plan.Apply(source, operator, -1, self.value(operand), kind)
        if len(operands) > 1 or not isinstance(operand, typed.Lambda) or len(operand.closure.parameters) != 1:
            raise Untranslatable(node.span, f"this form of '{operator}'")
        closure = operand.closure
        if closure.expression is None:
            raise Untranslatable(closure.span, "a lambda made of statements")
        self._variables += 1
        number = self._variables
        self._bound[closure.parameters[0]] = plan.Variable(number)
        self._assignable.update(closure.locals)
        body = self._joined(closure.expression) if operator == "SelectMany" else self.value(closure.expression)
        del self._bound[closure.parameters[0]]
        if operator.startswith(("OrderBy", "ThenBy", "Min", "Max")):
            self._require_comparable(closure.expression, closure.expression.type)
        if kind is not None and operator in ("MinBy", "MaxBy"):
            return _first_by(source, operator, number, body, kind)
        return plan.Apply(source, operator, number, body, kind)

    def _joined(self, node: typed.Expression) -> plan.Expression:
        """The rows that `SelectMany` gives for an element. SQLite has no lateral join, so they cannot be a subquery."""
        source = rows = self._sequence(node)
        while isinstance(source, plan.Apply) and source.operator in plan.ROW_BY_ROW:
            source = source.source
        if isinstance(source, plan.Apply):
            raise Untranslatable(node.span, f"'{source.operator}' inside 'SelectMany'")
        if not isinstance(source, plan.Rows | plan.Children):
            raise Untranslatable(node.span, "'SelectMany' of anything but an entity's rows or a child collection")
        return rows

    def _require_comparable(self, node: typed.Expression, type_: types.Type) -> None:
        if self.kind(type_).name in ("object", "row", "bytes"):
            raise Untranslatable(node.span, f"a comparison of '{type_}' values")


def _first_by(source: plan.Expression, operator: str, number: int, key: plan.Expression, kind: plan.Kind) -> plan.Apply:
    """`MinBy` or `MaxBy`, which both pass over null keys."""
    if operator == "MaxBy":
        ordered = plan.Apply(source, "OrderByDescending", number, key)
    else:
        ordered = plan.Apply(plan.Apply(source, "OrderBy", number, _is_null(key)), "ThenBy", number, key)
    return plan.Apply(ordered, "FirstOrDefault" if kind.nullable else "First", kind=kind)


def _children(parent: plan.Expression, collection: symbols.Collection) -> plan.Expression:
    return plan.Children(parent, collection.child.name, collection.foreign_key.name)


def _is_null(value: plan.Expression) -> plan.Expression:
    return plan.Operation("is null", (value,), BOOL)


def _is_object_or_null(node: typed.Conditional) -> bool:
    """Whether it is `condition ? new ... : null`, either way round."""
    branches = (node.when_true, node.when_false)
    makes = any(isinstance(each, typed.NewAnonymous | typed.NewObject) for each in branches)
    return makes and any(isinstance(each, typed.Constant) for each in branches)


def parts_of(node: typed.LibraryCall) -> tuple[str, tuple[typed.Expression, ...]]:
    """A member's name, and its receiver and arguments."""
    operands = node.arguments if node.receiver is None else (node.receiver, *node.arguments)
    return signatures.parse(node.member.signature).name, operands


def _reads_rows(node: typed.Node, seen: set[symbols.Code]) -> bool:
    """Whether the node itself, or any code that it calls, reads rows or asks who the caller is."""
    called: symbols.Code | None
    match node:
        case typed.Intrinsic():
            return node.operation in _ABOUT_THE_CALLER
        case typed.PropertyAccess(property=member):
            if isinstance(member.owner, symbols.Entity):
                return True
            called = member.getter
        case typed.Call():
            called = node.function.code
        case _:
            return isinstance(node, typed.FieldAccess | typed.QueryRoot | typed.ChildRows | typed.PolicyCall)
    if called is None or called.checked is None or called in seen:
        return False
    seen.add(called)
    return any(_reads_rows(inner, seen) for inner in typed.walk(called.checked.block))
