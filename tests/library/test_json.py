from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from osyflow.library.errors import JsonException
from osyflow.library.json import from_json, to_json
from osyflow.library.values import Type, make_enum

TIDE = Type("enum", "Tide", cls=make_enum("Tide", ["Ebb", "Flood"]))
ID = "0192aa00-0000-7000-8000-00000000000f"


@pytest.mark.parametrize(
    ("declared", "value", "text"),
    [
        (Type("decimal"), Decimal("7000000000000000000000.000100"), "7000000000000000000000.000100"),
        (Type("long"), 2**63 - 1, "9223372036854775807"),
        (Type("double"), 1e21, "1E+21"),
        (Type("string"), 'a"<+é😀\\\n/', r'"a\u0022\u003C\u002B\u00E9\uD83D\uDE00\\\n/"'),
        (Type("DateTime"), datetime(2030, 1, 2, 3, 4, 5, 600, UTC), '"2030-01-02T03:04:05.0006Z"'),
        (Type("DateOnly"), date(2030, 1, 2), '"2030-01-02"'),
        (Type("TimeOnly"), time(3, 4), '"03:04:00"'),
        (Type("TimeSpan"), timedelta(1, 2), '"1.00:00:02"'),
        (Type("bytes"), bytearray(b"\xfb\xff"), '"+/8="'),
        (TIDE, TIDE.cls.members["Flood"], '"Flood"'),
        (
            Type("dictionary", arguments=(Type("int"), Type("bool", nullable=True))),
            {2: None, 1: True},
            '{"2":null,"1":true}',
        ),
    ],
)
def test_a_value_survives_a_round_trip(declared, value, text):
    assert to_json(value, declared) == text
    assert repr(from_json(text, declared)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *(("int", text) for text in ("null", "true", "1.0", '"1"', "2147483648", "9" * 5000, "1 2", "")),
        *(("double", text) for text in ("NaN", "1e999", "9" * 400)),
        *(("decimal", text) for text in ("1e29", "1e999999999999999999999")),
        ("string", "1"),
        ("bytes", '"*"'),
        ("DateTime", '"01/02/2030"'),
        ("object", "[" * 100_000),
    ],
    ids=lambda text: text[:20],
)
def test_what_does_not_fit_is_a_json_exception(kind, text):
    with pytest.raises(JsonException):
        from_json(text, Type(kind))


def test_an_error_says_where_and_what_would_do():
    with pytest.raises(JsonException, match=r"one of Ebb, Flood. Path: \$\[1\]"):
        from_json('["ebb", 7]', Type("list", arguments=(TIDE,)))


def test_a_cycle_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(JsonException, match="cycle"):
        to_json(loop)


def test_a_row_is_found_by_its_id():
    assert from_json(f'"{ID.upper()}"', Type("entity", "Boat"), lambda of, key: (of.name, key)) == ("Boat", ID)
