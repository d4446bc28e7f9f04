"""Real worker processes that are killed, paused and asked to stop."""

import os
import signal
import threading

import pytest

from tests.app.site import entries, eventually

PROGRAM = """
extern string Call(string name, string detail);
entity Mark { string What; }

enum OrderState { Waiting, Charging, Shipping, Shipped, Dropped }
entity Order { int Wait; bool Spin; string Receipt; OrderState State; }
workflow Ordering {
  Tracks = Order.State; Autostart = true; Initial = Waiting;
  event Drop(); event Gift();
  on Drop { goto Dropped; }
  state Waiting {
    Expire = TimeSpan.FromMilliseconds(this.Item.Wait);
    on Expire { goto Charging; }
    on Gift { Call("gift", ""); goto Shipped; }
  }
  state Charging {
    enter {
      if (this.Item.Spin) { Call("spin", ""); while (true) { } }
      this.Item.Receipt = Call("charge", Workflow.IdempotencyKey);
      new Mark { What = this.Item.Receipt };
      goto Shipping;
    }
  }
  state Shipping { Expire = TimeSpan.Zero; on Expire { Call("ship", this.Item.Receipt); goto Shipped; } }
  terminal success Shipped { }
  terminal cancel Dropped { }
}
void Give(Order order) { Ordering.RaiseGift(order); }

enum CrateState { Packing, Packed }
entity Crate { string Trail = ""; CrateState State; }
workflow Packing {
  Tracks = Crate.State; Autostart = true; Initial = Packing;
  state Packing {
    enter {
      var seen = new List<int>();
      try {
        foreach (var slot in new List<int> { 1, 2 }) {
          seen.Add(slot);
          await Workflow.Run("order", new Order { Wait = 3600000 });
        }
      } finally { this.Item.Trail += string.Join(",", seen); }
      goto Packed;
    }
  }
  terminal success Packed { }
}
"""
AN_HOUR = 3_600_000


@pytest.fixture
def app(site):
    """It only makes requests: the work is for the processes."""
    return site.open(dispatcher=False)


def assert_shipped_once(site, app, order):
    run = app.run(order).wait(30)
    assert [entry.To for entry in entries(run, "Transitioned")] == ["Charging", "Shipping", "Shipped"]
    assert [mark.What for mark in app.find("Mark")] == [app.get("Order", order).Receipt]
    assert len(set(site.outside.calls("charge"))) == 1
    assert app.doctor() == []


def test_a_worker_killed_while_runs_wait_is_replaced_by_any_other(site, app):
    site.settings["lease_seconds"] = 0.4
    crate = app.create("Crate")
    for number in range(2):
        worker = site.worker()
        eventually(lambda: site.value("SELECT count(*) FROM osy_run WHERE state = 'Waiting'") == 1)
        worker.crash()
        assert "order" in app.run(crate).waiting_for
        app.raise_event(app.find("Order")[number], "Gift")
    assert site.osy("worker", "--until-idle").finish() == 0
    crate = app.get("Crate", crate)
    assert (crate.State, crate.Trail, len(app.find("Order"))) == ("Packed", "1,2", 2)


def test_a_worker_killed_in_a_call_is_taken_over_under_the_same_key(site, app):
    site.settings["lease_seconds"] = 0.4
    order = app.create("Order")
    with site.outside.holding("charge"):
        worker = site.worker()
        eventually(lambda: site.outside.calls("charge"))
        worker.crash()
    assert site.osy("worker", "--until-idle").finish() == 0
    assert app.run(order).status == "Succeeded"
    assert len(site.outside.calls("charge")) == 2
    assert_shipped_once(site, app, order)


def test_a_raiser_killed_in_a_call_moves_nothing_and_leaves_the_run_usable(site, app):
    site.settings["lease_seconds"] = 0.4
    order = app.create("Order", Wait=AN_HOUR)
    with site.outside.holding("gift"):
        raiser = site.osy("call", "Give", "--args", f'{{"order": "{order.Id}"}}')
        eventually(lambda: site.outside.calls("gift"))
        raiser.crash()
    assert app.raise_event(order, "Drop").State == "Dropped"
    assert [entry.Slot for entry in entries(app.run(order), "Deposited")] == ["Drop"]


