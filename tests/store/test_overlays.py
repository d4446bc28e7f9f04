import pytest

from osyflow.store.errors import StoreError
from osyflow.store.protocol import Routine
from osyflow.store.tables import ORDER
from tests import postgres
from tests.store.shop import BOX, SHELF, box, guid, land, outsider, shelf, shelves


def seen(store, overlay):
    return store.read(f"SELECT label, load FROM {store.dialect.overlaid(SHELF)} AS s ORDER BY {ORDER}", (), overlay)


def holding(store, *inserts):
    overlay = store.overlay()
    for insert in inserts:
        overlay.put(insert.table, insert.row)
    return overlay


def test_pending_creates_edits_and_deletes_are_seen_in_order_of_creation(store):
    land(store, shelf(3), shelf(2), shelf(1))
    overlay = holding(store, shelf(9), shelf(8), shelf(3, load=5))
    overlay.remove(SHELF, guid(2))
    assert seen(store, overlay) == [("s3", 5), ("s1", 0), ("s9", 0), ("s8", 0)]
    overlay.put(SHELF, shelf(9, load=1).row)
    overlay.remove(SHELF, guid(8))
    land(store, shelf(4))
    assert seen(store, overlay) == [("s3", 5), ("s1", 0), ("s4", 0), ("s9", 1)]
    assert shelves(store) == [("s3", 0), ("s2", 0), ("s1", 0), ("s4", 0)]


def test_units_see_only_their_own_rows_which_need_not_be_valid_yet(store):
    first, second = holding(store, shelf(1, "a"), shelf(2, "a")), holding(store, shelf(1, "b"))
    for _ in range(2):
        assert seen(store, first) == [("a", 0), ("a", 0)]
        assert seen(store, second) == [("b", 0)]
    first.clear()
    first.put(SHELF, shelf(3).row)
    assert seen(store, first) == [("s3", 0)]
    assert seen(store, second) == [("b", 0)]


def test_overlaid_tables_join_and_take_parameters(store):
    overlay = holding(store, shelf(1), shelf(2), box(7, on=2))
    boxes, shelf_rows = store.dialect.overlaid(BOX), store.dialect.overlaid(SHELF)
    sql = f"SELECT b.id FROM {boxes} AS b WHERE (SELECT label FROM {shelf_rows} AS s WHERE s.id = b.shelf_id) = ?"
    assert store.read_many([(sql, ["s1"]), (sql, ["s2"])], overlay) == [[], [(guid(7),)]]


def test_a_failed_read_loses_nothing(store):
    overlay = holding(store, shelf(1))
    with pytest.raises(StoreError):
        store.read("SELECT * FROM nowhere", (), overlay)
    assert seen(store, overlay) == [("s1", 0)]


def test_overlays_that_end_leave_nothing_behind(store):
    cleared, dropped = holding(store, shelf(1)), holding(store, shelf(2))
    assert seen(store, cleared) != seen(store, dropped)
    cleared.clear()
    del dropped
    assert store.read("SELECT label FROM osy_pending_shelf", (), holding(store, shelf(3))) == [("s3",)]


def test_an_overlay_is_read_while_another_process_holds_the_write_lock(database_url, opened):
    writer, reader = opened(database_url), opened(database_url, patience=0.1)
    results = []
    overlay = holding(reader, shelf(1, "mine"))
    writer.hook = lambda point: point == "before-commit" and results.append(seen(reader, overlay))
    land(writer, shelf(1))
    assert results == [[("mine", 0)]]


def test_an_overlay_that_was_swept_away_as_abandoned_is_sent_again(postgres_url, opened):
    store = opened(postgres_url)
    overlay = holding(store, shelf(1))
    assert seen(store, overlay) == [("s1", 0)]
    outsider(postgres_url, "UPDATE osy_overlay SET opened_at = 0")
    opened(postgres_url)
    assert postgres.execute(postgres_url, "SELECT * FROM osy_pending_shelf") == []
    assert seen(store, overlay) == [("s1", 0)]


def test_look_it_up_else_create_it_examines_few_rows_a_round(database_url, opened):
    store = opened(database_url)
    land(store, *(shelf(number) for number in range(1000)))
    overlay = holding(store, *(shelf(number) for number in range(1000, 3000)))
    examined = []
    store.define([Routine("osy_examine", scalar=lambda value: examined.append(value) or 1)])
    sqlite = store.dialect.name == "sqlite"
    sql = (
        f"SELECT id FROM {store.dialect.overlaid(SHELF)} AS s WHERE {'osy_examine(load) AND ' * sqlite}label = ?1"
        f" ORDER BY {ORDER} LIMIT 1"
    )
    for round_number in range(200):
        number = 3000 + round_number // 2
        found = store.read(sql, [f"s{number}"], overlay)
        assert found == [(guid(number),)] * (round_number % 2)
        if not found:
            overlay.put(SHELF, shelf(number).row)
    if sqlite:
        assert len(examined) <= 200
    else:
        plan = "\n".join(line for (line,) in store.read(f"EXPLAIN ANALYZE {sql}", ["s3000"], overlay))
        assert "Rows Removed" not in plan, plan
