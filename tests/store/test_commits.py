import random

import pytest

from osyflow.store.merging import merge_members
from osyflow.store.writes import (
    Conflict,
    Delete,
    Guard,
    Insert,
    ReferenceViolation,
    Rejected,
    UniqueViolation,
    Update,
    Upsert,
)
from tests.store.shop import BOX, NOTE, SHELF, box, guid, key, land, shelf, shelves

TAKEN = UniqueViolation("shelf", "shelf_label", ("label",))


def load(number, was, now):
    return Update(SHELF, key(number), {"load": now}, {"load": was})


def relabel(number, label):
    return Update(SHELF, key(number), {"label": label}, {})


def test_many_members_share_one_transaction_and_keep_their_order(store):
    points = []
    store.hook = points.append
    numbers = random.Random(1).sample(range(5000), 2100)
    assert store.commit([[shelf(number), box(number, on=number)] for number in numbers]) == [None] * 2100
    assert store.commit([[load(number, 0, number)] for number in numbers]) == [None] * 2100
    assert points == ["begin", "write", "before-commit", "after-commit"] * 2
    assert shelves(store) == [(f"s{number}", number) for number in numbers]


@pytest.mark.parametrize(
    "write",
    [
        shelf(1, "other"),
        load(1, 5, 6),
        Update(SHELF, key(2), {"load": 1}, {}),
        Delete(SHELF, key(1), {"load": 5}),
        Delete(SHELF, key(2), {}),
        Guard(SHELF, key(1), {"load": 5}),
        Guard(SHELF, key(2), {}),
        Guard(SHELF, key(1), None),
    ],
)
def test_a_conflict_names_its_row_and_spoils_only_its_member(store, write):
    land(store, shelf(1))
    verdicts = store.commit([[shelf(3)], [shelf(4), write], [shelf(5)]])
    assert verdicts == [None, Conflict("shelf", getattr(write, "key", key(1))), None]
    assert shelves(store) == [("s1", 0), ("s3", 0), ("s5", 0)]


def test_unguarded_writes_may_miss(store):
    land(store, Update(SHELF, key(1), {"load": 1}), Delete(SHELF, key(2)), Guard(SHELF, key(3), None))
    assert shelves(store) == []


def test_members_on_one_row_apply_in_turn(store):
    verdicts = store.commit([[shelf(1)], [load(1, 0, 1)], [load(1, 0, 9)], [load(1, 1, 2)], []])
    assert verdicts == [None, None, Conflict("shelf", key(1)), None, None]
    assert shelves(store) == [("s1", 2)]


def test_a_chain_of_members_on_one_row_becomes_one_write():
    chain = [[Guard(SHELF, key(1), {"load": was}), load(1, was, was + 1)] for was in range(30)]
    assert merge_members(chain) == [load(1, 0, 30)]
    assert merge_members([[load(1, 0, 1)], [load(1, 0, 2)]]) == [load(1, 0, 1), load(1, 0, 2)]


def test_what_builds_on_a_failed_member_conflicts(store):
    land(store, shelf(1, "a"))
    assert store.commit([[shelf(2, "a")], [load(2, 0, 1)], [shelf(2, "b")]]) == [TAKEN, Conflict("shelf", key(2)), None]


def test_composite_keys(store):
    land(store, *(Insert(NOTE, (topic, number, None)) for topic in "ab" for number in (1, 2, 3)))
    land(
        store,
        Upsert(NOTE, ("a", 1, "over")),
        Upsert(NOTE, ("c", 1, "new")),
        Update(NOTE, ("a", 2), {"body": "x"}, {"body": None}),
        Update(NOTE, ("b", 1), {"body": "y"}, {"body": None}),
        Delete(NOTE, ("a", 3), {"body": None}),
        Delete(NOTE, ("b", 2), {"body": None}),
    )
    expected = [("a", 1, "over"), ("a", 2, "x"), ("b", 1, "y"), ("b", 3, None), ("c", 1, "new")]
    assert store.read("SELECT * FROM note ORDER BY 1, 2") == expected
    assert store.commit([[Insert(NOTE, ("b", 3, None))]]) == [Conflict("note", ("b", 3))]


