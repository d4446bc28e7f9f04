"""Python functions that Osy# calls."""

import asyncio
import threading
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest

import osyflow

PROGRAM = """
enum Tone { Warm, Cold }
entity Note { string Text; }
class Quote { public decimal Price; public List<string> Terms; }
extern Quote Price(Note note, decimal amount, DateTime at, Guid id, Tone tone, List<int> counts);
extern int Count(string text);

string Ask(Note note) {
  var counts = new List<int> { 1, 2 };
  var quote = Price(note, 1.50m, new DateTime(2030, 1, 1), note.Id, Tone.Cold, counts);
  return $"{quote.Price} {quote.Terms[0]} {counts.Count}";
}
int Counted(string text) { return Count(text); }
string Guarded() {
  try { return Count("x").ToString(); } catch (ExternalServiceException e) { return "caught " + e.Message; }
}

enum JobState { Busy, Done }
entity Job { int Length; JobState State; }
workflow Working {
  Tracks = Job.State; Autostart = true; Initial = Busy;
  state Busy { enter { this.Item.Length = Count(this.Item.Id.ToString()); goto Done; } }
  terminal success Done { }
}
Job Begin() { return new Job { }; }
"""


@pytest.fixture(params=["def", "async def"])
def open_with(request, sqlite_site):
    def as_asked(function):
        async def later(*arguments):
            await asyncio.sleep(0)
            return function(*arguments)

        return function if request.param == "def" else later

    return lambda **externs: sqlite_site.open(
        {name: as_asked(function) for name, function in ({"Price": print, "Count": len} | externs).items()}
    )


def test_an_extern_gets_and_gives_python_values(open_with):
    got = []

    def price(*arguments):
        got.extend(arguments)
        arguments[-1].append(3)
        return {"Price": Decimal("9.90"), "Terms": ["net"]}

    app = open_with(Price=price)
    note = app.create("Note", Text="hello")
    assert app.call("Ask", note) == "9.90 net 2"
    assert got == [note, Decimal("1.50"), datetime(2030, 1, 1, tzinfo=UTC), note.Id, "Cold", [1, 2, 3]]
    assert isinstance(got[3], UUID)


@pytest.mark.parametrize("error", [KeyError("gone"), SystemExit("gone"), asyncio.CancelledError("gone")], ids=repr)
def test_a_python_exception_arrives_as_an_external_service_exception(open_with, error):
    def count(text):
        if text == "x":
            raise error
        return 7

    app = open_with(Count=count)
    assert app.call("Guarded").startswith("caught Count failed")
    with pytest.raises(osyflow.ExternalServiceException, match=type(error).__name__):
        app.call("Counted", "x")
    assert app.call("Counted", "y") == 7


@pytest.mark.parametrize("result", [None, "seven", 2**40])
def test_a_result_of_the_wrong_type_names_the_extern(open_with, result):
    with pytest.raises(osyflow.ExternalServiceException, match="Count"):
        open_with(Count=lambda _: result).call("Counted", "x")


def test_a_missing_extern_is_refused_on_opening(sqlite_site):
    with pytest.raises(osyflow.ProjectError, match="'Count'"):
        sqlite_site.open({"Price": print})


def test_a_row_is_durable_before_its_first_step_calls_out_and_the_extern_may_use_the_app(site):
    def count(job):
        app.create("Note", Text=app.get("Job", job).State)
        return site.value("SELECT count(*) FROM job")

    app = site.open({"Price": print, "Count": count})
    assert app.create("Job").Length == 1
    assert [note.Text for note in app.find("Note")] == ["Busy"]


def test_slow_calls_of_many_runs_are_in_flight_together(site):
    everyone = threading.Barrier(40, timeout=30)
    app = site.open({"Price": print, "Count": lambda _: everyone.wait()}, wait_seconds=30)
    jobs = [future.result() for future in [app.submit("Begin") for _ in range(40)]]
    assert sorted(job.Length for job in jobs) == list(range(40))


def test_an_async_extern_may_call_the_app(sqlite_site):
    async def count(text):
        return 1 + await app.acall("Counted", text[1:]) if text else 0

    app = sqlite_site.open({"Price": print, "Count": count})
    assert app.call("Counted", "abc") == 3
