"""What the passes over declarations share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from osyflow.check import typed, types
from osyflow.check.code import CodeChecker, resolve_type
from osyflow.check.declarations.attributes import Attribute, Attributes, Place, wrong_arguments
from osyflow.check.names import Scope
from osyflow.check.report import Report, did_you_mean
from osyflow.check.symbols import Code, CodeKind, Model, Parameter, Symbol
from osyflow.check.types import Type
from osyflow.diagnostics import Label, Span
from osyflow.syntax import tree


class Attributed(Protocol):
    @property
    def span(self) -> Span: ...

    @property
    def attributes(self) -> tuple[tree.Attribute, ...]: ...


class Declarer:
    """The model under construction, and the means to read types, constants and names."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.model = Model()
        self.checker = CodeChecker(report.diagnostics)
        self.modifiers: dict[Symbol, frozenset[str]] = {}
        """Of each type, method and property, as written."""
        self.unknown_bases: set[Symbol] = set()
        """The types that lost a base to a mistake, so that nothing can be said of what they override."""
        self._postponed: list[Callable[[], None]] = []

    def postpone(self, action: Callable[..., None], *arguments: object) -> None:
        """Call `action` once every symbol has its type, which is when constants can be read."""
        self._postponed.append(lambda: action(*arguments))

    def run_postponed(self) -> None:
        for action in self._postponed:
            action()

    def result_type(self, written: tree.Type, scope: Scope) -> Type:
        return resolve_type(written, scope, self.report.diagnostics)

    def value_type(self, written: tree.Type, scope: Scope) -> Type:
        """As `result_type`, where `void` is a mistake."""
        found = self.result_type(written, scope)
        if found != types.VOID:
            return found
        self.report.error("void-value", written.span, "only a result can be 'void'", "Write a type of value.")
        return types.ERROR

    def code(
        self,
        kind: CodeKind,
        key: str,
        title: str,
        syntax: tree.Block | tree.Expression | tree.Arm,
        scope: Scope,
        result: Type,
        **surroundings: Any,
    ) -> Code:
        """A new `Code` of the model. `surroundings` are its other fields."""
        code = Code(kind=kind, key=key, title=title, syntax=syntax, scope=scope, result=result, **surroundings)
        self.model.code.append(code)
        return code

    def caller_rule(self, key: str, title: str, written: tree.Expression, scope: Scope, **surroundings: Any) -> Code:
        """A rule about the caller, written as a condition or as `u => condition`."""
        if not isinstance(written, tree.Lambda):
            return self.code("rule", key, title, written, scope, types.BOOL, **surroundings)
        user = self.user_type(written.span, title)
        if len(written.parameters) != 1:
            message = f"{title} takes one parameter, the caller"
            self.report.error("rule-parameters", written.span, message, "Write it as 'u => condition'.")
        if len(written.parameters) != 1 or user == types.ERROR:
            return self.code("rule", key, title, tree.ErrorExpression(written.span), scope, types.BOOL)
        [caller] = written.parameters
        if caller.type is not None and self.value_type(caller.type, scope) not in (user, types.ERROR):
            message = f"the caller is a '{user}'"
            self.report.error("rule-parameters", caller.type.span, message, f"Write '{user}', or leave the type out.")
        parameter = Parameter(name=caller.name.text, span=caller.name.span, type=user)
        return self.code("rule", key, title, written.body, scope, types.BOOL, user_parameter=parameter, **surroundings)

    def user_type(self, span: Span, needed_by: str) -> Type:
        if self.model.user_entity is not None:
            return types.EntityType(self.model.user_entity)
        message = f"{needed_by} needs a user entity, and the program has none"
        self.report.error("principal-missing", span, message, "Mark the entity that holds your users [Principal].")
        return types.ERROR

    def attributes(self, node: Attributed, place: Place, scope: Scope) -> Attributes:
        attributes = Attributes(node.attributes, place, self.report)
        for attribute in attributes.all("SuppressWarning"):
            self.postpone(self._silence, attribute, node.span, scope)
        return attributes

    def _silence(self, attribute: Attribute, declaration: Span, scope: Scope) -> None:
        for argument in attribute.arguments:
            if (code := self.text(attribute, argument, scope)) is not None:
                self.report.silence(code, attribute.node.span.to(declaration))

    def constant(self, written: tree.Expression, scope: Scope, **surroundings: Any) -> typed.Expression | None:
        """The expression folded as far as it goes, or None if it has a mistake, which is then reported.

        Only postponed work may call this.
        """
        before = len(self.report.diagnostics)
        code = Code(kind="value", key="", title="a constant", syntax=written, scope=scope, result=None, **surroundings)
        value = self.checker.check(code).expression
        sound = value is not None and not types.has_error(value.type) and len(self.report.diagnostics) == before
        return value if sound else None

    def argument(
        self, attribute: Attribute, written: tree.Expression, scope: Scope, wanted: type | tuple[type, ...], what: str
    ) -> Any:
        """The value of an attribute's argument, or None, after a report, if it is no constant of a wanted class."""
        value = self.constant(written, scope)
        if value is None:
            return None
        if isinstance(value, typed.Constant) and isinstance(value.value, wanted) and value.type != types.BOOL:
            return value.value
        wrong_arguments(attribute, f"needs {what} that is a constant, not '{written.span.text}'", self.report)
        return None

    def text(self, attribute: Attribute, written: tree.Expression, scope: Scope) -> str | None:
        found: str | None = self.argument(attribute, written, scope, str, "a string")
        return found

    def copy_text(self, attributes: Attributes, name: str, scope: Scope, symbol: Symbol, field: str) -> None:
        """In due course, set a field of the symbol to the first argument of `[name("text")]`, if that is there."""

        def copy(attribute: Attribute) -> None:
            if (text := self.text(attribute, attribute.arguments[0], scope)) is not None:
                setattr(symbol, field, text)

        if (attribute := attributes.get(name)) is not None and attribute.arguments:
            self.postpone(copy, attribute)

    def marked_once[Found: Symbol](self, attribute: Attribute, symbol: Found, first: Found | None) -> Found:
        """The bearer of an attribute that one declaration of a program may have."""
        if first is None or first is symbol:
            return symbol
        message = f"'{first.name}' and '{symbol.name}' are both marked [{attribute.name}]"
        related = [Label(first.span, "the first one")]
        self.report.error("attribute-repeated", attribute.node.span, message, "Keep it on one of them.", related)
        return first

    def one_of[Found: Symbol](
        self, found: Sequence[Found], what: str, name: str, span: Span, known: Iterable[str]
    ) -> Found | None:
        """The sole result of a lookup. `what` reads like "entity"."""
        if not found:
            hint = did_you_mean(name, known, "Declare it, or add the 'using' of its namespace.")
            self.report.error("unknown-name", span, f"there is no {what} '{name}'", hint)
            return None
        if len(found) > 1:
            related = [Label(symbol.span, f"it could be '{symbol.key}'") for symbol in found]
            self.report.error("ambiguous-name", span, f"'{name}' is ambiguous", "Write its namespace too.", related)
        return found[0]


def qualified(scope: Scope, name: str) -> str:
    return f"{scope.name}.{name}" if scope.name else name
