"""Parses the signatures that `declare` describes. Only the compiler needs this."""

import re
from functools import cache
from typing import Literal

from msgspec import Struct


class TypeName(Struct, frozen=True):
    """A type as written. An array is named `[]`, with its element as the one argument. `void` is a name too."""

    name: str
    arguments: tuple[TypeName, ...] = ()
    nullable: bool = False


class Parameter(Struct, frozen=True):
    """`default` is the text of an optional parameter's value: `null`, `true`, `false` or an integer."""

    name: str
    type: TypeName
    modifier: Literal["", "this", "out", "params"] = ""
    default: str | None = None


class Signature(Struct, frozen=True):
    """`returns` is None for a constructor. Constants, operators and extension methods are static."""

    kind: Literal["constant", "property", "indexer", "constructor", "operator", "method"]
    name: str
    returns: TypeName | None
    static: bool = False
    type_parameters: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    settable: bool = False


class _Reader:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = [*reversed(re.findall(r"\w+|\[\]|\S", text))]

    def take(self) -> str:
        return self.tokens.pop()

    def accept(self, token: str) -> bool:
        found = self.tokens[-1:] == [token]
        if found:
            self.take()
        return found

    def type(self) -> TypeName:
        found = TypeName(self.take(), self.type_arguments(), self.accept("?"))
        while self.accept("[]"):
            found = TypeName("[]", (found,), self.accept("?"))
        return found

    def type_arguments(self) -> tuple[TypeName, ...]:
        arguments = []
        if self.accept("<"):
            while not self.accept(">"):
                arguments.append(self.type())
                self.accept(",")
        return tuple(arguments)

    def parameters(self, closer: str) -> tuple[Parameter, ...]:
        parameters = []
        while not self.accept(closer):
            modifier = next((word for word in _MODIFIERS if self.accept(word)), None)
            written, name = self.type(), self.take()
            parameters.append(Parameter(name, written, modifier or "", self.take() if self.accept("=") else None))
            self.accept(",")
        return tuple(parameters)


_MODIFIERS: tuple[Literal["this", "out", "params"], ...] = ("this", "out", "params")


@cache
def parse_type(text: str) -> TypeName:
    return _Reader(text).type()


@cache
def parse(text: str) -> Signature:
    reader = _Reader(text)
    if reader.accept("new"):
        reader.take()
        return Signature("constructor", "new", None, parameters=reader.parameters(")"))
    constant, static = reader.accept("const"), reader.accept("static")
    returns, name = reader.type(), reader.take()
    settable = text.endswith("set; }")
    if constant:
        return Signature("constant", name, returns, static=True)
    if name == "operator":
        symbol, _ = reader.take(), reader.take()
        return Signature("operator", f"operator {symbol}", returns, True, (), reader.parameters(")"))
    if reader.accept("["):
        return Signature("indexer", "this[]", returns, False, (), reader.parameters("]"), settable)
    type_parameters = tuple(argument.name for argument in reader.type_arguments())
    if reader.accept("("):
        return Signature("method", name, returns, static, type_parameters, reader.parameters(")"))
    return Signature("property", name, returns, static, settable=settable)
