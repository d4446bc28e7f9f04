"""What the pages say and do, on both databases."""

import html
import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from threading import Event
from uuid import uuid4

import osyflow
from osyflow.console import census
from osyflow.console.pages import acting, data, runs
from osyflow.console.site import Site
from tests.console.conftest import SHOP
from tests.console.serving import eventually, words


def listed(response):
    return [html.unescape(name) for name in re.findall(r'<td class="name"><a [^>]*>([^<]*)', response.text)]


def hidden(response):
    """A question's form, as a browser would send it."""
    form = {}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text):
        form.setdefault(name, []).append(html.unescape(value))
    return form


def test_the_overview_counts_what_needs_attention_and_each_count_has_its_list(shop):
    _, faulted = shop.stuck("SO-1")
    _, retrying = shop.stuck("SO-2", "Slow Lane")
    late = shop.app.create("Order", Reference="SO-late", Gift=True)
    shop.app.create("Order", Reference='"faults":[ "breaches":{')
    eventually(lambda: shop.app.run(late).history[-1].Kind == "Breached")

    overview = words(shop.client.get("/"))
    assert all(each in overview for each in ("Faulted 1 ", "Retrying 1 ", "Overdue 1 ", "old version 0 "))
    assert "Review 2 Delivering 2" in overview
    assert "No state yet 2" in overview
    names = [f"Parcel {str(parcel.Id)[-8:]}" for parcel in (retrying, faulted)]
    expected = {
        "status=retrying": names[:1],
        "status=faulted": names[1:],
        "status=overdue": ["SO-late"],
        "state=-": names,
    }
    assert {query: listed(shop.client.get(f"/runs?{query}")) for query in expected} == expected
    assert re.search(r"Review typically \d", words(shop.client.get("/workflows/Ordering")))
    assert re.search(r"1 attempt · next retry in \d+ min", words(shop.client.get(f"/runs/Delivery/{retrying.Id}")))


def test_a_parked_run_shows_its_line_its_locals_and_its_family(shop):
    order, parcel = shop.stuck("SO-1")
    response = shop.client.get(f"/runs/Ordering/{order.Id}")
    assert "Waiting for the child 'deliver', which has a failed step." in words(response)
    assert "total 42" in words(response)
    assert re.search(r'class="line here">((?!class="line).)*Workflow\.Run', response.text)
    assert re.findall(r'class="arrow taken" data-from="\S+" data-to="(\w+)"', response.text) == ["Review", "Delivering"]
    assert f"/runs/Ordering/{order.Id}" in shop.client.get(f"/runs/Delivery/{parcel.Id}").text

    shop.app.terminate(order)
    shop.app.delete(parcel)
    assert "has been deleted" in words(shop.client.get(f"/runs/Delivery/{parcel.Id}"))


def test_runs_and_rows_are_searched_and_paged(shop, monkeypatch):
    monkeypatch.setattr(runs, "PAGE", 2)
    monkeypatch.setattr(data, "PAGE", 2)
    names = ["Öl 100%", "a_b", "axb", "it's", "five"]
    orders = [
        shop.app.create("Order", Reference=name, Quantity=number, Price=f"{number}.50", Speed="Express")
        for number, name in enumerate(names, 1)
    ]
    searches = {"%": names[:1], "ÖL": names[:1], "A_B": ["a_b"], "'": ["it's"], "quantity = 3": ["axb"], "none": []}
    searches |= {"Price=2.5": ["a_b"], str(orders[4].Id)[-8:]: ["five"], "Speed=Standard": [], "Gift=true": []}
    for path in ("/runs", "/data/Order"):
        assert {text: listed(shop.client.get(path, params={"q": text})) for text in searches} == searches
        response = shop.client.get(path)
        found = listed(response)
        while older := re.search(r'rel="next" href="/console([^"]*)"', response.text):
            found += listed(response := shop.client.get(html.unescape(older[1])))
        assert found == names[::-1]
    assert shop.client.get("/runs", params={"q": str(orders[0].Id).upper()}).url.path.endswith(f"/{orders[0].Id}")


