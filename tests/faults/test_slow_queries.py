"""A query that takes long holds up only its own caller."""

import time

import pytest

import osyflow
from osyflow.library.errors import DivideByZeroException

PROGRAM = """
entity Score { int Points; decimal Weight; }
entity Ping { }

void Fill(int count) { for (var i = 0; i < count; i++) { new Score { Points = i, Weight = 0.5m }; } }

// Each row is compared with every other.
decimal Leaders(int places, int divisor) =>
  Score.Where(s => Score.Count(o => o.Points > s.Points) < places).Sum(s => s.Weight / divisor);

int Pings() => Ping.Count();

enum Stage { Open }
entity Pot { int Coins; Stage Status; }
void Drop(Pot pot) { pot.Coins += 1; }
void Reward(Pot pot) { pot.Coins += Leaders(2, 1) > 0 ? 1000000 : 0; }
void Ponder(Pot pot) {
  var coins = pot.Coins;
  for (var i = 0; i < 1000000; i++) { coins += 1; }
  pot.Coins = coins;
}
workflow PotFlow {
  Tracks = Pot.Status; Autostart = true; Initial = Open;
  event Win(); event Think();
  state Open { on Win { Reward(this.Item); } on Think { Ponder(this.Item); } }
}
void Win(Pot pot) { PotFlow.RaiseWin(pot); }
void Think(Pot pot) { PotFlow.RaiseThink(pot); }
"""
ROWS = 3000


@pytest.fixture
def filled(app):
    app.call("Fill", ROWS)
    return app


def test_other_calls_are_answered_meanwhile(filled):
    for attempt in range(2):  # the second time, it is known to be slow
        slow = [filled.submit("Leaders", places, 1) for places in (4, 10)]
        filled.create("Ping")
        assert filled.call("Pings") == attempt + 1
        assert not any(each.done() for each in slow)
        assert [each.result() for each in slow] == [2, 5]


@pytest.mark.parametrize("rows", [2, ROWS])
def test_its_error_reaches_its_caller_as_a_quick_ones_does(app, rows):
    app.call("Fill", rows)
    with pytest.raises(DivideByZeroException):
        app.call("Leaders", 1, 0)
    assert app.call("Leaders", 2, 1) == 1


def test_it_sees_what_was_committed_before_it(filled):
    assert filled.call("Leaders", 1, 1) == 0.5
    filled.create("Score", Points=ROWS, Weight=7)
    assert filled.call("Leaders", 1, 1) == 7


def test_a_database_in_memory_has_only_one_connection(site):
    with osyflow.open(site.project, db="sqlite:///:memory:") as app:
        app.call("Fill", ROWS)
        assert app.call("Leaders", 4, 1) == 2


def test_a_table_that_another_tool_has_locked_holds_up_only_its_readers(site, filled):
    if site.file is not None:
        pytest.skip("SQLite's readers wait for no lock")
    with site.connect() as tool, tool.transaction():
        tool.execute("LOCK TABLE ping")
        blocked = filled.submit("Pings")
        assert len(filled.find("Score", take=3)) == 3
        assert not blocked.done()
    assert blocked.result() == 0


@pytest.mark.parametrize("function", ["Reward", "Win", "Ponder", "Think"])
def test_slow_code_does_not_starve_on_a_row_that_others_keep_writing(filled, function):
    pot, drops, deadline = filled.create("Pot"), 0, time.monotonic() + 20
    slow = filled.submit(function, pot)
    while not slow.done():
        assert time.monotonic() < deadline
        filled.call("Drop", pot)
        drops += 1
    assert filled.get("Pot", pot).Coins == 1_000_000 + drops
