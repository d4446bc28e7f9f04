"""The text of the module."""

from collections.abc import Iterator, Sequence
from typing import Any

from osyflow.app.arguments import field_type
from osyflow.data.constraints import takes_null
from osyflow.library.values import Enum, Type
from osyflow.model.program import Program
from osyflow.model.schema import Entity, Field
from osyflow.stubs.annotations import ANY, Annotations, is_usable

HEADER = "# Written by `osy stubs`. Run that again rather than editing this file."

_PRELUDE = f'''{HEADER}
# ruff: noqa
# fmt: off
# mypy: disable-error-code="override,overload-overlap,overload-cannot-match,no-overload-impl,empty-body"
"""The app's types. Use this module's `open` in place of `osyflow.open`. Its other names are for annotations only."""

import builtins as _b
import collections.abc as _abc
import concurrent.futures as _futures
import datetime as _datetime
import decimal as _decimal
import enum as _enum
import os as _os
import typing as _t
import uuid as _uuid

import osyflow


class _Dataclass(_t.Protocol):
    __dataclass_fields__: _t.ClassVar[_b.dict[_b.str, _t.Any]]


class _Row:
    def _asdict(self) -> _b.dict[_b.str, _t.Any]: ...


_Id: _t.TypeAlias = "_uuid.UUID | _b.str"
_User: _t.TypeAlias = "_Row | _Id | None"
'''
_OPEN = """

def open(path: _b.str | _os.PathLike[_b.str] = ".", db: _b.str | None = None, **options: _t.Any) -> App:
    return _t.cast(App, osyflow.open(path, db, **options))
"""
_USER = "user: _User = ..."
_ON_RUNS = {
    "start": (True, "osyflow.Run"),
    "stop": (True, "osyflow.Run"),
    "terminate": (False, "osyflow.Run"),
    "retry": (False, "osyflow.Run"),
    "run": (False, "osyflow.Run"),
    "ended": (False, "_futures.Future[osyflow.Run]"),
}
"""Whether each method takes a user, and what it gives."""

Signature = tuple[list[str], str]


def generate(program: Program) -> str:
    return _Writer(program).module()


def _literal(*names: str) -> str:
    return f"_t.Literal[{', '.join(map(repr, map(str, names)))}]"


def _method(name: str, signatures: Sequence[Signature], prefix: str = "") -> Iterator[str]:
    """With no signature, no call is right."""
    for parameters, returns in signatures or [(["_nothing: _t.Never", "/"], "_t.Never")]:
        yield from ["    @_t.overload"] * (len(signatures) > 1)
        yield f"    {prefix}def {name}({', '.join(['_self', *parameters])}) -> {returns}: ..."


