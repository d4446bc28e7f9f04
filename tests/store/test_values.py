import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from osyflow.library.errors import ArgumentException, DivideByZeroException, OverflowException
from osyflow.library.values import make_enum
from osyflow.store.errors import StoreError
from osyflow.store.protocol import Routine
from osyflow.store.tables import ORDER, Column, Kind, Table, quote
from osyflow.store.writes import Guard, Insert, UniqueViolation
from tests.store.shop import ID, SAMPLE, guid, key, land, outsider, shelf

VALUES = {
    Kind.TEXT: ["", "NULL", "null", "2024-01-02", "it's ?1 $1 %s", 'a"b\\c\n{,}\t\x01', "é𝄞 ", " 007 "],
    Kind.INTEGER: [0, 2**63 - 1, -(2**63)],
    Kind.DOUBLE: [0.1, 1e308, 5e-324, 3.0, math.inf, -math.inf, math.nan],
    Kind.DECIMAL: [Decimal(text) for text in ("100.00", "0.0", "-1234567890123456789012345.678", "1E-28")],
    Kind.BOOLEAN: [True, False],
    Kind.INSTANT: [
        datetime(2031, 3, 30, 1, 2, 3, 456789, UTC),
        datetime.min.replace(tzinfo=UTC),
        datetime.max.replace(tzinfo=UTC),
    ],
    Kind.DATE: [date.min, date.max],
    Kind.TIME: [time.min, time.max],
    Kind.DURATION: [timedelta(microseconds=-1), timedelta(days=36500, microseconds=1)],
    Kind.GUID: [guid(2**127 + 10)],
    Kind.BYTES: [bytearray(), bytearray(b'\x00\xff"\\')],
}


def sample(number, kind, value):
    return Insert(SAMPLE, (guid(number), *(value if each is kind else None for each in Kind)))


@pytest.mark.parametrize("kind", Kind)
def test_values_keep_their_type_and_scale_and_can_be_expected(store, kind):
    values = [*VALUES[kind], None]
    land(store, *(sample(number, kind, value) for number, value in enumerate(values)))
    stored = store.read(f'SELECT {quote(kind.value)} FROM "order" ORDER BY {ORDER}')
    assert [repr(store.dialect.decode(kind, value)) for (value,) in stored] == [repr(value) for value in values]

    right = [[Guard(SAMPLE, key(number), {kind.value: value})] for number, value in enumerate(values)]
    assert store.commit(right) == [None] * len(values)
    wrong = [Guard(SAMPLE, key(0), {kind.value: None})]
    assert [verdict is None for verdict in store.commit([wrong, *right])] == [False] + [True] * len(values)


@pytest.mark.parametrize("kind", Kind)
def test_values_are_found_by_parameter_and_by_list(store, kind):
    dialect, column = store.dialect, quote(kind.value)
    values = [value for value in VALUES[kind] if kind is not Kind.DOUBLE or math.isfinite(value)]
    land(store, *(sample(number, kind, value) for number, value in enumerate(values)))
    equal = f"{dialect.equatable(column, kind)} = {dialect.equatable(dialect.parameter(1, kind), kind)}"
    for number, value in enumerate(values):
        assert store.read(f'SELECT id FROM "order" WHERE {equal}', [dialect.encode(kind, value)]) == [key(number)]
        for listed in ([value], []):
            found = store.read(
                f'SELECT id FROM "order" WHERE {dialect.among(column, 1, kind)}', [dialect.encode_list(kind, listed)]
            )
            assert found == [key(number)] * len(listed)


def test_defaults_of_every_kind_serve_other_writers(database_url, opened):
    defaults = [(kind, value) for kind, values in VALUES.items() for value in values]
    columns = [Column(f"c{at}", kind, default=value) for at, (kind, value) in enumerate(defaults)]
    store = opened(database_url, [Table("plain", [ID, *columns], entity=True)])
    outsider(database_url, "INSERT INTO plain DEFAULT VALUES")
    [row] = store.read(f"SELECT {', '.join(column.name for column in columns)} FROM plain")
    decoded = store.dialect.row_decoder(kind for kind, _ in defaults)(row)
    assert list(map(repr, decoded)) == [repr(value) for _, value in defaults]


def test_an_enum_is_stored_by_name(store):
    ripe = make_enum("Stage", ["Green", "Ripe"]).members["Ripe"]
    land(store, shelf(1, ripe))
    assert store.read("SELECT label FROM shelf WHERE label = ?", [ripe]) == [("Ripe",)]


def test_decimals_are_unique_and_ordered_by_value(store):
    prices = ["10.0", "9.00", "-2", "100", "1", "12345678901234567.89", "12345678901234567.88", "0"]
    land(store, *(shelf(number, price=Decimal(price)) for number, price in enumerate(prices)))
    ordered = store.read(f"SELECT price FROM shelf ORDER BY {store.dialect.comparable('price', Kind.DECIMAL)}")
    assert [str(price) for (price,) in ordered] == sorted(prices, key=Decimal)
    twins = [[shelf(50, price=Decimal(twin))] for twin in ("10", "9.0", "100.000", "-0.0")]
    assert store.commit(twins) == [UniqueViolation("shelf", "shelf_price", ("price",))] * 4


def test_placeholders_may_repeat_and_are_not_sought_in_text(store):
    assert store.read("SELECT ?2, '?1', ?1 AS \"?\", ?2", ["a", "b"]) == [("b", "?1", "a", "b")]
    assert store.read_many([("SELECT ?, ?", ["a", "b"]), ("SELECT '100%'", [])]) == [[("a", "b")], [("100%",)]]


def test_errors_in_sql_are_the_language_s(store):
    definition = (
        "CREATE OR REPLACE FUNCTION osy_share(a bigint, b bigint) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN"
        " IF b < 0 THEN RAISE USING ERRCODE = 'OSY01', MESSAGE = 'Negative?', HINT = 'ArgumentException'; END IF;"
        " RETURN a / b; END $$"
    )

    def share(a, b):
        if b < 0:
            raise ArgumentException("Negative?")
        return a // b

    store.define([Routine("osy_share", scalar=share, definition=definition)])
    with pytest.raises(DivideByZeroException):
        store.read("SELECT osy_share(?, ?)", [1, 0])
    with pytest.raises(ArgumentException, match="Negative"):
        store.read("SELECT osy_share(?, ?)", [1, -1])
    with pytest.raises(ArgumentException, match="surrogate"):
        store.read("SELECT ?", ["\ud800"])
    land(store, shelf(1, load=2**63 - 1), shelf(2, load=1))
    with pytest.raises(OverflowException):
        store.read("SELECT CAST(sum(load) AS bigint) FROM shelf")
    with pytest.raises(StoreError, match="missing"):
        store.read('SELECT "missing" FROM shelf')
    assert store.read("SELECT osy_share(?, ?)", [6, 2]) == [(3,)]


def test_the_clock_is_utc(store):
    before = datetime.now(UTC)
    now = store.now()
    assert now.tzinfo is UTC
    assert before - timedelta(minutes=1) < now < datetime.now(UTC) + timedelta(minutes=1)