def test_unique_is_judged_on_the_final_state(store):
    land(store, shelf(1, "a"), shelf(2, "b"), shelf(3, "c"))
    land(store, relabel(1, "b"), relabel(2, "a"))
    land(store, shelf(4, "c"), Delete(SHELF, key(3), {"label": "c"}))
    assert store.commit([[relabel(1, "c"), relabel(4, "a")]]) == [TAKEN]
    assert shelves(store) == [("b", 0), ("a", 0), ("c", 0)]


def test_references_are_judged_on_the_final_state(store):
    land(store, box(1, on=1, spare=2), shelf(1), shelf(2))
    dangling = ReferenceViolation("box", "shelf_id")
    verdicts = store.commit([[box(2, on=9)], [box(3, on=1, spare=9)], [Delete(SHELF, key(1))], [Delete(SHELF, key(2))]])
    assert verdicts == [dangling, ReferenceViolation("box", "spare_id"), dangling, None]
    assert store.read("SELECT id, spare_id FROM box") == [(guid(1), None)]
    land(store, Delete(SHELF, key(1), {}), Delete(BOX, key(1), {"shelf_id": guid(1)}))
    assert shelves(store) == []


def test_a_row_is_guarded_as_it_was_before_its_reference_was_cleared(store):
    land(store, shelf(1), shelf(2), box(1, on=1, spare=2))
    land(store, Delete(SHELF, key(2), {}), Delete(BOX, key(1), {"spare_id": guid(2)}))
    assert store.read("SELECT id FROM box") == []


@pytest.mark.parametrize("row", [(guid(2), "\ud800", 0, None), (guid(2), "x", 2**63, None), (guid(2), None, 0, None)])
def test_a_value_that_the_database_refuses_spoils_only_its_member(store, row):
    first, second, third = store.commit([[shelf(1)], [Insert(SHELF, row)], [shelf(3)]])
    assert (first, third) == (None, None)
    assert isinstance(second, Rejected)
    assert second.message
    assert shelves(store) == [("s1", 0), ("s3", 0)]


def test_transact_returns_rows_and_is_atomic(store):
    land(store, shelf(1), shelf(2))
    raised = ("UPDATE shelf SET load = load + ?1 WHERE label = ?2 RETURNING label, load", (5, "s2"))
    assert store.transact([raised, ("DELETE FROM box", ())]) == [[("s2", 5)], []]
    with pytest.raises(Exception, match="nowhere"):
        store.transact([raised, ("DELETE FROM nowhere", ())])
    assert shelves(store) == [("s1", 0), ("s2", 5)]


def random_member(chance):
    writes = []
    for number in chance.sample(range(6), chance.randint(1, 3)):
        label, was = chance.choice("abcdefgh"), chance.randint(0, 1)
        options = [shelf(number, label), load(number, was, 1 - was), relabel(number, label), Delete(SHELF, key(number))]
        writes.append(chance.choice(options))
    return writes


def applied(rows, member):
    """The rows after the member, or None if it conflicts."""
    rows = dict(rows)
    for write in member:
        if isinstance(write, Insert):
            if write.row[0] in rows:
                return None
            rows[write.row[0]] = {"label": write.row[1], "load": 0}
        elif isinstance(write, Delete):
            rows.pop(write.key[0], None)
        elif write.key[0] in rows and write.expected.items() <= rows[write.key[0]].items():
            rows[write.key[0]] = rows[write.key[0]] | write.values
        else:
            return None
    return rows


def test_random_commits_hold_exactly_the_members_that_were_acknowledged(store):
    chance, rows, outcomes = random.Random(7), {}, set()
    for _ in range(120):
        members = [random_member(chance) for _ in range(chance.randint(1, 5))]
        for member, verdict in zip(members, store.commit(members), strict=True):
            outcomes.add(type(verdict))
            after = applied(rows, member)
            assert (after is None) == isinstance(verdict, Conflict)
            if verdict is None:
                rows = after
            elif after is not None:
                assert verdict == TAKEN
                assert len({row["label"] for row in after.values()}) < len(after)
        stored = store.read("SELECT id, label, load FROM shelf")
        assert {row_id: {"label": label, "load": amount} for row_id, label, amount in stored} == rows
    assert outcomes == {type(None), Conflict, UniqueViolation}
