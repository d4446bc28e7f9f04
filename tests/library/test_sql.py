"""Each SQL form gives what the Python form gives, wherever that does not throw."""

import itertools
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random

import apsw
import psycopg

from osyflow.library import declare, postgres, signatures
from osyflow.library.errors import OsyException
from osyflow.store.dialects import SQLITE
from osyflow.store.tables import Kind

MICROSECOND = timedelta(microseconds=1)
SAMPLES = {
    "string": ("text", Kind.TEXT, ["", "a", "A", " ßa🐝🐝é%\u2003", "🐝", "É%", "banana", "an"]),
    "char": ("text", Kind.TEXT, ["a", " "]),
    "bool": ("boolean", Kind.BOOLEAN, [True, False]),
    **dict.fromkeys(("byte", "int", "long"), ("bigint", Kind.INTEGER, [0, 1, 2, 3, 13, -5])),
    "double": ("double precision", Kind.DOUBLE, [0.0, 2.0, 2.5, -0.5, -1.25, 1234.5678]),
    "decimal": ("numeric", Kind.DECIMAL, [*map(Decimal, ["0", "2.5", "3.5", "-0.125", "1.10", "-7.0451", "0.35"])]),
    "Guid": ("uuid", Kind.GUID, ["0192aa00-0000-7000-8000-00000000000f"]),
    "DateTime": (
        "timestamptz",
        Kind.INSTANT,
        [datetime(2028, 1, 31, 23, 59, 59, 999999, UTC), datetime(1969, 3, 30, 0, 30, tzinfo=UTC)],
    ),
    "DateOnly": ("date", Kind.DATE, [date(2028, 2, 29), date(1950, 12, 31)]),
    "TimeOnly": ("time", Kind.TIME, [time(0, 0), time(23, 59, 58, 7001), time(8, 15)]),
    "TimeSpan": ("bigint", Kind.DURATION, [timedelta(200, 3723, 4005), -timedelta(0, 5400), timedelta(0)]),
}
for name in ("StringComparison", "MidpointRounding", "DateTimeKind"):
    SAMPLES[name] = ("text", Kind.TEXT, list(declare.find_class(name).members.values()))


def cases():
    for found in map(declare.find_type, declare.type_names()):
        for member in (member for member in found.declared.values() if member.sql):
            parsed = signatures.parse(member.signature)
            receiver = [found.name] * (not parsed.static and parsed.kind != "constructor")
            kinds = receiver + [each.type.name for each in parsed.parameters]
            combinations = list(itertools.product(*(SAMPLES[kind][2] for kind in kinds)))
            for values in Random(1).sample(combinations, min(len(combinations), 40)):
                try:
                    yield member, kinds, values, member.function(*values)
                except OsyException:
                    continue


def stored(value):
    return value // MICROSECOND if isinstance(value, timedelta) else str(value) if isinstance(value, str) else value


def agree(found, expected):
    if isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-14) or (math.isnan(found) and math.isnan(expected))
    return str(found) == str(expected) if isinstance(expected, Decimal) else found == stored(expected)


def test_postgresql_agrees_in_any_time_zone(postgres_url):
    wrong = {}
    with psycopg.connect(postgres_url, autocommit=True, cursor_factory=psycopg.RawCursor) as connection:
        connection.execute("SET TIME ZONE 'America/New_York'")
        for definition in postgres.functions_in("osy_upper( osy_lower( osy_substring(").values():
            connection.execute(definition)
        for member, kinds, values, expected in cases():
            if isinstance(expected, float) and not math.isfinite(expected) and "Sqrt" not in member.signature:
                continue  # PostgreSQL refuses to divide by zero, and to take a power that is not a number
            if isinstance(expected, str) and any("\ud800" <= unit <= "\udfff" for unit in expected):
                continue  # nor can its text hold half of a surrogate pair
            columns = ", ".join(f"CAST(${at + 1} AS {SAMPLES[kind][0]}) AS v{at}" for at, kind in enumerate(kinds))
            text = member.sql.postgres.format(*(f"v{at}" for at in range(len(kinds))))
            try:
                [found] = connection.execute(
                    f"SELECT {text} FROM (SELECT {columns}) t", [*map(stored, values)]
                ).fetchone()
            except psycopg.Error as error:
                wrong[member.key] = values, str(error)
                continue
            if not agree(found, expected):
                wrong[member.key] = values, found, expected
    assert not wrong, "\n".join(map(str, wrong.items()))


def test_sqlite_agrees():
    connection, wrong = apsw.Connection(":memory:"), {}
    for member, kinds, values, expected in cases():
        if member.sql.sqlite:
            text = member.sql.sqlite.format(*(f"?{at + 1}" for at in range(len(kinds))))
            given = [SQLITE.encode(SAMPLES[kind][1], value) for kind, value in zip(kinds, values, strict=True)]
            found, _ = connection.execute(f"SELECT {text}, ?{len(given)}", given).fetchone()
            if found != SQLITE.encode(SAMPLES[signatures.parse(member.signature).returns.name][1], expected):
                wrong[member.key] = values, found, expected
    assert not wrong, "\n".join(map(str, wrong.items()))
