"""What a name stands for, as an editor shows it."""

import re
from collections.abc import Sequence

from lsprotocol.types import CompletionItemKind as Kind
from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.check.code.context import LocalFunction
from osyflow.check.code.signatures import Candidate, kind_of, library_type
from osyflow.check.code.written_types import type_of
from osyflow.diagnostics import Span
from osyflow.library import declare
from osyflow.lsp.observing import LocalMeaning

_WRAPPING_TAGS = re.compile(r"</?(summary|remarks|para)>")


class Target(Struct, frozen=True):
    """`span` is that of the name in its declaration, and is None for what is built in."""

    name: str
    kind: Kind
    signature: str
    span: Span | None = None
    summary: str = ""

    def is_same(self, other: Target) -> bool:
        return self.span == other.span if self.span else self == other


def of_symbol(symbol: symbols.Symbol) -> Target:
    kind, signature = _heading(symbol)
    if isinstance(symbol, symbols.Field) and symbol.is_id:
        return Target(symbol.name, kind, signature, summary="The row's key.")
    summary = "" if isinstance(symbol, symbols.Parameter) else _comment_above(symbol.span)
    return Target(symbol.name, kind, signature, symbol.span, summary)


def _heading(symbol: symbols.Symbol) -> tuple[Kind, str]:
    name = symbol.name
    if isinstance(symbol, symbols.Member) and symbol.owner is not None:
        name = f"{symbol.owner.name}.{name}"
    match symbol:
        case symbols.Enum():
            return Kind.Enum, f"enum {name}"
        case symbols.EnumMember():
            return Kind.EnumMember, f"{symbol.enum.name}.{name} = {symbol.number}"
        case symbols.Entity() | symbols.Class():
            base = f" : {symbol.base.name}" if symbol.base else ""
            if isinstance(symbol, symbols.Entity):
                return Kind.Struct, f"entity {name}{base}"
            return (Kind.Interface, f"interface {name}") if symbol.is_interface else (Kind.Class, f"class {name}{base}")
        case symbols.Field():
            written = f"{symbol.type}".removesuffix("?") + "?" * symbol.nullable
            return Kind.Field, f"{written} {symbol.entity.name}.{name}"
        case symbols.Collection():
            return Kind.Field, f"{symbol.child.name}[] {symbol.entity.name}.{name}"
        case symbols.Property():
            return Kind.Property, f"{symbol.type} {name}"
        case symbols.Variable(is_const=True):
            value = f" = {symbol.initializer.syntax.span.text}" if symbol.initializer else ""
            return Kind.Constant, f"const {symbol.type} {name}{value}"
        case symbols.Variable():
            return Kind.Field, f"{symbol.type} {name}"
        case symbols.Function(is_constructor=True, owner=owner) if owner is not None:
            return Kind.Constructor, f"{type_of(owner)}{_parameters(symbol.parameters)}"
        case symbols.Function():
            words = "extern " * symbol.is_extern + "async " * symbol.is_async
            kind = Kind.Method if symbol.owner else Kind.Function
            return kind, f"{words}{symbol.returns} {name}{_parameters(symbol.parameters)}"
        case symbols.Parameter():
            return Kind.Variable, f"{symbol.type} {name}"
        case symbols.Policy():
            return Kind.Function, f"policy {name}{_parameters(symbol.parameters) if symbol.parameters else ''}"
        case symbols.Principal():
            return Kind.Constant, f"principal {name}"
        case symbols.Workflow():
            tracks = (
                f" {{ Tracks = {symbol.entity.name}.{symbol.field.name}; }}" if symbol.entity and symbol.field else ""
            )
            return Kind.Module, f"workflow {name}{tracks}"
        case symbols.State():
            return Kind.EnumMember, f"terminal {symbol.terminal} {name}" if symbol.terminal else f"state {name}"
        case symbols.Event():
            return Kind.Event, f"event {name}{_parameters(symbol.parameters)}"
        case symbols.Slot(event=event):
            alias = f" as {name}" * (name != event.name)
            return Kind.Event, f"subscribe {event.name}{_parameters(event.parameters)}{alias}"
    return Kind.Text, name


def _parameters(parameters: Sequence[symbols.Parameter | typed.Local]) -> str:
    def show(each: symbols.Parameter | typed.Local) -> str:
        default = each.default if isinstance(each, symbols.Parameter) else None
        text = f"{each.mode} {each.type} {each.name}".removeprefix("value ")
        return f"{text} = {default.syntax.span.text}" if default else text

    return f"({', '.join(map(show, parameters))})"


def _comment_above(name: Span) -> str:
    """The `///` lines over a declaration that starts its line. Attributes may stand among them."""
    source = name.source
    if set(source.text[source.line_bounds(name.line)[0] : name.start]) & set("{;"):
        return ""
    lines: list[str] = []
    for number in range(name.line - 1, 0, -1):
        line = Span(source, *source.line_bounds(number)).text.strip()
        if line.startswith("///"):
            lines.append(line[3:].removeprefix(" "))
        elif not (line.startswith("[") and line.endswith("]")):
            break
    return _WRAPPING_TAGS.sub("", "\n".join(reversed(lines))).strip()


def of_local(name: str, meaning: LocalMeaning | typed.Closure) -> Target:
    if isinstance(meaning, LocalFunction):
        meaning = meaning.closure
    if isinstance(meaning, typed.Closure):
        signature = f"{meaning.returns} {name}{_parameters(meaning.parameters)}"
        return Target(name, Kind.Function, signature, meaning.span, _comment_above(meaning.span))
    if isinstance(meaning, typed.Expression):
        return Target(name, Kind.Constant, f"const {meaning.type} {name} = {meaning.span.text}")
    is_written = meaning.role in ("variable", "parameter")
    return Target(name, Kind.Variable, f"{meaning.type} {name}", meaning.span if is_written else None)


def of_candidate(name: str, candidate: Candidate) -> Target:
    """An overload. One of the library is shown with the type arguments that its receiver gives it."""
    member = candidate.target
    if not isinstance(member, declare.Member):
        return of_symbol(member)
    if kind_of(member) == "method":
        return Target(name, Kind.Method, f"{candidate.returns} {member.owner.name}.{candidate.show(name)}")
    return Target(name, Kind.Property, f"{candidate.returns} {member.owner.name}.{name}")


def of_library_type(name: str) -> Target:
    declared = library_type(name)
    if declared is None:
        return Target(name, Kind.Class, name)
    parameters = f"<{', '.join(declared.parameters)}>" * bool(declared.parameters)
    word = {"static": "static class", "exception": "class"}.get(declared.kind, declared.kind)
    kind = Kind.Enum if declared.kind == "enum" else Kind.Class
    return Target(name, kind, f"{word} {declared.name}{parameters}", summary=declared.summary)
