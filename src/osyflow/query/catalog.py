"""The statements of one program on one store, each written once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.library.declare import find_class
from osyflow.model.schema import Schema
from osyflow.query.statements import ANONYMOUS, SYSTEM, USER, Draft, Statement
from osyflow.store.dialects import Dialect

if TYPE_CHECKING:
    from osyflow.query.reader import Reader


_MOST_STATEMENTS = 4096  # a program can build queries of ever new shapes
_NONE: frozenset[str] = frozenset()


class Catalog:
    """`types` holds the program's enums, by the names that its plans use."""

    def __init__(self, schema: Schema, dialect: Dialect, types: Mapping[str, type]) -> None:
        self.schema = schema
        self.dialect = dialect
        self.statements: tuple[dict[Any, Statement], ...] = ({}, {}, {})
        """For each kind of caller."""
        self._types: dict[str, Any] = dict(types)
        self._names = {cls: name for name, cls in types.items()}

    def enum(self, name: str) -> Any:
        return self._types.get(name) or find_class(name)

    def name_enum(self, enum: type) -> str:
        name = self._names.setdefault(enum, enum.__qualname__)
        self._types[name] = enum
        return name


def prepare[Key: Hashable](reader: Reader, key: Key, compose: Callable[[Draft, Key], Statement]) -> Statement:
    """The statement for this caller with nothing pending. `key` must hold all that `compose` depends on."""
    caller = SYSTEM if reader.is_system else ANONYMOUS if reader.user_id is None else USER
    statements = reader.catalog.statements[caller]
    statement = statements.get(key)
    if statement is None:
        if len(statements) >= _MOST_STATEMENTS:
            statements.clear()
        statement = statements[key] = _write(reader, key, compose, _NONE)
    return statement


def execute[Key: Hashable](
    reader: Reader, key: Key, compose: Callable[[Draft, Key], Statement], arguments: Sequence[Any]
) -> Any:
    statement = prepare(reader, key, compose)
    if not statement.sql:
        return statement.finish([], reader, arguments)
    overlaid = reader.before_read(statement.tables)
    if overlaid:
        variants = statement.variants
        if overlaid not in variants:
            variants[overlaid] = _write(reader, key, compose, overlaid)
        statement = variants[overlaid]
    return statement.run(reader, arguments)


def _write[Key: Hashable](
    reader: Reader, key: Key, compose: Callable[[Draft, Key], Statement], overlaid: frozenset[str]
) -> Statement:
    caller = SYSTEM if reader.is_system else ANONYMOUS if reader.user_id is None else USER
    draft = Draft(reader.catalog, caller, overlaid)
    statement = compose(draft, key)
    if draft.routines:
        reader.define(list(draft.routines.values()))
    return statement
