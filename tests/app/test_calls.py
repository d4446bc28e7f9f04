"""Calling functions from threads, futures and asyncio, and what comes back."""

import asyncio
import copy
import enum
from concurrent.futures import Future
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial
from uuid import UUID, uuid4

import pytest

import osyflow
from tests.app.site import eventually, together

PROGRAM = """
extern string Call(string name, string detail);
enum Colour { Red, Green }
class Size { public int Width; public decimal Depth; public List<string> Tags = new List<string>(); }
class OutOfPaint : Exception { }

entity Tally { int Value; }
entity Pot { [Required, Unique, MaxLength(8)] string Label; Tally Tally; }
entity Sample {
  string Text; int Small; long Big; decimal Money; double Ratio; bool Flag; DateTime? At; DateOnly? Day;
  TimeOnly? Hour; TimeSpan? Span; Guid? Token; byte[] Raw; Colour? Colour; Pot Pot;
}

Pot Make(string label = "plain") { return new Pot { Label = label }; }
int Bump() { var tally = Tally.First(); tally.Value += 1; return tally.Value; }
string Slowly(string label) { new Pot { Label = label }; return Call("slow", label); }
void MakeThenThrow(bool commit) {
  new Pot { Label = "kept?" };
  if (commit) { UnitOfWork.Commit(); }
  throw new OutOfPaint("the tin is empty");
}
int Divide(int by) { return 10 / by; }
int Measure(Pot pot) { return pot.Label.Length; }
List<Pot> Pots() { return Pot.OrderBy(p => p.Label).ToList(); }
Size Grow(Size size) { size.Width += 1; size.Tags.Add("grown"); return size; }
Dictionary<string, List<Guid>> Same(Dictionary<string, List<Guid>> groups) { return groups; }
Colour Other(Colour colour) { return colour == Colour.Red ? Colour.Green : Colour.Red; }
decimal Double(decimal amount) { return amount * 2; }
string Greet(string user) { return "hello " + user; }
"""
SAMPLE = {
    "Text": "naïve 🙂 '; --",
    "Small": -(2**31),
    "Big": 2**63 - 1,
    "Money": Decimal("-0.10"),
    "Ratio": 0.1,
    "Flag": True,
    "At": datetime(2030, 1, 2, 3, 4, 5, 6, tzinfo=UTC),
    "Day": date(2030, 2, 28),
    "Hour": time(23, 59, 59, 999_999),
    "Span": timedelta(days=-3, microseconds=1),
    "Token": uuid4(),
    "Raw": b"\0\xff",
    "Colour": "Green",
}


@pytest.fixture
def local(sqlite_site):
    return sqlite_site.open()


def test_a_call_is_durable_when_it_returns(site, app):
    pot = app.call("Make", label="a")
    assert [(UUID(str(row_id)), label) for row_id, label in site.sql("SELECT id, label FROM pot")] == [(pot.Id, "a")]


def test_a_future_and_a_coroutine_give_what_a_call_does(app):
    future = app.submit("Make", "b")
    assert isinstance(future, Future)
    made = [future.result(), asyncio.run(app.acall("Make", label="c")), app.call("Make")]
    assert app.call("Pots") == made
    assert isinstance(app.submit("Make", "b").exception(), osyflow.ValidationException)
    with pytest.raises(osyflow.DivideByZeroException):
        asyncio.run(app.acall("Divide", 0))


def test_threads_futures_and_event_loops_share_a_hot_row_and_lose_no_update(app):
    app.create("Tally")

    async def gather():
        return await asyncio.gather(*(app.acall("Bump") for _ in range(30)))

    def in_turn():
        return [app.call("Bump") for _ in range(30)]

    def at_once():
        return [future.result() for future in [app.submit("Bump") for _ in range(30)]]

    results = together([in_turn, at_once, lambda: asyncio.run(gather())] * 2)
    assert sorted(value for values in results for value in values) == list(range(1, 181))


