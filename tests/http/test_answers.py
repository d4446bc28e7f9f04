"""What the one who raises an event, or holds a link, may send and may learn."""

from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest

import osyflow
from tests.console.serving import serve
from tests.http.servers import problem

PROGRAM = """
enum Phase { Open, Shut }
entity Safe { string Code; }
entity Shelf { TimeSpan Keeps; security { allow read, create when IsAnonymous; } }
entity Query { string Link; Safe Safe; Phase Phase; }
entity Ticket { Phase Phase; security { allow read when IsAnonymous; } }
entity Card {
  string Pin; [Immutable] string Serial; string Memo;
  security { allow read, update when IsAnonymous; deny read Pin, Serial, Memo; deny update Pin; }
}
entity Plaque { string Pin; security { allow read when IsAnonymous; deny read Pin; } }
policy Anyone => IsAnonymous;
class Wrapped { public Safe Safe; }

workflow Asking {
  Tracks = Query.Phase; Autostart = true; Initial = Open;
  event Reply(Query query, Shelf shelf, Safe safe, Wrapped wrapped, string objection);
  state Open {
    subscribe Reply() as Answer;
    enter { this.Item.Link = Answer.CallbackUrl(); }
    on Answer(Query query, Shelf shelf, Safe safe, Wrapped wrapped, string objection) {
      if (objection != null) { throw new Exception(objection); }
      this.Item.Safe = safe;
      goto Shut;
    }
  }
  terminal success Shut { }
}

workflow Selling {
  Tracks = Ticket.Phase; Autostart = true; Initial = Open;
  [Authorize(Anyone)] event Sell(int seats);
  [Authorize(IsAuthenticated)] event Refund(int seats);
  event Void(string reason);
  state Open {
    on Sell(int seats) {
      if (seats == 0) { throw new InvalidOperationException("No seats."); }
      if (seats == 1) { Log.Information("{Share}", 10 / (seats - 1)); }
      Log.Information("{Fee}", seats * 1000);
    }
    on Refund { goto Shut; }
    on Void { goto Shut; }
  }
  terminal success Shut { }
}
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "model.osy").write_text(PROGRAM, encoding="utf-8")
    with (
        osyflow.open(tmp_path) as app,
        serve(app) as (url, _),
        httpx.Client(base_url=url.removesuffix("/console")) as web,
    ):
        link = "/callback/" + app.create("Query").Link.rpartition("/")[2]
        yield SimpleNamespace(app=app, web=web, link=link, events=f"/api/Ticket/{app.create('Ticket').Id}/events")


def test_a_link_names_its_own_row_and_public_ones_and_cannot_tell_a_hidden_row_from_none(site):
    safe, shelf, [query] = site.app.create("Safe"), site.app.create("Shelf"), site.app.find("Query")
    hidden, absent = (problem(site.web.post(site.link, json={"safe": str(each)}), 400) for each in (safe.Id, uuid4()))
    assert hidden == absent
    problem(site.web.post(site.link, json={"wrapped": {"Safe": str(safe.Id)}}), 400)
    assert site.web.post(site.link, json={"query": str(query.Id), "shelf": str(shelf.Id)}).status_code == 200
    assert "used" in problem(site.web.get(site.link), 404)


def test_an_arms_own_throw_reaches_the_caller_and_the_runtimes_does_not(site):
    assert problem(site.web.post(site.link, json={"objection": "Too late."}), 400) == "Too late."
    assert problem(site.web.post(f"{site.events}/Sell", json={"seats": 0}), 400) == "No seats."
    assert "log" in problem(site.web.post(f"{site.events}/Sell", json={"seats": 1}), 500)
    assert "overflow" in problem(site.web.post(f"{site.events}/Sell", json={"seats": 2**30}), 400)


@pytest.mark.parametrize(
    ("entity", "field", "status"), [("Card", "Pin", 403), ("Card", "Serial", 400), ("Plaque", "Pin", 403)]
)
def test_a_write_does_not_confirm_a_guess_at_a_hidden_field(site, entity, field, status):
    path = f"/api/{entity}/{site.app.create(entity, **{field: '1234'}).Id}"
    right, wrong = (problem(site.web.patch(path, json={field: guess}), status) for guess in ("1234", "9999"))
    assert right == wrong


def test_a_hidden_field_that_may_be_updated_is(site):
    card = site.app.create("Card", Pin="1234")
    assert site.web.patch(f"/api/Card/{card.Id}", json={"Memo": "new", "Pin": None}).status_code == 200
    assert (site.app.get("Card", card).Memo, site.app.get("Card", card).Pin) == ("new", "1234")


def test_the_right_to_raise_is_judged_before_the_arguments(site):
    assert "not open" in problem(site.web.post(f"{site.events}/Void"), 403)
    assert "may not" in problem(site.web.post(f"{site.events}/Refund"), 403)
    assert "cannot be 1.5" in problem(site.web.post(f"{site.events}/Sell", json={"seats": 1.5}), 400)


def test_a_list_takes_an_offset_and_other_spellings_and_explains_itself(site):
    for span in ("PT1H", "02:00:00", "P1DT1.5S"):
        site.web.post("/api/Shelf", json={"Keeps": span})
    page = site.web.get("/api/Shelf/?orderBy=Keeps&page_size=1&offset=1").json()
    assert [each["Keeps"] for each in page["items"]] == ["02:00:00"]
    rest = site.web.get("/api/Shelf", params={"sort": "Keeps", "cursor": page["next"]}).json()
    assert [each["Keeps"] for each in rest["items"]] == ["1.00:00:01.5000000"]
    assert "cursor" in problem(site.web.get("/api/Shelf?offset=10001"), 400)
    assert "sort=-Field" in problem(site.web.get("/api/Shelf?page=2"), 400)