def test_an_action_reaches_only_the_runs_that_its_question_named(shop, monkeypatch):
    monkeypatch.setattr(acting, "MOST_RUNS", 2)
    orders = [shop.app.create("Order", Reference=f"SO-{number}") for number in range(4)]
    shop.app.stop(orders[3])
    question = shop.client.post("/act", data={"action": "terminate", "everything": 1, "from_list": 1})
    assert "Terminate 2 runs?" in words(question)
    assert "More runs match" in words(question)
    orders.append(shop.app.create("Order", Reference="later"))
    shop.app.stop(orders[2])

    outcome = words(shop.client.post("/act", data=hidden(question)))
    assert "Terminated 1 run." in outcome
    assert "SO-2 Ordering It has already ended." in outcome
    assert [shop.app.run(order).state for order in orders] == ["Review", "Review", "Withdrawn", "Withdrawn", "Review"]
    assert [shop.app.run(order).status for order in orders].count("Running") == 2
    assert shop.app.run(orders[1]).history[-1].Message == "It was terminated by an operator."


def test_an_event_is_raised_on_many_runs_and_a_refusal_keeps_the_form(shop):
    orders = [shop.app.create("Order", Reference=f"SO-{number}") for number in range(2)]
    question = shop.client.post("/act", data={"action": "raise", "event": "Ordering.Remark", "everything": 1})
    refused = shop.client.post("/act", data=hidden(question) | {"value.lines": "[oops"})
    assert refused.status_code == 400
    assert "'lines' cannot be '[oops'" in words(refused)
    assert ">[oops</textarea>" in refused.text
    done = shop.client.post("/act", data=hidden(question) | {"value.lines": '["a", "b"]'})
    assert "Raised Remark on 2 runs." in words(done)
    assert [shop.app.get("Order", order).Note for order in orders] == ["a / b"] * 2


def test_mistakes_get_a_page_that_names_the_cause(shop):
    causes = {
        "/nowhere": (404, "no page"),
        "/workflows/Ordring": (404, "Did you mean 'Ordering'?"),
        f"/runs/Ordering/{uuid4()}": (404, "no such Order"),
        "/runs/Ordering/%00": (404, "not a row's id"),
        "/data/Order/7": (404, "no Order with the id 7"),
        "/data/Order?before=x": (400, "'before'"),
        "/data/Order?q=Quantity=many": (400, "valid int"),
        "/runs?q=Quantity=1e99": (400, "valid int"),
        "/runs?status=asleep": (400, "no status 'asleep'"),
        "/runs?after=x": (400, "A run is named"),
        "/runs?q=%00": (400, "U+0000"),
        "/act?action=shred": (404, "no action 'shred'"),
    }
    for path, (status, cause) in causes.items():
        response = shop.client.get(path)
        assert (response.status_code, cause in words(response)) == (status, True), (path, words(response))
    response = shop.client.post("/data/Order/new", data={"value.Reference": "kept", "value.Quantity": "0"})
    assert "Order.Quantity" in words(response)
    assert 'value="kept"' in response.text


def test_a_slow_count_does_not_hold_up_its_page(shop, monkeypatch):
    finish, stays = Event(), census._stays
    monkeypatch.setattr(census, "_stays", lambda *given: finish.wait(30) and stays(*given))
    monkeypatch.setattr(Site, "patience", 0)
    shop.stuck("SO-1")
    assert "Review not timed yet" in words(shop.client.get("/workflows/Ordering"))
    finish.set()
    eventually(lambda: "Review typically" in words(shop.client.get("/workflows/Ordering")))


def test_a_run_that_stays_behind_shows_its_own_version(shop, tmp_path, database_url):
    order, _ = shop.stuck("SO-1")
    changed = tmp_path / "shop.osy"
    changed.write_text(SHOP.read_text().replace('"deliver"', '"send"').replace("string Note;", "string Note; int Tip;"))
    with osyflow.open(changed, database_url, deploy=True, dispatcher=False) as deployer:
        deployer.move_runs()
    shop.app.create("Customer", Name="its commit finds the new version")
    run = words(shop.client.get(f"/runs/Ordering/{order.Id}"))
    assert all(each in run for each in ("On version 1 of 2", '"deliver"', "Tip 0"))
    assert listed(shop.client.get("/runs?status=old")) == ["SO-1"]