def test_one_failing_call_does_not_fail_those_that_share_its_commit(app):
    futures = [app.submit("Make", f"pot {number % 40}") for number in range(60)]
    errors = [future.exception() for future in futures if future.exception()]
    assert [type(error) for error in errors] == [osyflow.ValidationException] * 20
    assert len(app.find("Pot")) == 40


def test_racing_inserts_of_one_unique_value_have_one_winner(site):
    apps = [site.open(), site.open()]
    outcomes = together([partial(apps[at % 2].call, "Make", "same") for at in range(10)])
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Snapshot"] + ["ValidationException"] * 9


def test_a_cancelled_coroutine_blocks_nothing_and_its_call_goes_on(sqlite_site, local):
    async def give_up():
        with sqlite_site.outside.holding("slow"):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(local.acall("Slowly", "late"), 0.05)
            return await local.acall("Divide", 5)

    assert asyncio.run(give_up()) == 2
    eventually(lambda: local.find("Pot", Label="late"))


def test_a_futures_callback_that_waits_for_the_app_does_not_deadlock(sqlite_site, local):
    told = Future()

    def callback(_):
        try:
            local.call("Divide", 5)
        except RuntimeError as error:
            told.set_result(str(error))

    with sqlite_site.outside.holding("slow"):
        local.submit("Slowly", "x").add_done_callback(callback)
    assert "callback" in told.result(30)


@pytest.mark.parametrize("commit", [False, True])
def test_a_throw_discards_what_was_not_committed_and_keeps_its_name(app, commit):
    with pytest.raises(osyflow.OsyException, match="the tin is empty") as caught:
        app.call("MakeThenThrow", commit)
    assert type(caught.value).__name__ == "OutOfPaint"
    assert len(app.find("Pot")) == commit


def test_every_type_of_field_comes_back_as_it_went_in(site, app):
    created = app.create("Sample", **SAMPLE)
    for sample in (created, site.open().get("Sample", created.Id), *app.find("Sample", **SAMPLE)):
        for name, value in SAMPLE.items():
            assert isinstance(getattr(sample, name), type(value)), name
            assert (getattr(sample, name), str(getattr(sample, name))) == (value, str(value))
    assert app.find("Sample", **SAMPLE) == [created]
    assert app.update(created, Text=None, At=None, Colour=None, Raw=None).At is None


def test_values_are_converted_on_the_way_in_and_out(local):
    token, given = uuid4(), {"Width": 1, "Depth": Decimal("2.50"), "Tags": ["new"]}
    grown = local.call("Grow", given)
    assert (grown.Width, str(grown.Depth), grown.Tags, given["Tags"]) == (2, "2.50", ["new", "grown"], ["new"])
    assert local.call("Grow", grown).Width == 3
    assert local.call("Same", {"a": (token, str(token))}) == {"a": [token, token]}
    assert local.call("Other", local.call("Other", "Red")) == "Red"
    assert local.call("Other", enum.Enum("Mine", "Green").Green) == "Red"
    assert [str(local.call("Double", amount)) for amount in (3, "1.10", 0.1)] == ["6", "2.20", "0.2"]
    at = local.create("Sample", At=datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))).At
    assert (at.hour, at.utcoffset()) == (10, timedelta(0))
    assert local.call("Greet", "Ada") == "hello Ada"


def test_a_row_argument_is_a_snapshot_an_id_or_a_reference(local):
    pot = local.call("Make", "four")
    reference = local.create("Sample", Pot=pot).Pot
    assert reference == pot.Id == reference.Id
    for form in (pot, pot.Id, str(pot.Id), str(pot.Id).upper(), reference):
        assert local.call("Measure", form) == 4
        assert local.get("Pot", form) == pot


