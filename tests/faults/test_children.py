"""Stops, ends and crashes that travel along chains of waits."""

import pytest

from osyflow.engine.draft import Draft
from osyflow.store.database import Database
from tests.app.site import eventually, size

PROGRAM = """
extern string Call(string name, string detail);

enum LinkState { Holding, Done, Stopped }
entity Link { int Below; string Name = "link"; int Exits; LinkState State = LinkState.Holding; }
workflow Linking {
  Tracks = Link.State; Initial = Holding;
  event Finish(); event Spawn(); event Fan(int width);
  state Holding {
    enter {
      if (this.Item.Below > 0) {
        await Workflow.Run("next", new Link { Below = this.Item.Below - 1, Name = this.Item.Name });
        goto Done;
      }
    }
    exit {
      this.Item.Exits += 1;
      if (this.Item.Name == "noisy") { Call($"exit{this.Item.Below}", ""); }
    }
    on Finish { goto Done; }
    on Spawn { var bare = new Link { Name = "bare" }; Workflow.Run(bare); }
    on Fan(int width) {
      var tasks = new List<Task>();
      for (var i = 0; i < width; i++) {
        tasks.Add(Hold());
        if (i == width / 2) { Workflow.Once("halfway", () => Call("halfway", "")); }
      }
      await Task.WhenAll(tasks);
    }
  }
  terminal success Done { }
  terminal cancel Stopped { }
}
async Task Hold() { await Workflow.Run("held", new Link { Name = "fanned" }); }
void Halt(Link link) { Workflow.Stop(link); }
void FanOut(Link link, int width) { Linking.RaiseFan(link, width); }

enum TripState { Booking, Paid, Refunded }
entity Trip { TripState State; }
workflow Travel {
  Tracks = Trip.State; Autostart = true; Initial = Booking;
  state Booking {
    enter {
      try { await Workflow.Run("pay", new Link { Name = "payment" }); }
      catch (WorkflowCancelled e) { await Workflow.Run("refund", new Refund { }); goto Refunded; }
      goto Paid;
    }
  }
  terminal success Paid { }
  terminal cancel Refunded { }
}
enum RefundState { Sending, Sent }
entity Refund { RefundState State = RefundState.Sending; }
workflow Refunding {
  Tracks = Refund.State; Initial = Sending;
  state Sending { enter { Call("refund", Workflow.IdempotencyKey); goto Sent; } }
  terminal success Sent { }
}
"""
BY_NAME = "SELECT name, state, exits, count(*) FROM link GROUP BY name, state, exits ORDER BY name"


def grow_chain(app, depth, name="link"):
    root = app.create("Link", Below=depth - 1, Name=name)
    app.start(root)
    app.work(until_idle=True)
    return root


def test_a_stop_that_crashes_midway_cancels_every_awaited_descendant_and_spares_the_bare_one(site):
    site.settings["lease_seconds"] = 0.4
    with site.open() as app:
        root = grow_chain(app, 4, "noisy")
        app.raise_event(root, "Spawn")
        app.work(until_idle=True)
    with site.outside.holding("exit1"):
        worker = site.worker()
        stopper = site.osy("call", "Halt", "--args", f'{{"link": "{root.Id}"}}')
        eventually(lambda: site.outside.calls("exit1"))
        worker.crash()
        stopper.crash()
    assert site.value("SELECT count(*) FROM link WHERE state = 'Stopped'") == 2
    site.settle()
    assert site.sql(BY_NAME) == [("bare", "Holding", 0, 1), ("noisy", "Stopped", 1, 4)]
    assert site.value("SELECT count(*) FROM osy_run WHERE status = 'Running'") == 1


def test_a_parent_stopped_while_it_starts_children_leaves_none_running(site):
    app, other = site.open(), site.open(wait_seconds=0.05)
    parent = grow_chain(app, 1)
    with site.outside.holding("halfway"):
        fanning = app.submit("FanOut", parent, 100)
        eventually(lambda: site.outside.calls("halfway"))
        other.stop(parent)
    fanning.result()
    site.settle()
    assert site.value("SELECT count(*) FROM link WHERE name = 'fanned'") == 100
    assert site.sql("SELECT DISTINCT status FROM osy_run") == [("Cancelled",)]


def test_a_stop_is_not_lost_when_another_worker_starts_the_run_between_two_reads(site, monkeypatch):
    starter, stopper = site.open(dispatcher=False), site.open(dispatcher=False)
    site.sql("INSERT INTO trip (id) VALUES ('00000000-0000-7000-8000-000000000001')")
    [trip] = stopper.find("Trip")
    read_mail = Draft.ordered_jobs

    def start_it_first(*arguments):
        monkeypatch.undo()
        starter.work(until_idle=True)
        return read_mail(*arguments)

    monkeypatch.setattr(Draft, "ordered_jobs", start_it_first)
    stopper.stop(trip)
    assert Draft.ordered_jobs is read_mail
    site.settle()
    assert stopper.run(trip).status == "Cancelled"


@pytest.mark.parametrize("ending", ["Stopped", "Done"])
def test_a_deep_chain_ends_in_bounded_transactions_while_other_runs_move(site, app, monkeypatch, ending):
    depth = size(1100, 5000)
    root = grow_chain(app, depth)
    [leaf] = app.find("Link", Below=0)
    bystander = grow_chain(app, 1, "other")
    commits, commit, meanwhile = [], Database.commit, []

    def watch(store, members):
        commits.append(sum(map(len, members)))
        if len(commits) == 1:
            meanwhile.append(app.submit("Halt", bystander))
            meanwhile[0].add_done_callback(lambda _: meanwhile.append(len(commits)))
        return commit(store, members)

    monkeypatch.setattr(Database, "commit", watch)
    if ending == "Stopped":
        app.stop(root)
    else:
        app.raise_event(leaf, "Finish")
    app.work(until_idle=True)
    assert site.sql(BY_NAME) == [("link", ending, 1, depth), ("other", "Stopped", 1, 1)]
    assert max(commits) < 2000
    assert meanwhile[1] < len(commits)
    assert app.doctor() == []


def test_a_crash_during_the_refund_of_a_cancelled_payment_makes_one_refund(site):
    site.settings["lease_seconds"] = 0.4
    app = site.open(dispatcher=False)
    trip = app.create("Trip")
    with site.outside.holding("refund"):
        worker = site.worker()
        payment = eventually(lambda: [link for link in app.find("Link") if app.run(link).status])[0]
        stopper = site.osy("call", "Halt", "--args", f'{{"link": "{payment.Id}"}}')
        eventually(lambda: site.outside.calls("refund"))
        worker.crash()
        stopper.crash()
    site.settle()
    assert app.run(trip).state == "Refunded"
    assert site.sql("SELECT state FROM refund") == [("Sent",)]
    first, again = site.outside.calls("refund")
    assert first == again
