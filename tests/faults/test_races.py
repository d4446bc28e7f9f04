"""Events, starts and clocks that meet on one run."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import osyflow
from tests.app.site import entries, eventually, size, together

PROGRAM = """
extern string Call(string name, string detail);
entity Mark { string What; }

enum BillState { Open, Approved, Declined, Lapsed }
entity Bill { int Notes; int Entries; int Routes; int Seconds = 3600; BillState State; }
workflow Billing {
  Tracks = Bill.State; Autostart = true; Initial = Open;
  event Note(); event Close(); event Approve(); event Decline();
  state Open {
    enter { this.Item.Entries += 1; new Mark { What = "entered" }; }
    Expire = TimeSpan.FromSeconds(this.Item.Seconds);
    on Expire { this.Item.Routes += 1; new Mark { What = "lapsed" }; goto Lapsed; }
    on Note { this.Item.Notes += 1; }
    on Close { this.Item.Routes += 1; goto Approved; }
    on Approve { Call("decide", "Approved"); goto Approved; }
    on Decline { Call("decide", "Declined"); goto Declined; }
  }
  terminal success Approved { enter { new Mark { What = $"{this.Item.Notes} notes" }; } }
  terminal error Declined { }
  terminal cancel Lapsed { }
}
void Begin(Bill bill) { Workflow.Run(bill); }
void Issue(int count) { for (var i = 0; i < count; i++) { new Bill { }; } }

enum QuoteState { Asking, Answered }
entity Quote { string Trail = ""; QuoteState State; }
extern void Ask(Guid quote);
workflow Quoting {
  Tracks = Quote.State; Autostart = true; Initial = Asking;
  event Answer(string price);
  state Asking {
    enter { Ask(this.Item.Id); this.Item.Trail += "asked;"; }
    on Answer(string price) { this.Item.Trail += price + ";"; goto Answered; }
  }
  terminal success Answered { }
}
"""


@pytest.fixture
def open_app(site):
    return partial(site.open, externs={"Ask": print})


def insert_bill(site):
    return site.value("INSERT INTO bill (notes) VALUES (0) RETURNING id")


def test_an_event_on_a_row_whose_start_is_owed_starts_it_and_is_heard_once(site, open_app):
    app = open_app(dispatcher=False)
    bill = insert_bill(site)
    assert app.run(bill).status is None
    app.raise_event(bill, "Note")
    app.work(until_idle=True)
    assert [entry.Kind for entry in app.run(bill).history] == ["Started", "Deposited"]
    assert site.sql("SELECT entries, notes FROM bill") == [(1, 1)]


@pytest.mark.parametrize("through", ["the same app", "another app"])
def test_a_callback_that_comes_before_the_calls_answer_is_heard_once_after_the_step(site, open_app, through):
    site.settings["wait_seconds"] = 0.2
    accepted = []

    def ask(quote):
        accepted.append(called_back.raise_event(quote, "Answer", price="12"))

    app = site.open(externs={"Ask": ask})
    called_back = app if through == "the same app" else open_app(dispatcher=False)
    quote = app.create("Quote")
    run = app.run(quote).wait(30)
    assert [snapshot.State for snapshot in accepted] == ["Asking"]
    assert app.get("Quote", quote).Trail == "asked;12;"
    assert (len(entries(run, "Deposited")), entries(run, "Refused")) == (1, [])


def test_events_that_race_the_end_are_heard_or_refused_and_none_lands_after_it(site, open_app):
    apps = [open_app(), open_app()]
    for _ in range(3):
        bill = apps[0].create("Bill")
        events = ["Note"] * 5 + ["Close"] + ["Note"] * 5
        outcomes = together([partial(apps[at % 2].raise_event, bill, event) for at, event in enumerate(events)])
        refused = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
        assert all(isinstance(error, osyflow.ConflictException) for error in refused), refused
        run, heard = apps[0].run(bill), 10 - len(refused)
        assert [entry.Slot for entry in entries(run, "Deposited")] == ["Note"] * heard + ["Close"]
        assert len(entries(run, "Refused")) == len(refused)
        assert apps[0].get("Bill", bill).Notes == heard
        assert apps[0].find("Mark")[-1].What == f"{heard} notes"


def test_racing_starts_make_one_run_whose_clock_still_fires(site, open_app, clock):
    apps = [open_app(), open_app()]
    bill = insert_bill(site)
    outcomes = together([partial(apps[at % 2].call, "Begin", bill) for at in range(20)])
    assert outcomes == [None] * 20
    apps[0].work(until_idle=True)
    clock.advance(hours=1)
    run = apps[1].run(bill).wait(30)
    assert [(entry.Kind, entry.To) for entry in run.history] == [("Started", "Open"), ("Transitioned", "Lapsed")]
    assert site.sql("SELECT what FROM mark ORDER BY what") == [("entered",), ("lapsed",)]
    assert apps[0].doctor() == []


def test_an_autostart_that_races_bare_starts_enters_once(site, open_app):
    first, second = open_app(), open_app()
    begun, stop = set(), threading.Event()

    def begin_each():
        while not stop.is_set():
            for bill in second.find("Bill", skip=len(begun)):
                second.call("Begin", bill)
                begun.add(bill.Id)

    with ThreadPoolExecutor(1) as pool:
        beginning = pool.submit(begin_each)
        try:
            for _ in range(20):
                first.create("Bill")
            eventually(lambda: len(begun) == 20 or beginning.done())
        finally:
            stop.set()
        beginning.result()
    assert site.value("SELECT count(*) FROM mark") == site.value("SELECT count(*) FROM osy_run") == 20


DECIDER = """
import os, sys, osyflow
from tests.app.outside import Outside
outside = Outside(os.environ["OSY_TEST_OUTSIDE"])
with osyflow.open(sys.argv[1], externs={"Call": outside.call, "Ask": print}) as app:
    for number, bill in enumerate(app.find("Bill")):
        outside.call(f"ready{number}", "")
        while len(outside.calls(f"ready{number}")) < 2:
            pass
        try:
            print(app.raise_event(bill, sys.argv[2]).State)
        except osyflow.ConflictException:
            print("refused")
