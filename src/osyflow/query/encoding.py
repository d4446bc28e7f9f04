"""Values on their way into and out of a statement."""

import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from osyflow.library.errors import ArgumentException
from osyflow.model.plan import Kind
from osyflow.model.schema import Field
from osyflow.store import tables
from osyflow.store.dialects import Dialect

if TYPE_CHECKING:
    from osyflow.query.catalog import Catalog

STORAGE = {
    **dict.fromkeys(("string", "char", "enum"), tables.Kind.TEXT),
    **dict.fromkeys(("int", "long"), tables.Kind.INTEGER),
    **dict.fromkeys(("Guid", "row"), tables.Kind.GUID),
    "bool": tables.Kind.BOOLEAN,
    "double": tables.Kind.DOUBLE,
    "decimal": tables.Kind.DECIMAL,
    "DateTime": tables.Kind.INSTANT,
    "DateOnly": tables.Kind.DATE,
    "TimeOnly": tables.Kind.TIME,
    "TimeSpan": tables.Kind.DURATION,
    "bytes": tables.Kind.BYTES,
}

STRING = Kind("string")
LONG = Kind("long")
GUID = Kind("Guid")

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_id_of = attrgetter("m_Id")


def field_kind(field: Field, catalog: Catalog) -> Kind:
    return Kind(field.kind, catalog.name_enum(field.enum) if field.kind == "enum" else field.target, field.nullable)


def encoder_of(kind: Kind, dialect: Dialect) -> Callable[[Any], Any] | None:
    """From an Osy# value that is not null to the database's. None if they are alike."""
    if kind.name == "row":
        return _id_of
    return _check_text if kind.name in ("string", "char") else dialect.encoders.get(STORAGE[kind.name])


def decoder_of(kind: Kind, catalog: Catalog) -> Callable[[Any], Any] | None:
    """The reverse of `encoder_of`, for all but rows."""
    if kind.name == "enum":
        enum = catalog.enum(kind.of)
        return lambda name: enum.members.get(name) or enum.at(int(name))
    return catalog.dialect.decoders.get(STORAGE[kind.name]) if kind.name in STORAGE else None


def list_encoder(kind: Kind, dialect: Dialect, *, keep_nulls: bool) -> Callable[[Iterable[Any]], Any]:
    """From a collection to the one parameter that holds it."""
    storage = STORAGE[kind.name]
    prepare = encoder_of(kind, dialect) if kind.name in ("row", "string", "char") else None

    def encode(values: Iterable[Any]) -> Any:
        items = [value for value in values if keep_nulls or value is not None]
        if prepare is not None:
            items = [None if item is None else prepare(item) for item in items]
        if keep_nulls and dialect.name == "sqlite":
            return dialect.encode_list(tables.Kind.TEXT, [dialect.encode(storage, item) for item in items])
        return dialect.encode_list(storage, items)

    return encode


def _check_text(text: str) -> str:
    if ("\0" in text or not text.isascii()) and _UNSTORABLE.search(text):
        raise ArgumentException("A query cannot use text that holds a NUL character or half of a surrogate pair.")
    return text