SAMPLES = """
[Principal] entity Person { string Name; security { allow read when IsAuthenticated; } }
enum Phase { Open, Shut }
abstract entity Thing { string Title; Phase Phase = Phase.Open; }
entity Other : Thing { }
entity Sample : Thing {
  long Count; double Ratio; decimal Sum; bool Flag = true; DateTime At; DateOnly Day; TimeOnly Hour; TimeSpan Span;
  Guid Key; byte[] Blob; int? Maybe;
  security { allow read when IsAuthenticated; }
}
workflow Opening {
  Tracks = Thing.Phase;
  Initial = Open;
  event Close();
  state Open { on Close { goto Shut; } }
  terminal success Shut { }
}
"""


def test_every_kind_of_field_can_be_typed_searched_and_shown(open_console, tmp_path):
    (tmp_path / "samples.osy").write_text(SAMPLES)
    console, key = open_console(tmp_path / "samples.osy"), uuid4()
    fields = {
        "Title": ("one", "one"),
        "Count": ("9007199254740993", 2**53 + 1),
        "Ratio": (".5", 0.5),
        "Sum": ("007.10", Decimal("7.10")),
        "Flag": ("false", False),
        "At": ("2030-01-02T03:04", datetime(2030, 1, 2, 3, 4, tzinfo=UTC)),
        "Day": ("2030-01-02", date(2030, 1, 2)),
        "Hour": ("03:04", time(3, 4)),
        "Span": ("1.02:00:00", timedelta(hours=26)),
        "Key": (str(key), key),
        "Blob": ("aGk=", b"hi"),
    }
    shown = console.client.post(
        "/data/Sample/new", data={f"value.{name}": typed for name, (typed, _) in fields.items()}
    )
    assert "Created the Sample." in words(shown)
    [sample] = console.app.find("Sample")
    assert {name: getattr(sample, name) for name in fields} == {name: value for name, (_, value) in fields.items()}
    console.app.create("Other", Title="two")
    for name, (typed, _) in fields.items():
        assert listed(console.client.get("/data/Sample", params={"q": f"{name}={typed}"})) == ["one"], name
    assert listed(console.client.get("/data/Thing")) == ["two", "one"]
    assert listed(console.client.get("/data/Other")) == ["two"]
    assert "New Other" in words(console.client.get("/data/Thing/new"))

    assert "nothing has started it" in words(console.client.get(f"/runs/Opening/{sample.Id}"))
    console.client.post(f"/data/Sample/{sample.Id}/start", data={"workflow": "Opening"})
    console.app.raise_event(sample, "Close", user=console.app.create("Person", Name="Ada"))
    assert "Heard Close · by Ada" in words(console.client.get(f"/runs/Opening/{sample.Id}"))


HANDLER = """
extern void Tell();
[Event] class Rang { }
[On] void Answer(Rang rang) { Tell(); }
void Ring() { Raise(new Rang()); }
"""


def test_a_failed_handler_is_listed_and_retried(open_console, tmp_path):
    mended, told = Event(), Event()

    def tell():
        if not mended.is_set():
            raise ConnectionError("nobody is home")
        told.set()

    (tmp_path / "bell.osy").write_text(HANDLER)
    console = open_console(tmp_path / "bell.osy", externs={"Tell": tell})
    console.app.call("Ring")
    job = eventually(lambda: re.search(r'name="job" value="([^"]+)"', console.client.get("/").text))[1]
    # It is refused while a worker is making an attempt of its own.
    eventually(lambda: "Retried Answer" in words(console.client.post("/jobs/retry", data={"job": job})))
    mended.set()
    assert told.wait(20)
    assert "no entities" in words(console.client.get("/data"))