"""


def test_two_processes_that_decide_one_bill_make_one_move_and_one_call(site, open_app):
    app = open_app(dispatcher=False)
    app.call("Issue", 10)
    deciders = [site.python("-c", DECIDER, site.project, event) for event in ("Approve", "Decline")]
    assert [decider.finish() for decider in deciders] == [0, 0]
    states = [bill.State for bill in app.find("Bill")]
    assert site.outside.calls("decide") == states
    assert deciders[0].lines == [state if state == "Approved" else "refused" for state in states]
    assert deciders[1].lines == [state if state == "Declined" else "refused" for state in states]
    assert all(len(entries(app.run(bill), "Transitioned")) == 1 for bill in app.find("Bill"))


def test_a_due_clock_and_an_event_take_one_route_between_them(site, open_app, clock):
    apps = [open_app(), open_app()]
    apps[0].call("Issue", 40)
    bills = apps[0].find("Bill")
    clock.advance(hours=1)

    def close(app, some):
        closed = 0
        for bill in some:
            try:
                closed += app.raise_event(bill, "Close").State == "Approved"
            except osyflow.ConflictException:
                continue
        return closed

    closed = together([partial(close, apps[0], bills[::2]), partial(close, apps[1], bills[::-2])])
    apps[0].work(until_idle=True)
    assert site.sql("SELECT DISTINCT routes FROM bill") == [(1,)]
    assert site.value("SELECT count(*) FROM bill WHERE state = 'Approved'") == sum(closed)
    assert site.value("SELECT count(*) FROM mark WHERE what = 'lapsed'") == 40 - sum(closed)
    assert apps[0].doctor() == []


def test_clocks_that_are_due_at_one_instant_each_fire_once(site, open_app, clock):
    count = size(300, 1000)
    apps = [open_app(), open_app()]
    apps[0].call("Issue", count)
    assert site.sql("SELECT count(*), count(DISTINCT due_at) FROM osy_job") == [(count, 1)]
    clock.advance(hours=1)
    apps[0].work(until_idle=True)
    assert site.sql("SELECT state, routes, count(*) FROM bill GROUP BY state, routes") == [("Lapsed", 1, count)]
    assert site.value("SELECT count(*) FROM mark WHERE what = 'lapsed'") == count