def test_a_call_that_outlasts_many_leases_is_not_taken_from_a_live_worker(site, app):
    site.settings["lease_seconds"] = 1
    order = app.create("Order")
    with site.outside.holding("charge"):
        site.worker()
        eventually(lambda: site.outside.calls("charge"))
        first = site.value("SELECT max(expires_at) FROM osy_worker")
        site.open()
        eventually(lambda: site.value("SELECT max(expires_at) FROM osy_worker") > first + 1_500_000)
    assert_shipped_once(site, app, order)
    assert len(site.outside.calls("charge")) == 1


def pause_outside_a_transaction(site, worker):
    """A process that is paused while it holds SQLite's one write lock stops every writer, and nothing can help that."""
    if site.file is None:
        worker.send_signal(signal.SIGSTOP)
        return
    connection = site.connect()
    connection.execute("BEGIN IMMEDIATE")
    worker.send_signal(signal.SIGSTOP)
    os.waitpid(worker.pid, os.WUNTRACED)
    connection.close()


@pytest.mark.parametrize("woken", ["after the other has finished", "while the other is in the call"])
def test_a_worker_paused_past_its_lease_cannot_commit(site, app, woken):
    site.settings["lease_seconds"] = 0.4
    order = app.create("Order")
    in_call, may_answer = threading.Event(), threading.Event()

    def call(name, detail):
        site.outside.call(name, detail)
        in_call.set()
        may_answer.wait()
        return "from the successor"

    with site.outside.holding("charge"):
        paused = site.worker()
        eventually(lambda: site.outside.calls("charge"))
        pause_outside_a_transaction(site, paused)
    site.open(externs={"Call": call}, lease_seconds=5)
    assert in_call.wait(30)
    if woken == "after the other has finished":
        may_answer.set()
        app.run(order).wait(30)
    paused.send_signal(signal.SIGCONT)
    paused.terminate()
    assert paused.finish() == 0
    may_answer.set()
    assert_shipped_once(site, app, order)
    assert app.get("Order", order).Receipt == "from the successor"
    assert site.outside.calls("ship") == ["from the successor"]


def test_a_worker_paused_in_the_middle_of_a_transaction_does_not_hold_up_the_others(make_site, postgres_url):
    with make_site(postgres_url) as site:
        site.settings["lease_seconds"] = 0.5
        app = site.open(dispatcher=False)
        order = app.create("Order")
        with site.connect() as blocker:
            with site.outside.holding("charge"):
                paused = site.worker()
                eventually(lambda: site.outside.calls("charge"))
                blocker.execute("BEGIN; LOCK TABLE mark")
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'mark'::regclass"
            eventually(lambda: site.value(waiting))
            paused.send_signal(signal.SIGSTOP)
            blocker.execute("COMMIT")
        site.worker()
        app.run(order).wait(45)
        paused.send_signal(signal.SIGCONT)
        paused.terminate()
        assert paused.finish() == 0
        assert_shipped_once(site, app, order)


def test_a_terminated_worker_finishes_the_step_in_flight(site, app):
    order = app.create("Order")
    with site.outside.holding("charge"):
        worker = site.worker()
        eventually(lambda: site.outside.calls("charge"))
        worker.terminate()
        worker.wait_for("stopping")
    assert worker.finish() == 0
    assert app.get("Order", order).Receipt is not None
    assert site.value("SELECT count(*) FROM osy_job WHERE holder IS NOT NULL") == 0
    site.settle()
    assert len(site.outside.calls("charge")) == 1
    assert_shipped_once(site, app, order)


def test_a_terminated_worker_hands_back_a_step_that_would_never_finish(site, app):
    site.settings |= {"lease_seconds": 3600, "cpu_seconds": 3600}
    order = app.create("Order", Spin=True)
    worker = site.worker()
    eventually(lambda: site.outside.calls("spin"))
    worker.terminate()
    assert worker.finish() == 0
    app.update(order, Spin=False)
    site.settle()
    assert entries(app.run(order), "Faulted") == []
    assert_shipped_once(site, app, order)
