"""Walking a list costs a few statements, not one a row."""

import pytest

from osyflow.query import Query

COUNT = 300
FEW = 5


@pytest.fixture
def unit(database):
    filling = database.unit()
    for number in range(COUNT):
        bank = filling.create(database.entity("Bank"), {"Name": str(number)})
        filling.create(database.entity("Account"), {"Bank": bank, "Balance": number})
    database.commit(filling)
    return database.unit()


def test_references_load_in_batches(database, unit):
    names = [account.m_Bank.m_Name for account in Query.all("Account").to_list(unit)]
    assert names == [str(number) for number in range(COUNT)]
    assert database.reads <= FEW


def test_collections_load_in_batches_while_their_rows_are_edited(database, unit):
    balances = []
    for bank in Query.all("Bank").to_list(unit):
        [account] = bank.m_Accounts.to_list(unit)
        balances.append(account.m_Balance)
        account.m_Balance = -1
    assert balances == list(range(COUNT))
    assert database.reads <= FEW


def test_expired_rows_reload_in_batches(database, unit):
    accounts = Query.all("Account").to_list(unit)
    unit.expire()
    assert [account.m_Balance for account in accounts] == list(range(COUNT))
    assert 1 < database.reads <= FEW


def test_a_loop_that_expires_on_every_pass_reloads_only_the_row_it_uses(unit):
    accounts = Query.all("Account").to_list(unit)
    for number, account in enumerate(accounts[:20]):
        unit.expire()
        assert account.m_Balance == number
        assert sum(other.epoch == unit.epoch for other in accounts) == 1


def test_a_reference_by_id_costs_nothing_until_it_is_used(database):
    account = database.saved("Account", Balance=3)
    held = database.unit().reference(account.entity, account.id)
    assert (held.m_Id, database.reads) == (account.id, 0)
    assert (held.m_Balance, database.reads) == (3, 1)
