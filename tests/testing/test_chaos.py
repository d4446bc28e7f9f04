import pytest

from osyflow import project
from osyflow.testing import reports, run_tests
from osyflow.testing.chaos import run_chaos

PROGRAM = """extern string Print(string text, string key);
extern void Ship(Label label);
class Label { public List<string> Lines; }
class Memory { public static int Pages; }
[Event] class Printed { }
enum Step { Idle, Busy }
entity Job { Step Step; int Pages; [Unique] string Name; }
string Quote() => "real";
workflow Printing {
  Tracks = Job.Step; Initial = Idle; Autostart = true;
  event Go(string how);
  state Idle {
    on Go(string how) {
      if (how == "early") { Print("early", Workflow.IdempotencyKey); }
      UnitOfWork.Commit();
      if (how == "keyed") { Workflow.Once("a", () => Print("keyed", Workflow.IdempotencyKey)); }
      if (how == "bare") { Print("bare", null); }
      if (how == "http") { Http.Post("https://x.test", "", "text/plain", new() { ["K"] = Workflow.IdempotencyKey }); }
      if (how == "nested") { Ship(new Label { Lines = [$"key={Workflow.IdempotencyKey}"] }); }
      if (how == "function") { Quote(); }
      if (how == "static") { Memory.Pages = 5; UnitOfWork.Commit(); this.Item.Pages = Memory.Pages; }
      if (how == "loop") { for (var page = 1; page <= 6; page++) { this.Item.Pages += page; UnitOfWork.Commit(); } }
      if (how == "handler") { Raise(new Printed { }); }
      if (how == "both") { Memory.Pages = 5; UnitOfWork.Commit(); Print("both", null); this.Item.Pages = Memory.Pages; }
      if (how == "clash") { new Job { Name = "one" }; UnitOfWork.Commit(); }
      goto Busy;
    }
  }
  terminal success Busy { }
}
[On] void Tell(Printed e) { Print("told", null); }

Job Ran(string how, string key = null) {
  var job = new Job { Name = "one" };
  Printing.RaiseGo(job, how, key: key);
  return job;
}
[Test, runas(System)] void counts_calls() {
  var calls = 0;
  Print.Stub((text, key) => { calls++; return "ok"; });
  Assert.Equal(Step.Busy, Ran("keyed").Step);
  Assert.Equal(1, calls);
}
[Test, runas(System)] void sends_no_key() { Print.Stub((text, key) => "ok"); Ran("bare"); }
[Test, runas(System)] void raises_without_a_key() { Print.Stub((text, key) => "ok"); Ran("early"); }
[Test, runas(System)] void raises_with_a_key() { Print.Stub((text, key) => "ok"); Ran("early", "k"); }
[Test, runas(System)] void hides_the_headers() { Http.Post.Stub((url, body) => new HttpResponse()); Ran("http"); }
[Test, runas(System)] void nests_the_key() { Ship.Stub(label => { }); Ran("nested"); }
[Test, runas(System)] void stubs_a_function() { Quote.Stub(() => "stub"); Ran("function"); }
[Test, runas(System)] void handles_an_event() { Print.Stub((text, key) => "ok"); Ran("handler"); Background.Settle(); }
[Test, runas(System)] void trusts_a_static() { Assert.Equal(5, Ran("static").Pages); }
[Test, runas(System)] void has_both_troubles() { Print.Stub((text, key) => "ok"); Assert.Equal(5, Ran("both").Pages); }
[Test, runas(System)] void adds_in_a_loop() { Assert.Equal(21, Ran("loop").Pages); }
[Test, runas(System)] void is_refused_by_the_database() { Assert.Equal(Step.Idle, Ran("clash").Step); }
[Event] class Logged { }
[On] void Record(Logged e) { new Line { }; UnitOfWork.Commit(); }
entity Line { int Number; }
[Test, runas(System)] void logs_once() { Raise(new Logged { }); Background.Settle(); Assert.Equal(1, Line.Count()); }
[Test] void fails_anyway() { Assert.Fail("no"); }
"""


def crashed(name, database=None, most_crashes=200):
    compiled = project.compile_sources({"app.osy": PROGRAM}, tests=True)
    results = list(run_tests(compiled, containing=name))
    return list(run_chaos(compiled, results, most_crashes=most_crashes, database=database))


@pytest.mark.parametrize(
    ("name", "line", "call", "key", "noticed"),
    [
        ("counts_calls", 16, "Print", "same", True),
        ("sends_no_key", 17, "Print", "missing", False),
        ("raises_without_a_key", 14, "Print", "changed", False),
        ("raises_with_a_key", 14, "Print", "same", False),
        ("hides_the_headers", 18, "Http.Post", "same", False),
        ("nests_the_key", 19, "Ship", "same", False),
        ("stubs_a_function", 20, "Quote", "missing", False),
        ("handles_an_event", 31, "Print", "unavailable", False),
    ],
)
def test_a_repeat_is_reported_with_its_line_and_key(name, line, call, key, noticed):
    [result] = crashed(name)
    [repeat] = result.repeats
    assert (repeat.file, repeat.line, repeat.call, repeat.key, repeat.noticed) == ("app.osy", line, call, key, noticed)
    assert result.differences == []
    assert f"app.osy:{line}  {call}, " in reports.describe_repeats([repeat])


def test_locals_and_rows_come_through_every_crash_exactly_once(database_url):
    [result] = crashed("adds_in_a_loop", database_url)
    # The start, the commit before the loop, six in it, and the step's end.
    assert (result.checkpoints, result.crashes, result.differences, result.repeats) == (9, 9, [], [])


def test_what_is_only_in_memory_is_lost(database_url):
    [result] = crashed("trusts_a_static", database_url)
    text = reports.describe_differences(result)
    assert text.startswith("After a crash at checkpoint 4 of 4 (Printing on its way to Busy):\n")
    assert "Expected: 5\nActual:   0" in text
    assert "reset a static field" in text


def test_a_handler_that_commits_by_itself_is_caught_writing_twice():
    [result] = crashed("logs_once")
    assert [(each.during, each.needs_statics) for each in result.differences] == [("Record", False)]


def test_a_repeat_does_not_excuse_a_real_difference():
    [result] = crashed("has_both_troubles")
    assert [repeat.noticed for repeat in result.repeats] == [False]
    assert [difference.checkpoint for difference in result.differences] == [4]


def test_a_checkpoint_that_the_database_refuses_is_still_refused(database_url):
    [result] = crashed("is_refused_by_the_database", database_url)
    assert (result.crashes, result.differences) == (result.checkpoints, [])


def test_a_limit_keeps_the_first_and_the_last_checkpoint():
    [result] = crashed("trusts_a_static", most_crashes=2)
    assert (result.checkpoints, result.crashes, len(result.differences)) == (4, 2, 1)


def test_a_failing_test_is_not_crashed():
    assert crashed("fails_anyway") == []
