"""How values and names look in each database. Imports no driver.

| Kind     | SQLite                                   | PostgreSQL                 |
|----------|------------------------------------------|----------------------------|
| TEXT     | TEXT                                     | text COLLATE "C"           |
| INTEGER  | INTEGER                                  | bigint                     |
| DOUBLE   | REAL; not-a-number is the text 'NaN'     | double precision           |
| DECIMAL  | TEXT, plain digits with the scale kept   | numeric                    |
| BOOLEAN  | INTEGER, 0 or 1                          | boolean                    |
| INSTANT  | INTEGER, microseconds since 1970 UTC     | timestamptz (session: UTC) |
| DATE     | TEXT, YYYY-MM-DD                         | date                       |
| TIME     | INTEGER, microseconds since midnight     | time                       |
| DURATION | INTEGER, microseconds                    | bigint, microseconds       |
| GUID     | TEXT                                     | uuid, read as `str`        |
| BYTES    | BLOB                                     | bytea                      |

Writes and overlays take Python values. The parameters and results of `read` and `transact` are database values: pass
them through `encoders` and `decoders`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal

import msgspec

from osyflow.store import decimal_keys
from osyflow.store.tables import ID, ORDER, Kind, Table, quote, quote_all

Converter = Callable[[Any], Any]

DECIMAL_COLLATION = "osy_decimal"
"""Compares decimal text by value, on the store's SQLite connections."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_json = msgspec.json.Encoder(enc_hook=str.__str__).encode  # the hook is for enums


class Dialect:
    """One database's SQL types and conversions.

    `encoders` (Python to database) and `decoders` hold only the kinds that need converting, and must not be given None.
    """

    name: Literal["sqlite", "postgresql"]
    types: Mapping[Kind, str]
    encoders: Mapping[Kind, Converter]
    decoders: Mapping[Kind, Converter]
    now: str
    """SQL for the database's live clock, as an INSTANT."""
    new_guid: str
    """SQL for a random GUID."""
    sigil: str
    """What the database's own placeholders start with."""
    differs: str
    """The operator for "not equal", where null equals null."""

    def encode(self, kind: Kind, value: Any) -> Any:
        encoder = self.encoders.get(kind)
        return value if value is None or encoder is None else encoder(value)

    def decode(self, kind: Kind, value: Any) -> Any:
        decoder = self.decoders.get(kind)
        return value if value is None or decoder is None else decoder(value)

    def row_decoder(self, kinds: Iterable[Kind]) -> Callable[[Sequence[Any]], list[Any]]:
        """A function from a result row to a new list of Python values. Build it once for each shape of row."""
        return _row_converter(kinds, self.decoders)

    def row_encoder(self, kinds: Iterable[Kind]) -> Callable[[Sequence[Any]], list[Any]]:
        """The reverse of `row_decoder`."""
        return _row_converter(kinds, self.encoders)

    def parameter(self, number: int, kind: Kind) -> str:
        """Placeholder `number` (from 1), typed for places where the database could not infer it."""
        raise NotImplementedError

    def among(self, sql: str, number: int, kind: Kind) -> str:
        """SQL for "`sql` is in the list that is parameter `number`", which `encode_list` makes."""
        raise NotImplementedError

    def encode_list(self, kind: Kind, values: Iterable[Any]) -> Any:
        """Python values, any number of them and none null, as one parameter for `among`."""
        raise NotImplementedError

    def equatable(self, sql: str, kind: Kind) -> str:
        """`sql` in the form that indexes hold: wrap both sides of `=` in it, and equal values are equal."""
        return sql

    def comparable(self, sql: str, kind: Kind) -> str:
        """`sql` in a form that `<` and ORDER BY judge by value, and that an index can serve."""
        return sql

    def collated(self, sql: str, kind: Kind) -> str:
        """`sql` itself, in a form that min and max judge by value."""
        return self.comparable(sql, kind)

    def literal(self, kind: Kind, value: Any) -> str:
        """A Python value as SQL, for definitions, which cannot have parameters."""
        raise NotImplementedError

    def overlaid(self, table: Table) -> str:
        """What to select from in place of an entity table, to see it as the overlay given to `read` does.

        It has the table's columns and `ORDER`, and needs an alias. It is a UNION ALL, which SQLite copies whole on the
        right of a LEFT JOIN: follow references with correlated subqueries instead.
        """
        columns = quote_all(table.names)
        stored, pending = quote(table.name), quote(pending_name(table.name))
        stored_order = f"(SELECT {ORDER} FROM {stored} AS osy_stored WHERE osy_stored.{ID} = osy_shown.{ID})"
        return (
            f"(SELECT {columns}, {ORDER} FROM {stored} AS osy_stored WHERE NOT EXISTS (SELECT 1 FROM {pending} AS"
            f" osy_hiding WHERE osy_hiding.{ID} = osy_stored.{ID} AND osy_hiding.osy_unit = ?0)"
            f" UNION ALL SELECT {columns}, CAST(coalesce({stored_order}, {ORDER}) AS {self.types[Kind.INTEGER]})"
            f" FROM {pending} AS osy_shown WHERE osy_unit = ?0 AND {ORDER} IS NOT NULL)"
        )