def test_a_snapshot_is_read_only_and_stays_as_it_was(local):
    pot = local.call("Make", "old")
    with pytest.raises(AttributeError, match="read-only"):
        pot.Label = "new"
    with pytest.raises(AttributeError, match="Lable"):
        _ = pot.Lable
    assert local.update(pot, Label="newer").Label == "newer"
    assert (pot.Label, copy.deepcopy(pot)) == ("old", pot)
    assert local.call("Measure", pot) == 5
    assert "Label='old'" in repr(pot)


def test_rows_are_found_in_pages_and_deleted(app):
    pots = [app.call("Make", label) for label in "cab"]
    assert app.find("Pot") == pots
    assert app.find("Pot", skip=1, take=1) == pots[1:2]
    assert app.find("Pot", Tally=None, Label="b") == pots[2:]
    app.delete(pots[0])
    with pytest.raises(osyflow.NotFoundException, match=str(pots[0].Id)):
        app.get("Pot", pots[0])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("Small", 2**31),
        ("Small", 1.5),
        ("Small", True),
        ("Small", None),
        ("Big", 2**63),
        ("Big", 10**5000),
        ("Text", 7),
        ("Text", b"bytes"),
        ("Text", "a\0b"),
        ("Text", "\ud800"),
        ("Money", Decimal("NaN")),
        ("Money", Decimal("1e40")),
        ("Money", float("inf")),
        ("Money", "twelve"),
        ("Flag", "yes"),
        ("At", datetime(2030, 1, 1)),
        ("At", datetime.max.replace(tzinfo=timezone(-timedelta(hours=1)))),
        ("Day", datetime(2030, 1, 1, 5, tzinfo=UTC)),
        ("Span", timedelta.max),
        ("Token", "not an id"),
        ("Colour", "Mauve"),
        ("Colour", 9),
        ("Pot", 3),
        ("Pot", object()),
    ],
    ids=lambda value: value if isinstance(value, str) and value in SAMPLE else type(value).__name__,
)
def test_a_bad_value_is_refused_with_its_fields_name(local, field, value):
    with pytest.raises(osyflow.ValidationException, match=field):
        local.create("Sample", **{field: value})
    assert local.find("Sample") == []


@pytest.mark.parametrize(
    ("request_", "error", "words"),
    [
        (lambda app: app.call("make"), "NotFoundException", "Did you mean 'Make'"),
        (lambda app: app.call("Make", lable="x"), "ValidationException", "Did you mean 'label'"),
        (lambda app: app.call("Make", "x", "y"), "ValidationException", "Make"),
        (lambda app: app.call("Make", "x", label="y"), "ValidationException", "'label'.*twice"),
        (lambda app: app.call("Divide"), "ValidationException", "'by'"),
        (lambda app: app.call("Measure", uuid4()), "NotFoundException", "Pot"),
        (lambda app: app.call("Measure", app.create("Tally")), "OsyException", "Pot"),
        (lambda app: app.call("Measure", None), "NullReferenceException", "reference"),
        (lambda app: app.call("Grow", {"Width": "wide"}), "ValidationException", "Width"),
        (lambda app: app.create("Pots"), "NotFoundException", "Did you mean 'Pot'"),
        (lambda app: app.create("Pot", label="x"), "ValidationException", "Did you mean 'Label'"),
        (lambda app: app.create("Pot"), "ValidationException", "Label"),
        (lambda app: app.create("Pot", Label="far too long"), "ValidationException", "Label"),
        (lambda app: app.get("Pot", "seven"), "ValidationException", "seven"),
        (lambda app: app.get("Pot", None), "ValidationException", "null"),
        (lambda app: app.find("Pot", take="3"), "ValidationException", "take"),
        (lambda app: app.run(app.create("Tally")), "NotFoundException", "No workflow tracks Tally"),
        (lambda app: app.call("Make", user=uuid4()), "NotAuthorized", "Principal"),
    ],
)
def test_a_bad_request_names_its_cause(local, request_, error, words):
    with pytest.raises(getattr(osyflow, error), match=words):
        request_(local)
    assert local.find("Pot") == []
