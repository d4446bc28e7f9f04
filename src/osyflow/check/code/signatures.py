"""One shape for whatever can be called, and the library's declarations in the checker's own types."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import Struct

from osyflow.check import symbols, typed
from osyflow.check.types import Builtin, Nullable, Type, TypeVariable, array_of, nullable
from osyflow.library import declare, signatures
from osyflow.syntax import tree


class Literal(Struct, frozen=True):
    """A default that is written in a library signature."""

    value: typed.Value


class Formal(Struct, frozen=True):
    name: str
    type: Type
    mode: tree.ParameterMode = "value"
    default: symbols.Code | typed.Expression | Literal | None = None


class Candidate(Struct, frozen=True, eq=False):
    """One overload. Among those that fit, the lowest `rank` is preferred before arguments are compared."""

    formals: tuple[Formal, ...]
    returns: Type
    target: Any = None
    variables: tuple[str, ...] = ()
    """The type variables that a call has to supply."""
    bound: dict[str, Type] = {}
    """Those that the receiver has supplied."""
    is_static: bool = True
    extends: Type | None = None
    """For an extension method, the type of its first parameter, which `formals` leaves out."""
    rank: int = 0
    receiver: Type | None = None
    """The type of an extension method's receiver, if it takes part in inference."""

    def show(self, name: str) -> str:
        prefixes = {"value": "", "out": "out ", "ref": "ref ", "params": "params "}
        return f"{name}({', '.join(f'{prefixes[each.mode]}{each.type} {each.name}' for each in self.formals)})"


def formals_of(parameters: tuple[symbols.Parameter, ...]) -> tuple[Formal, ...]:
    return tuple([Formal(each.name, each.type, each.mode, each.default) for each in parameters])


def function_candidate(function: symbols.Function, rank: int = 0) -> Candidate:
    is_static = function.is_static or function.owner is None
    return Candidate(formals_of(function.parameters), function.returns, function, is_static=is_static, rank=rank)


def substitute(type_: Type, bound: Mapping[str, Type]) -> Type:
    if isinstance(type_, TypeVariable):
        return bound.get(type_.name, type_)
    if isinstance(type_, Builtin) and type_.arguments:
        return Builtin(type_.name, tuple([substitute(argument, bound) for argument in type_.arguments]))
    if isinstance(type_, Nullable):
        return nullable(substitute(type_.inner, bound))
    return type_


def is_open(type_: Type) -> bool:
    """Whether it holds a type variable."""
    if isinstance(type_, Builtin):
        return bool(type_.arguments) and any(map(is_open, type_.arguments))
    return isinstance(type_, TypeVariable)


@cache
def library_type(name: str, is_generic: bool = False) -> declare.LibraryType | None:
    return declare.find_type("T[]" if name == "Array" and is_generic else name)


def declaration_of(type_: Builtin) -> declare.LibraryType | None:
    return library_type(type_.name, bool(type_.arguments))


def _from_text(written: signatures.TypeName, variables: tuple[str, ...]) -> Type:
    if written.name in variables:
        return TypeVariable(written.name)
    arguments = tuple(_from_text(argument, variables) for argument in written.arguments)
    found = array_of(arguments[0]) if written.name == "[]" else Builtin(written.name, arguments)
    return nullable(found) if written.nullable else found


@cache
def library_bases(declared: declare.LibraryType) -> Mapping[str, Builtin]:
    """All of its bases by name, nearest first, in terms of its own type parameters."""
    direct = [_from_text(signatures.parse_type(text), declared.parameters) for text in declared.bases]
    bases = {base.name: base for base in direct if isinstance(base, Builtin)}
    for base in list(bases.values()):
        inner = declaration_of(base)
        if inner is not None:
            bound = dict(zip(inner.parameters, base.arguments, strict=False))
            for name, inherited in library_bases(inner).items():
                bases.setdefault(name, Builtin(name, tuple(substitute(each, bound) for each in inherited.arguments)))
    return bases


_WORDS: dict[str, typed.Value] = {"null": None, "true": True, "false": False}


@cache
def library_candidate(member: declare.Member) -> Candidate:
    """With its owner's type parameters still open. A property has no formals, and a constructor returns its owner."""
    signature = signatures.parse(member.signature)
    variables = member.owner.parameters + signature.type_parameters
    formals = []
    for parameter in signature.parameters:
        text = parameter.default
        default = None if text is None else Literal(_WORDS[text] if text in _WORDS else int(text))
        mode: tree.ParameterMode = "value"
        if parameter.modifier == "out" or parameter.modifier == "params":
            mode = parameter.modifier
        formals.append(Formal(parameter.name, _from_text(parameter.type, variables), mode, default))
    if signature.returns is None:
        returns: Type = Builtin(member.owner.name, tuple(map(TypeVariable, member.owner.parameters)))
    else:
        returns = _from_text(signature.returns, variables)
    is_static = signature.static or signature.kind == "constructor"
    return Candidate(tuple(formals), returns, member, signature.type_parameters, is_static=is_static)


def kind_of(member: declare.Member) -> str:
    return signatures.parse(member.signature).kind


def is_extension(member: declare.Member) -> bool:
    parameters = signatures.parse(member.signature).parameters
    return bool(parameters) and parameters[0].modifier == "this"


def is_settable(member: declare.Member) -> bool:
    return signatures.parse(member.signature).settable


def specialize(candidate: Candidate, bound: dict[str, Type], rank: int = 0, *, extension: bool = False) -> Candidate:
    """The candidate with the type variables that its receiver settles filled in."""
    formals = tuple(
        Formal(formal.name, substitute(formal.type, bound), formal.mode, formal.default) for formal in candidate.formals
    )
    return Candidate(
        formals[1:] if extension else formals,
        substitute(candidate.returns, bound),
        candidate.target,
        tuple(name for name in candidate.variables if name not in bound),
        bound,
        candidate.is_static and not extension,
        formals[0].type if extension else None,
        rank,
    )