def _properties(members: dict[str, str]) -> Iterator[str]:
    for name, annotation in members.items():
        if is_usable(name):
            yield f"    @_b.property\n    def {name}(self) -> {annotation}: ..."


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._types = Annotations()
        self._rows = {entity: self._types.of_class(entity.row_class) for entity in program.schema.entities.values()}

    def module(self) -> str:
        app = "\n".join(["\nclass App(osyflow.App):", *self._calls(), *self._data(), *self._runs()])
        # The list grows as classes turn out to hold others.
        return "\n".join([_PRELUDE, *(self._declaration(cls) for cls in self._types.pending), app]) + "\n" + _OPEN

    def _declaration(self, cls: Any) -> str:
        types = self._types
        name = types.names[cls]
        if issubclass(cls, Enum):
            return f"{name}: _t.TypeAlias = {_literal(*cls.members)}\n_T{name}: _t.TypeAlias = {name}\n"
        if entity := getattr(cls, "entity", None):
            base = types.names[entity.base.row_class] if entity.base else "_Row"
            members = {each.name: self._held(each) for each in entity.fields.values() if each.owner == entity.name}
        else:
            base = "_t.Protocol"  # so that an instance of a subclass fits too
            members = {each.attribute[2:]: types.given(each.type) for each in cls.shape().properties}
        body = "\n".join(_properties(members)) or "    pass"
        return f"\nclass {name}({base}):\n{body}\n\n\n_T{name}: _t.TypeAlias = {name}\n"

    def _type_of(self, field: Field) -> Type:
        declared = field_type(self._program.schema, field)
        return Type(declared.kind, declared.name, takes_null(field), cls=declared.cls)

    def _held(self, field: Field) -> str:
        if field.kind == "row":
            return "osyflow.Reference" + " | None" * takes_null(field)
        return self._types.given(self._type_of(field))

    def _calls(self) -> Iterator[str]:
        types = self._types
        plain = [
            ([f"_name: {_literal(name)}", *types.parameters(each.parameters, "user"), "*", _USER], each.returns)
            for name, overloads in self._program.functions.items()
            for each in overloads
            if not each.only_in_workflows
        ]
        signatures = [(parameters, types.given(returns)) for parameters, returns in plain]
        yield from _method("call", signatures)
        yield from _method("acall", signatures, "async ")
        yield from _method("submit", [(each, f"_futures.Future[{returns}]") for each, returns in signatures])

    def _keywords(self, fields: Sequence[Field], *reserved: str, creating: bool = False) -> list[str]:
        texts = []
        for field in fields:
            if is_usable(field.name) and field.name not in reserved:
                unset = field.default is None and not (field.tracked_by or field.stamp or takes_null(field))
                needed = creating and unset and field.kind in ("string", "bytes", "row", "enum")
                texts.append(f"{field.name}: {self._types.taken(self._type_of(field))}{' = ...' * (not needed)}")
        return [*texts, *[f"**_others: {ANY}"] * (len(texts) < len(fields))]

    def _data(self) -> Iterator[str]:
        create: list[Signature] = []
        get: list[Signature] = []
        find: list[Signature] = []
        update: list[Signature] = []
        for entity, row in reversed(self._rows.items()):  # a subtype's overload must come before its base's
            named, fields = f"_name: {_literal(entity.name)}", list(entity.fields.values())
            if not entity.is_abstract:
                create.append(([named, "/", "*", _USER, *self._keywords(fields, "user", creating=True)], row))
            get.append(([named, f"_row: {self._rows[entity.root]} | _Id", "/", "*", _USER], row))
            paging = ["skip: _b.int = ...", "take: _b.int | None = ..."]
            filters = self._keywords(fields, "user", "skip", "take")
            find.append(([named, "/", "*", _USER, *paging, *filters], f"_b.list[{row}]"))
            changeable = [field for field in fields[1:] if not (field.tracked_by or field.immutable or field.stamp)]
            update.append(([f"_row: {row}", "/", "*", _USER, *self._keywords(changeable, "user")], row))
        update.append((["_row: _Id", "/", "*", _USER, f"**_fields: {ANY}"], ANY))
        for name, signatures in {"create": create, "get": get, "find": find, "update": update}.items():
            yield from _method(name, signatures)
        yield from _method("delete", [(["_row: _Row | _Id", "/", "*", _USER], "None")])

    def _runs(self) -> Iterator[str]:
        workflows = self._program.workflows
        yield from _method("raise_event", [each for entity in reversed(self._rows) for each in self._raises(entity)])
        tracked = " | ".join([*dict.fromkeys(self._rows[each.entity] for each in workflows.values()), "_Id"])
        named = f"workflow: {_literal(*workflows) + ' | ' if workflows else ''}None = ..."
        for name, (has_user, returns) in _ON_RUNS.items():
            yield from _method(name, [([f"_row: {tracked}", "/", named, *["*", _USER] * has_user], returns)])

    def _raises(self, entity: Entity) -> Iterator[Signature]:
        tracking = [each for each in self._program.workflows.values() if each.entity in entity.lineage()]
        row = self._rows[entity]
        for workflow in tracking:
            for name, event in workflow.events.items():
                is_shared = sum(name in each.events for each in tracking) > 1
                names = [f"{workflow.name}.{name}", *[name] * (not is_shared)]
                key = ["key: _b.str | None = ..."] * all(each.name != "key" for each in event.parameters)
                arguments = self._types.parameters(event.parameters, "user")
                yield [f"_row: {row} | _Id", f"_event: {_literal(*names)}", *arguments, "*", _USER, *key], row
