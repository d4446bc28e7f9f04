import contextlib
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import osyflow.store
from osyflow.store.errors import SchemaMismatch, StoreError
from osyflow.store.tables import ORDER, Column, Generated, Index, Kind, Table, Trigger
from osyflow.store.writes import Insert, UniqueViolation
from tests import postgres
from tests.store.shop import ID, NOTE, SHELF, TABLES, OutsiderRefused, guid, land, outsider, shelf, shelves


def shelf_with(*columns, indexes=()):
    return Table("shelf", SHELF.columns + columns, indexes=SHELF.indexes + indexes, entity=True)


def test_rows_of_other_tools_get_ids_and_their_place_in_the_order(database_url, opened):
    store = opened(database_url)
    land(store, shelf(2**128 - 1, "first"))
    outsider(database_url, "INSERT INTO shelf (label) VALUES ('second'), ('third')")
    land(store, shelf(0, "fourth"))
    assert [label for label, _ in shelves(store)] == ["first", "second", "third", "fourth"]
    for (row_id,) in store.read(f"SELECT id FROM shelf ORDER BY {ORDER} LIMIT 2 OFFSET 1"):
        assert str(uuid.UUID(row_id, version=4)) == row_id
    with pytest.raises(OutsiderRefused):
        outsider(database_url, "INSERT INTO shelf (label, price) VALUES ('a', '1.50'), ('b', '1.5')")


def test_several_may_create_the_schema_at_once(database_url):
    def start(number):
        with contextlib.closing(osyflow.store.open(database_url)) as store:
            store.prepare(TABLES)
            return store.commit([[shelf(number)]])

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[None]] * 6


def test_an_unchanged_schema_is_only_read(database_url, opened):
    opened(database_url)
    points = []
    with contextlib.closing(osyflow.store.open(database_url)) as store:
        store.hook = points.append
        store.prepare(TABLES[::-1])
    assert "begin" not in points


def test_additions_keep_the_rows(database_url, opened):
    land(opened(database_url, [SHELF], [Trigger("osy_stop", "shelf", "INSERT", refusal="old")]), shelf(1))
    grown = shelf_with(
        Column("depth", Kind.INTEGER, default=4),
        Column("room_id", Kind.GUID, nullable=True, references="room", cleared=True),
        indexes=(Index("shelf_depth", ("depth",), unique=True),),
    )
    tables = [grown, Table("room", [ID], entity=True)]
    store = opened(database_url, tables, [Trigger("osy_stop", "shelf", "INSERT", refusal="it's 100% new")])
    overlay = store.overlay()
    overlay.put(grown, (guid(2), "s2", 0, None, 5, None))
    sql = f"SELECT label, depth, room_id FROM {store.dialect.overlaid(grown)} AS s ORDER BY {ORDER}"
    assert store.read(sql, (), overlay) == [("s1", 4, None), ("s2", 5, None)]
    twin = Insert(grown, (guid(2), "s2", 0, None, 4, None))
    assert store.commit([[twin]]) == [UniqueViolation("shelf", "shelf_depth", ("depth",))]
    with pytest.raises(OutsiderRefused, match="it's 100% new"):
        outsider(database_url, "INSERT INTO shelf (label, depth) VALUES ('x', 9)")


def test_an_index_can_be_dropped(database_url, opened):
    opened(database_url, [SHELF])
    loose = Table("shelf", SHELF.columns, entity=True)
    land(opened(database_url, [loose]), *(Insert(loose, shelf(number, "same").row) for number in (1, 2)))


def test_other_changes_are_refused_with_every_reason(database_url, opened):
    opened(database_url, [SHELF, NOTE])
    columns = [
        ID,
        Column("label", Kind.INTEGER),
        Column("load", Kind.INTEGER, default=1),
        Column("owner", Kind.TEXT),
        Column("seen", Kind.INSTANT, default=Generated.NOW),
    ]
    with pytest.raises(SchemaMismatch) as caught:
        opened(database_url, [Table("shelf", columns, entity=True)])
    names = ["'note'", "'shelf.price'", "'shelf.label'", "'shelf.load'", "'shelf.owner'", "'shelf.seen'"]
    assert [reason.split()[1] for reason in caught.value.reasons] == names


def test_a_unique_index_that_the_rows_break_changes_nothing(database_url, opened):
    land(opened(database_url, [SHELF]), shelf(1), shelf(2))
    with pytest.raises(SchemaMismatch, match="unique"):
        opened(database_url, [shelf_with(indexes=(Index("one_load", ("load",), unique=True),)), NOTE])
    assert len(shelves(opened(database_url, [SHELF, NOTE]))) == 2


def test_a_table_that_is_not_ours_is_left_alone(database_url, opened):
    outsider(database_url, "CREATE TABLE shelf (mine text)")
    with pytest.raises(SchemaMismatch, match=r"shelf.* already exists"):
        opened(database_url)


def test_a_newer_format_is_refused(database_url, opened):
    opened(database_url)
    outsider(database_url, "UPDATE osy_meta SET value = '99' WHERE key = 'format'")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        opened(database_url)


def test_long_names_and_subtypes_indexes_are_told_apart(database_url, opened):
    long = "é" * 40
    indexes = [Index(f"{long}{kind}", (f"{long}2",), True, f"osy_type = '{kind}'") for kind in "AB"]
    columns = [ID, Column("osy_type", Kind.TEXT), Column(f"{long}1", Kind.TEXT), Column(f"{long}2", Kind.TEXT)]
    table = Table(long, columns, indexes=indexes, entity=True)
    members = [[Insert(table, (guid(number), kind, "", "x"))] for number, kind in enumerate("ABCCBA")]
    violations = [UniqueViolation(long, f"{long}{kind}", (f"{long}2",)) for kind in "BA"]
    assert opened(database_url, [table]).commit(members) == [None] * 4 + violations


def test_a_throwaway_store_leaves_the_data_alone(database_url, opened):
    real = opened(database_url)
    land(real, shelf(1))
    with contextlib.closing(osyflow.store.open_throwaway(database_url)) as store:
        store.prepare(TABLES)
        land(store, shelf(2))
        assert shelves(store) == [("s2", 0)]
        store.reset()
        assert shelves(store) == []
    with pytest.raises(StoreError, match="throwaway"):
        real.reset()
    assert shelves(real) == [("s1", 0)]
    if real.dialect.name == "postgresql":
        assert postgres.execute(database_url, "SELECT 1 FROM pg_namespace WHERE nspname LIKE 'osy%'") == []


@pytest.mark.parametrize("url", ["mysql://me:hunter2@localhost/db", "sqlite://app.db", "sqlite:///", ""])
def test_other_urls_are_refused(url):
    with pytest.raises(StoreError, match="sqlite:///FILE") as caught:
        osyflow.store.open(url)
    assert "hunter2" not in str(caught.value)


def test_the_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StoreError, match=r"osyflow\[postgres\]"):
        osyflow.store.open("postgresql://")


def test_an_index_on_a_nullable_column_serves_the_order_of_queries(postgres_url, opened):
    opened(postgres_url, [shelf_with(indexes=(Index("by_price", ("price", "label")),))])
    [(definition,)] = postgres.execute(postgres_url, "SELECT indexdef FROM pg_indexes WHERE indexname = 'by_price'")
    assert definition.endswith("(price NULLS FIRST, label, osy_order)")
