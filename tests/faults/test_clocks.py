"""Clocks across restarts, long spans and time zones. Each `settle` is a new app."""

import time
from datetime import UTC, datetime, timedelta

import pytest

import osyflow
from tests.app.site import entries

PROGRAM = """
enum TimerState { Set, Away, Rung }
entity Timer { TimeSpan Span; int Rings; DateTime? RangAt; TimerState State; }
workflow Timing {
  Tracks = Timer.State; Autostart = true; Initial = Set;
  event Leave(); event Return(); event Sleep(TimeSpan span); event Reset(TimeSpan span);
  state Set {
    Expire = this.Item.Span;
    on Expire { goto Rung; }
    on Leave { goto Away; }
    on Reset(TimeSpan span) { this.Item.Span = span; goto Set; }
  }
  state Away {
    on Return { goto Set; }
    on Sleep(TimeSpan span) { await Task.Delay(span); goto Rung; }
  }
  terminal success Rung { enter { this.Item.Rings += 1; this.Item.RangAt = DurableClock.UtcNow; } }
}
"""
TICK = timedelta(microseconds=1)
PAST_9999 = timedelta(days=365 * 9000)


def rings_at(site, clock, instant):
    clock.now = instant
    site.settle()
    return site.value("SELECT sum(rings) FROM timer")


@pytest.mark.parametrize("days", [0, 25, 36525])
def test_a_wait_of_any_length_ends_once_and_never_early(site, clock, days):
    span = timedelta(days=days)
    due = clock.now + span
    with site.open(dispatcher=False) as app:
        assert app.create("Timer", Span=span).State == "Set"
        sleeper = app.raise_event(app.create("Timer", Span=timedelta(days=1)), "Leave")
        app.raise_event(sleeper, "Sleep", span)
    if days:
        assert rings_at(site, clock, due - span / 2) == 0
        assert rings_at(site, clock, due - TICK) == 0
    assert rings_at(site, clock, due) == 2
    assert rings_at(site, clock, due + timedelta(days=1)) == 2


def test_a_wait_past_the_year_9999_is_a_clear_error(site, app):
    timer = app.create("Timer", Span=timedelta(days=1))
    with pytest.raises(osyflow.OsyException, match="9999"):
        app.raise_event(timer, "Reset", PAST_9999)
    app.raise_event(timer, "Leave")
    with pytest.raises(osyflow.OsyException, match="9999"):
        app.raise_event(timer, "Sleep", PAST_9999)
    run = app.run(app.create("Timer", Span=PAST_9999))
    assert "9999" in entries(run, "Faulted")[0].Message
    assert "9999" in run.waiting_for
    assert app.doctor() == []


@pytest.fixture
def host_in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


# The eves of the host's changes, and of the test server's, which is in the Chatham Islands.
@pytest.mark.parametrize("eve", [(3, 10), (11, 3), (3, 31), (9, 29)], ids=str)
def test_a_day_is_24_hours_across_daylight_saving_changes(site, clock, host_in_new_york, eve):
    clock.now = datetime(2040, *eve, 12, tzinfo=UTC)
    due = clock.now + timedelta(hours=24)
    app = site.open(dispatcher=False)
    timer = app.create("Timer", Span=timedelta(hours=24))
    assert rings_at(site, clock, due - TICK) == 0
    assert rings_at(site, clock, due) == 1
    assert app.get("Timer", timer).RangAt == due


def test_a_clock_from_an_earlier_visit_does_not_fire(site, clock):
    began, app = clock.now, site.open(dispatcher=False)
    timer = app.create("Timer", Span=timedelta(minutes=10))
    clock.advance(minutes=5)
    app.raise_event(timer, "Leave")
    clock.advance(minutes=1)
    app.raise_event(timer, "Return")
    assert [rings_at(site, clock, began + timedelta(minutes=minute)) for minute in (10, 15, 16, 30)] == [0, 0, 1, 1]