def is_a_number(double: str) -> str:
    """What goes before a double in an order. Both databases put not-a-number last, and C# puts it first."""
    return f"({double} <> 'NaN')"


def pending_name(table: str) -> str:
    """The table that holds the overlays' rows for an entity table."""
    return f"osy_pending_{table}"


def _row_converter(kinds: Iterable[Kind], converters: Mapping[Kind, Converter]) -> Callable[[Sequence[Any]], list[Any]]:
    steps = [(position, converters[kind]) for position, kind in enumerate(kinds) if kind in converters]
    if not steps:
        return list

    def convert(row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for position, converter in steps:
            value = values[position]
            if value is not None:
                values[position] = converter(value)
        return values

    return convert


def _decimal_text(value: Decimal) -> str:
    return format(value if value else value.copy_abs(), "f")


def _decode_instant(value: int | str) -> datetime:
    if isinstance(value, int):
        return _EPOCH + _MICROSECOND * value
    # SQLite's own date functions give text, so other writers are likely to store it.
    parsed = datetime.fromisoformat(value)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _encode_duration(value: timedelta) -> int:
    return value // _MICROSECOND


def _decode_duration(value: int | Decimal) -> timedelta:
    return _MICROSECOND * int(value)


def _text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _Sqlite(Dialect):
    def __init__(self) -> None:
        self.name = "sqlite"
        self.types = {
            **dict.fromkeys((Kind.TEXT, Kind.DECIMAL, Kind.DATE, Kind.GUID), "TEXT"),
            **dict.fromkeys((Kind.INTEGER, Kind.BOOLEAN, Kind.INSTANT, Kind.TIME, Kind.DURATION), "INTEGER"),
            Kind.DOUBLE: "REAL",
            Kind.BYTES: "BLOB",
        }
        self.encoders = {
            Kind.DOUBLE: lambda value: value if value == value else "NaN",  # SQLite would store null
            Kind.DECIMAL: _decimal_text,
            Kind.INSTANT: lambda value: (value - _EPOCH) // _MICROSECOND,
            Kind.DATE: date.isoformat,
            Kind.TIME: lambda value: ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond,
            Kind.DURATION: _encode_duration,
        }
        self.decoders = {
            Kind.DOUBLE: float,
            Kind.DECIMAL: Decimal,
            Kind.BOOLEAN: bool,
            Kind.INSTANT: _decode_instant,
            Kind.DATE: date.fromisoformat,
            Kind.TIME: lambda value: (datetime.min + _MICROSECOND * value).time(),
            Kind.DURATION: _decode_duration,
            Kind.BYTES: bytearray,
        }
        # These two go into defaults and triggers, so they use only what old sqlite3 shells have.
        self.now = "(CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)"
        self.new_guid = (
            "lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-'"
            " || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6)))"
        )
        self.sigil = "?"
        self.differs = "IS NOT"

    def parameter(self, number: int, kind: Kind) -> str:
        return f"?{number}"

    def among(self, sql: str, number: int, kind: Kind) -> str:
        element = "unhex(value)" if kind is Kind.BYTES else self.equatable("value", kind)
        return f"{self.equatable(sql, kind)} IN (SELECT {element} FROM json_each(?{number}))"

    def encode_list(self, kind: Kind, values: Iterable[Any]) -> str:
        encoder = (lambda value: value.hex()) if kind is Kind.BYTES else self.encoders.get(kind)
        return _json(list(map(encoder, values) if encoder else values)).decode()

    def equatable(self, sql: str, kind: Kind) -> str:
        return decimal_keys.key_sql(sql) if kind is Kind.DECIMAL else sql

    def comparable(self, sql: str, kind: Kind) -> str:
        return self.equatable(sql, kind)

    def collated(self, sql: str, kind: Kind) -> str:
        return f"({sql} COLLATE {DECIMAL_COLLATION})" if kind is Kind.DECIMAL else sql

    def literal(self, kind: Kind, value: Any) -> str:
        encoded = self.encode(kind, value)
        if encoded is None:
            return "NULL"
        if isinstance(encoded, str):
            return _text_literal(encoded)
        if kind is Kind.BYTES:
            return f"x'{encoded.hex()}'"
        return repr(encoded).replace("inf", "9e999") if kind is Kind.DOUBLE else str(int(encoded))


class _Postgresql(Dialect):
    def __init__(self) -> None:
        self.name = "postgresql"
        self.types = {
            Kind.TEXT: "text",
            Kind.INTEGER: "bigint",
            Kind.DOUBLE: "double precision",
            Kind.DECIMAL: "numeric",
            Kind.BOOLEAN: "boolean",
            Kind.INSTANT: "timestamptz",
            Kind.DATE: "date",
            Kind.TIME: "time",
            Kind.DURATION: "bigint",
            Kind.GUID: "uuid",
            Kind.BYTES: "bytea",
        }
        self.encoders = {Kind.DURATION: _encode_duration}
        self.decoders = {
            Kind.INSTANT: lambda value: value.astimezone(UTC),
            Kind.DURATION: _decode_duration,
            Kind.BYTES: bytearray,
        }
        self.now = "clock_timestamp()"
        self.new_guid = "gen_random_uuid()"
        self.sigil = "$"
        self.differs = "IS DISTINCT FROM"

    def parameter(self, number: int, kind: Kind) -> str:
        return f"?{number}::{self.types[kind]}"

    def among(self, sql: str, number: int, kind: Kind) -> str:
        return f"{sql} = ANY(?{number}::{self.types[kind]}[])"

    def encode_list(self, kind: Kind, values: Iterable[Any]) -> str:
        """The text of an array. Nulls are allowed here."""
        items = list(values)
        if kind is not Kind.DOUBLE and kind is not Kind.BYTES and kind is not Kind.DURATION:
            # JSON without escapes is also array syntax, and is written many times faster than the driver's arrays.
            try:
                encoded = _json(items).decode()
                if "\\" not in encoded:
                    return "{" + encoded[1:-1] + "}"
            except UnicodeEncodeError:
                pass  # refused with a clear message when it is sent
        texts = (None if item is None else self._text(kind, item) for item in items)
        quoted = ("null" if t is None else '"' + t.replace("\\", "\\\\").replace('"', '\\"') + '"' for t in texts)
        return "{" + ",".join(quoted) + "}"

    def comparable(self, sql: str, kind: Kind) -> str:
        return f'({sql} COLLATE "C")' if kind is Kind.TEXT else sql

    def literal(self, kind: Kind, value: Any) -> str:
        if value is None:
            return "NULL"
        return "E" + _text_literal(self._text(kind, value).replace("\\", "\\\\")) + "::" + self.types[kind]

    def _text(self, kind: Kind, value: Any) -> str:
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, date | time):
            return value.isoformat()
        return f"\\x{value.hex()}" if kind is Kind.BYTES else str(self.encode(kind, value))


SQLITE: Dialect = _Sqlite()
POSTGRESQL: Dialect = _Postgresql()
