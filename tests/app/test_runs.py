"""Starting, moving, reading and waiting for runs."""

import asyncio
import logging
from datetime import UTC, datetime
from functools import partial

import pytest

import osyflow
from tests.app.site import entries, eventually, together

PROGRAM = """
extern string Call(string name, string detail);
entity Shelf { int Stock; }

enum OrderState { Placed, Reserved, SoldOut, Shipped, Dropped }
entity Order { Shelf Shelf; string Service; string Carrier; string Trail = ""; OrderState State; }
workflow Ordering {
  Tracks = Order.State; Autostart = true; Initial = Placed;
  Retry { Attempts = 5; After = TimeSpan.FromMinutes(1); }
  event Ship(string carrier); event Note(string text); event Phone(); event Cancel();
  state Placed {
    enter {
      var shelf = this.Item.Shelf;
      if (shelf != null && shelf.Stock < 1) { goto SoldOut; }
      if (this.Item.Service != null) { Call(this.Item.Service, Workflow.IdempotencyKey); }
      if (shelf != null) { shelf.Stock -= 1; }
      this.Item.Trail += "placed;";
      goto Reserved;
    }
  }
  state Reserved {
    exit { this.Item.Trail += "left;"; }
    on Ship(string carrier) {
      this.Item.Carrier = carrier;
      if (carrier == "pigeon") { throw new ValidationException("No pigeons."); }
      goto Shipped;
    }
    on Note(string text) {
      if (text == "rude") { throw new ValidationException("Be polite."); }
      this.Item.Trail += text + ";";
    }
    on Phone { Call("phone", ""); this.Item.Trail += "phoned;"; }
    on Cancel { goto Dropped; }
  }
  terminal success Shipped { Message = "sent by " + this.Item.Carrier; }
  terminal error SoldOut { }
  terminal cancel Dropped { }
}
void Ring(Order order) { Ordering.RaisePhone(order); }
string Buy(Shelf shelf, string service) {
  var order = new Order { Shelf = shelf, Service = service };
  UnitOfWork.Commit();
  return order.State.ToString();
}

enum Paper { Unsent, Pending, Filed }
enum Money { Unbilled, Owed, Settled }
entity Claim { Paper Paper = Paper.Unsent; Money Money = Money.Unbilled; }
workflow Filing {
  Tracks = Claim.Paper; Initial = Pending;
  event Close();
  state Pending { on Close { goto Filed; } }
  terminal success Filed { }
}
workflow Paying {
  Tracks = Claim.Money; Initial = Owed;
  event Close();
  state Owed { enter { Call("bill", ""); } on Close { goto Settled; } }
  terminal success Settled { }
}
"""


def test_create_runs_the_first_step_and_a_raise_moves_the_run(app):
    began = datetime.now(UTC)
    order = app.create("Order")
    run = app.run(order)
    assert (order.State, run.status, run.state) == ("Reserved", "Running", "Reserved")
    assert "Ship" in run.waiting_for
    assert app.raise_event(order, "Ship", carrier="post").Carrier == "post"
    run = app.run(order.Id).wait(timeout=30)
    assert (run.status, run.state, run.message, run.waiting_for) == ("Succeeded", "Shipped", "sent by post", "")
    assert [(entry.Kind, entry.From, entry.To, entry.Slot) for entry in run.history] == [
        ("Started", None, "Placed", None),
        ("Transitioned", "Placed", "Reserved", None),
        ("Deposited", None, None, "Ship"),
        ("Transitioned", "Reserved", "Shipped", None),
    ]
    assert all(began <= entry.At <= datetime.now(UTC) for entry in run.history)


def test_a_raise_that_throws_moves_nothing_and_keeps_its_key_unused(app):
    order = app.create("Order")
    with pytest.raises(osyflow.ValidationException, match="No pigeons"):
        app.raise_event(order, "Ship", "pigeon", key="k")
    assert app.get("Order", order) == order
    shipped = app.raise_event(order, "Ship", "post", key="k")
    assert app.raise_event(order, "Ship", "sea", key="k") == shipped
    with pytest.raises(osyflow.ConflictException, match="Shipped"):
        app.raise_event(order, "Ship", "sea")
    assert [entry.Slot for entry in entries(app.run(order), "Refused")] == ["Ship"]


def test_racing_raises_under_one_key_land_once(site):
    apps = [site.open(), site.open()]
    order = apps[0].create("Order")
    outcomes = together([partial(apps[at % 2].raise_event, order, "Note", "hi", key="k") for at in range(10)])
    assert {outcome.Trail for outcome in outcomes} == {"placed;hi;"}


def test_a_bad_raise_names_its_cause(sqlite_site):
    app = sqlite_site.open()
    order = app.create("Order")
    with pytest.raises(osyflow.NotFoundException, match="Did you mean 'Ship'"):
        app.raise_event(order, "ship")
    with pytest.raises(osyflow.ValidationException, match="'carrier'"):
        app.raise_event(order, "Ship")
    assert app.raise_event(order, "Cancel", key=None).State == "Dropped"


def test_a_wait_that_times_out_says_what_the_run_waits_for(app):
    order = app.create("Order")
    with pytest.raises(TimeoutError, match="Ship"):
        app.run(order).wait(timeout=0.01)


def test_an_end_is_seen_through_futures_asyncio_and_other_apps(site, app):
    order = app.create("Order")
    here, there, cancelled = app.ended(order), site.open(dispatcher=False).ended(order.Id), app.ended(order)
    assert cancelled.cancel()
    assert not here.done()

    async def ship():
        ending = asyncio.wrap_future(app.ended(order))
        await asyncio.to_thread(app.raise_event, order, "Ship", "post")
        return await ending

    runs = [asyncio.run(ship()), here.result(30), there.result(30), app.ended(order).result(30)]
    assert [run.state for run in runs] == ["Shipped"] * 4


