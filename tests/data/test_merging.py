"""Changes that are queued, read back by later units, and committed together."""

import pytest

from osyflow.data import coalesce
from osyflow.library.errors import ConflictException, NotAuthorized
from osyflow.store.writes import Insert, Update


def test_a_queued_row_is_read_without_a_statement_and_lands_as_one_insert(database):
    first = database.unit()
    account = first.create(database.entity("Account"), {"Balance": 1})
    created = database.queue(first)
    again = database.fresh(account)
    again.m_Balance += 1
    updated = database.queue(again.unit)
    assert database.reads == 0
    assert [type(write) for write in coalesce([created, updated])] == [Insert]
    database.land(created, updated)
    assert database.fresh(account).m_Balance == 2


def test_merged_updates_expect_the_values_from_before_the_first(database):
    account = database.saved("Account", Limit=4)
    account.m_Balance += 1
    first = database.queue(account.unit)
    account.m_Balance += account.m_Limit
    [write] = coalesce([first, database.queue(account.unit)])
    assert write == Update(write.table, (account.id,), {"balance": 5}, {"balance": 0, "limit": 4})


def test_merging_does_not_hide_a_lost_update(database):
    account = database.saved("Account")
    one, other = database.fresh(account), database.fresh(account)
    one.m_Balance += 1
    other.m_Balance += 1
    with pytest.raises(ConflictException):
        database.land(database.queue(one.unit), database.queue(other.unit))


@pytest.mark.parametrize(
    ("change", "hides"),
    [
        (lambda account: setattr(account, "m_Note", "x"), False),
        (lambda account: account.unit.create(account.entity, {"Number": "2"}), False),
        (lambda account: setattr(account, "m_Number", "2"), True),
        (lambda account: setattr(account, "m_Bank", None), True),
        (lambda account: account.delete(), True),
    ],
    ids=["plain field", "new row", "unique field", "reference", "delete"],
)
def test_changes_say_whether_merging_could_hide_a_violation(database, change, hides):
    account = database.saved("Account", Number="1", Bank=database.saved("Bank"))
    change(account)
    assert account.unit.prepare().hides_violations is hides


def test_only_the_owning_run_may_write_a_tracked_field(database):
    account, other = database.saved("Account"), database.saved("Account")
    shut = account.entity.fields["Phase"].enum.members["Shut"]
    account.m_Phase = shut
    for owner, item in (("", None), ("Other", account), ("Closing", account.unit.reference(other.entity, other.id))):
        with pytest.raises(NotAuthorized, match="owned by workflow 'Closing'"):
            account.unit.prepare(owner, item)
    database.commit(account.unit, owner="Closing", item=account)
    assert database.fresh(account).m_Phase is shut
    with pytest.raises(NotAuthorized):
        database.saved("Account", Phase=shut)


def test_a_discard_can_keep_a_move(database):
    account = database.saved("Account")
    phase = account.entity.fields["Phase"]
    account.m_Note = "dropped"
    account.unit.force(account, phase, phase.enum.members["Shut"])
    account.unit.discard(account, phase)
    database.commit(account.unit)
    stored = database.fresh(account)
    assert (stored.m_Phase, stored.m_Note) == ("Shut", None)
