"""No lost updates: two units of work hold the same row, and the other one commits first."""

import pytest

from osyflow.library.errors import ConflictException, NotFoundException, ValidationException


def rival_sets(database, row, **values):
    rival = database.fresh(row)
    for name, value in values.items():
        setattr(rival, f"m_{name}", value)
    database.commit(rival.unit)


def test_writers_of_different_fields_both_land(database):
    mine = database.fresh(database.saved("Account"))
    mine.m_Balance += 5
    rival_sets(database, mine, Note="theirs")
    database.commit(mine.unit)
    stored = database.fresh(mine)
    assert (stored.m_Balance, stored.m_Note) == (5, "theirs")


@pytest.mark.parametrize("theirs", [{"Balance": 1}, {"Limit": 1}], ids=["written", "only read"])
def test_a_field_that_was_used_must_be_unchanged(database, theirs):
    mine = database.fresh(database.saved("Account", Limit=9))
    mine.m_Balance = mine.m_Limit
    rival_sets(database, mine, **theirs)
    with pytest.raises(ConflictException, match="Account"):
        database.commit(mine.unit)
    assert mine.unit.pending


def test_a_field_that_an_invariant_read_must_be_unchanged(database):
    mine = database.fresh(database.saved("Loan"))
    mine.m_Owed = 8
    rival_sets(database, mine, Cap=5)
    with pytest.raises(ConflictException):
        database.commit(mine.unit)


def test_a_concurrency_check_counts_without_being_read(database):
    mine = database.fresh(database.saved("Ledger"))
    mine.m_Note = "mine"
    rival_sets(database, mine, Version=1)
    with pytest.raises(ConflictException):
        database.commit(mine.unit)


def test_what_was_read_of_the_item_is_guarded_though_it_is_not_written(database):
    item = database.fresh(database.saved("Account"))
    item.unit.create(database.entity("Bank"), {"Name": f"holds {item.m_Balance}"})
    rival_sets(database, item, Balance=1)
    with pytest.raises(ConflictException):
        database.commit(item.unit, item=item)
    database.commit(item.unit)


def test_reads_between_prepare_and_accept_are_guarded(database):
    mine = database.fresh(database.saved("Account"))
    mine.m_Note = "mine"
    changes = mine.unit.prepare()
    assert mine.m_Limit == 0
    rival_sets(database, mine, Limit=1)
    with pytest.raises(ConflictException):
        database.land(changes)


def test_a_later_query_does_not_replace_a_value_that_was_read(database):
    bank = database.saved("Bank")
    mine = database.fresh(database.saved("Account", Bank=bank))
    seen = mine.m_Balance
    rival_sets(database, mine, Balance=7)
    assert mine.unit.children(mine.m_Bank, mine.entity, "Bank") == [mine]
    mine.m_Balance = seen + 1
    with pytest.raises(ConflictException):
        database.commit(mine.unit)


def test_expired_rows_show_the_rivals_work(database):
    mine = database.fresh(database.saved("Account"))
    assert mine.m_Balance == 0
    rival_sets(database, mine, Balance=7)
    mine.unit.expire()
    assert mine.m_Balance == 7
    rival = database.fresh(mine)
    rival.delete()
    database.commit(rival.unit)
    mine.unit.expire()
    with pytest.raises(NotFoundException):
        _ = mine.m_Balance


def test_a_reference_to_a_row_that_a_rival_deleted_is_refused(database):
    bank = database.fresh(database.saved("Bank"))
    bank.unit.create(database.entity("Account"), {"Bank": bank})
    rival = database.fresh(bank)
    rival.delete()
    database.commit(rival.unit)
    with pytest.raises(ValidationException, match=r"Account\.Bank"):
        database.commit(bank.unit)