@pytest.mark.parametrize(
    ("action", "state", "trail"), [("stop", "Dropped", "placed;left;"), ("terminate", "Reserved", "placed;")]
)
def test_a_stop_runs_the_exit_and_a_termination_runs_nothing(app, action, state, trail):
    order = app.create("Order")
    for _ in range(2):
        assert getattr(app, action)(order).status == "Cancelled"
    order = app.get("Order", order)
    assert (order.State, order.Trail, app.doctor()) == (state, trail, [])


def test_deleting_a_row_ends_the_wait_for_its_run(app):
    order = app.create("Order")
    ended = app.ended(order)
    app.delete(order)
    assert ended.result(30).status == "Cancelled"


def test_a_row_with_two_workflows_needs_one_named(app):
    claim = app.create("Claim")
    with pytest.raises(osyflow.ValidationException, match=r"Filing.*Paying"):
        app.run(claim)
    assert app.run(claim, "Filing").status is None
    with pytest.raises(osyflow.ConflictException, match="no run"):
        app.raise_event(claim, "Filing.Close")
    app.start(claim, "Filing")
    claim = app.raise_event(claim, "Filing.Close")
    assert (claim.Paper, claim.Money) == ("Filed", "Unbilled")


def test_a_bare_start_never_waits_on_an_outside_call(site):
    app = site.open(wait_seconds=3600)
    claim = app.create("Claim")
    with site.outside.holding("bill"):
        app.start(claim, "Paying")
    assert app.raise_event(claim, "Paying.Close").Money == "Settled"
    assert len(site.outside.calls("bill")) == 1


def test_a_commit_waits_for_a_first_step_that_calls_out(site, app):
    assert app.create("Order", Service="quick").State == "Reserved"


@pytest.mark.parametrize("dispatcher", [True, False])
def test_a_slow_first_step_outlasts_the_bound_and_still_finishes_exactly_once(site, dispatcher):
    app, rival = site.open(wait_seconds=0.1, dispatcher=dispatcher), site.open()
    with site.outside.holding("slow"):
        order = app.create("Order", Service="slow")
        assert order.State == "Placed"
        assert site.sql('SELECT state FROM "order"') == [("Placed",)]
        assert "running" in rival.run(order).waiting_for
    rival.work(until_idle=True)
    assert rival.get("Order", order).Trail == "placed;"
    assert len(site.outside.calls("slow")) == 1


def test_a_first_step_that_throws_keeps_the_row_warns_and_is_retried(site, app, clock, caplog):
    with site.outside.down("post"):
        order = app.create("Order", Service="post")
    assert (order.State, order.Trail) == ("Placed", "")
    [record] = [record for record in caplog.records if "in-process autostart failed" in record.getMessage()]
    assert record.levelno == logging.WARNING
    assert "post is down" in app.run(order).waiting_for
    with pytest.raises(osyflow.ConflictException):
        app.raise_event(order, "Cancel")
    clock.advance(minutes=1)
    app.work(until_idle=True)
    assert app.get("Order", order).Trail == "placed;"
    first, again = site.outside.calls("post")
    assert first == again


@pytest.mark.parametrize("service", [None, "pay"])
def test_racing_buyers_never_oversell_and_each_reads_its_outcome(site, service):
    apps = [site.open(wait_seconds=30), site.open(wait_seconds=30)]
    shelf = apps[0].create("Shelf", Stock=3)
    outcomes = together([partial(apps[at % 2].call, "Buy", shelf, service) for at in range(16)])
    assert sorted(outcomes) == ["Reserved"] * 3 + ["SoldOut"] * 13
    assert apps[0].get("Shelf", shelf).Stock == 0
    keys = site.outside.calls("pay")
    assert len(keys) == len(set(keys))
    assert not [order for order in apps[0].find("Order") if entries(apps[0].run(order), "Faulted")]


def test_raises_on_a_busy_run_are_stored_and_each_meets_one_fate_in_order(site, app):
    order, impatient = app.create("Order"), site.open(wait_seconds=0.02, dispatcher=False)
    with site.outside.holding("phone"):
        ringing = app.submit("Ring", order)
        eventually(lambda: site.outside.calls("phone"))
        for event in (("Note", "a"), ("Note", "rude"), ("Note", "b"), ("Cancel",), ("Note", "late")):
            assert impatient.raise_event(order, *event).Trail == "placed;"
    ringing.result()
    app.work(until_idle=True)
    assert app.get("Order", order).Trail == "placed;phoned;a;b;left;"
    fates = [entry.Kind for entry in app.run(order).history if entry.Slot]
    assert fates == ["Deposited", "Deposited", "Refused", "Deposited", "Deposited", "Refused"]


def test_an_edit_made_during_a_steps_call_is_not_lost_and_the_call_is_not_repeated(site, app):
    order = app.create("Order")
    with site.outside.holding("phone"):
        ringing = app.submit("Ring", order)
        eventually(lambda: site.outside.calls("phone"))
        site.sql("""UPDATE "order" SET trail = trail || 'edited;'""")
    ringing.result()
    assert app.get("Order", order).Trail == "placed;edited;phoned;"
    assert len(site.outside.calls("phone")) == 1


def test_a_row_deleted_during_its_steps_call_stays_deleted(site):
    app = site.open(wait_seconds=0.02)
    with site.outside.holding("slow"):
        order = app.create("Order", Service="slow")
        app.delete(order)
    assert app.run(order).wait(30).status == "Cancelled"
    site.settle()
    assert app.find("Order") == []
