"""Python acts as the system unless it is given a user."""

from uuid import uuid4

import pytest

import osyflow
from tests.app.site import entries, eventually

PROGRAM = """
extern string Call(string name, string detail);
[Principal] entity Person { string Name; bool Manager; security { allow read when IsAuthenticated; } }
policy IsManager => user.Manager;

enum ClaimState { Open, Approved, Withdrawn }
entity Claim {
  Person Owner; int Amount; string Verdict; ClaimState State;
  security {
    allow read, create, update where Owner == user;
    allow read when IsManager;
    deny read Verdict when !IsManager;
  }
}
workflow Claiming {
  Tracks = Claim.State; Autostart = true; Initial = Open;
  [Authorize(IsManager)] event Approve();
  event Review(); event Hide();
  state Open {
    enter { this.Item.Verdict = Session.CurrentUser == null ? "unjudged" : "run as a user"; }
    on Approve { this.Item.Verdict = "by " + actor.Name; goto Approved; }
    on Review { Call("review", ""); }
    on Hide { this.Item.Owner = null; }
  }
  terminal success Approved { }
  terminal cancel Withdrawn { }
}
string Who() { return Session.CurrentUser?.Name ?? "nobody"; }
[Authorize(IsManager)] int Total() { return Claim.Sum(c => c.Amount); }
void Review(Claim claim) { Claiming.RaiseReview(claim); }
"""


@pytest.fixture
def people(app):
    return [app.create("Person", Name=name, Manager=name == "Meg") for name in ("Ann", "Bob", "Meg")]


@pytest.fixture
def claim(app, people):
    return app.create("Claim", Owner=people[0], Amount=5, user=people[0])


def test_calls_in_flight_together_each_keep_their_user(app, people):
    users = [people[0], people[1].Id, str(people[2].Id), None, osyflow.ANONYMOUS] * 10
    futures = [app.submit("Who", user=user) for user in users]
    assert [future.result() for future in futures] == ["Ann", "Bob", "Meg", "nobody", "nobody"] * 10
    for stranger in (uuid4(), "", "system"):
        with pytest.raises((osyflow.NotAuthorized, osyflow.ValidationException)):
            app.call("Who", user=stranger)


def test_a_user_reads_only_what_the_rules_allow(app, people, claim):
    ann, bob, meg = people
    assert claim.Verdict is None
    assert [app.get("Claim", claim, user=user).Verdict for user in (ann, meg, None)] == [None, "unjudged", "unjudged"]
    assert app.find("Claim", Verdict="unjudged", user=ann) == []
    for user in (bob, osyflow.ANONYMOUS):
        assert app.find("Claim", user=user) == []
        with pytest.raises(osyflow.NotFoundException):
            app.get("Claim", claim, user=user)
        with pytest.raises(osyflow.NotFoundException):
            app.call("Review", claim, user=user)
    hidden = app.raise_event(claim, "Hide", user=ann)
    assert (hidden.Id, hidden.Amount) == (claim.Id, None)


def test_a_user_writes_only_what_the_rules_allow(app, people, claim):
    ann, bob, meg = people
    for denied in (
        lambda: app.create("Claim", Owner=ann, user=bob),
        lambda: app.update(claim, Amount=9, user=meg),
        lambda: app.update(claim, Owner=bob, user=ann),
        lambda: app.delete(claim, user=ann),
        lambda: app.stop(claim, user=meg),
        lambda: app.call("Total", user=ann),
    ):
        with pytest.raises(osyflow.NotAuthorized):
            denied()
    assert app.call("Total", user=meg) == app.call("Total") == 5
    assert app.stop(claim, user=ann).state == "Withdrawn"


def test_an_event_is_authorized_and_records_its_actor(app, people, claim):
    ann, bob, meg = people
    with pytest.raises(osyflow.NotFoundException):
        app.raise_event(claim, "Approve", user=bob)
    with pytest.raises(osyflow.NotAuthorized):
        app.raise_event(claim, "Approve", user=ann)
    assert app.raise_event(claim, "Approve", user=meg).Verdict == "by Meg"
    assert [entry.Actor for entry in entries(app.run(claim), "Deposited")] == [meg.Id]


def test_an_event_for_a_busy_run_is_authorized_before_it_is_stored(site, app, people, claim):
    impatient = site.open(wait_seconds=0.02)
    with site.outside.holding("review"):
        app.submit("Review", claim)
        eventually(lambda: site.outside.calls("review"))
        with pytest.raises(osyflow.NotAuthorized):
            impatient.raise_event(claim, "Approve", user=people[0])
        impatient.raise_event(claim, "Approve", user=people[2])
    app.run(claim).wait(30)
    assert app.get("Claim", claim).Verdict == "by Meg"
