"""Opening and closing, and the budgets that keep one piece of code from holding up the rest."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import osyflow
from tests.app.site import entries, eventually

PROGRAM = """
extern string Call(string name, string detail);
enum JobState { Fresh, Later, Done }
entity Job { string Service; bool Spin; bool Deferred; int Steps; JobState State; }
workflow Working {
  Tracks = Job.State; Autostart = true; Initial = Fresh;
  Retry { Attempts = 1; }
  state Fresh { enter { if (this.Item.Deferred) { goto Later; } Work(this.Item); goto Done; } }
  state Later { Expire = TimeSpan.Zero; on Expire { Work(this.Item); goto Done; } }
  terminal success Done { }
}
void Work(Job job) {
  if (job.Service != null) { Call(job.Service, ""); }
  if (job.Spin) { Spin(); }
  job.Steps += 1;
}
void Spin() {
  while (true) { }
}
void Stubborn() { while (true) { try { Spin(); } catch (Exception e) { } } }
int Branch(int depth = 60) { return depth == 0 ? 1 : Branch(depth - 1) + Branch(depth - 1); }
int Pairs() {
  var numbers = new List<int>();
  for (var i = 0; i < 2000; i++) { numbers.Add(i); }
  return numbers.Count(a => numbers.Any(b => numbers.Any(c => a + b + c < 0)));
}
int Poll() { var count = 0; while (count == 0) { count = Job.Count(j => j.Steps < 0); } return count; }
int Descend(int depth) { return depth == 0 ? 0 : 1 + Descend(depth - 1); }
Job Begin(string service) { return new Job { Service = service }; }
"""
SPIN_LINE = PROGRAM.splitlines().index("  while (true) { }") + 1


def test_the_database_is_the_argument_or_the_variable_or_the_projects_own(sqlite_site, tmp_path, monkeypatch):
    project = shutil.copytree(sqlite_site.project, tmp_path / "project")
    for expected in (project / ".osy" / "app.db", tmp_path / "named.db"):
        with osyflow.open(str(project), externs={"Call": print}) as app:
            app.create("Job")
            assert len(app.find("Job")) == 1
        assert expected.exists()
        monkeypatch.setenv("OSY_DB", f"sqlite:///{tmp_path}/named.db")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"path": "nowhere"}, "nowhere"),
        ({"db": "mysql://127.0.0.1/shop"}, "sqlite:///"),
        ({"wait_second": 1}, "wait_seconds"),
        ({"lease_seconds": 0}, "lease_seconds"),
        ({"cpu_seconds": "long"}, "cpu_seconds"),
        ({"externs": {"Call": "not a function"}}, "Call"),
    ],
)
def test_a_bad_opening_names_its_cause(sqlite_site, options, words):
    given = {"path": sqlite_site.project, "db": sqlite_site.url, "externs": {"Call": print}} | options
    with pytest.raises((osyflow.ProjectError, osyflow.StoreError), match=words):
        osyflow.open(**given)


def test_without_a_dispatcher_deferred_work_is_left_to_others(site):
    app = site.open(dispatcher=False)
    job = app.create("Job", Deferred=True)
    with pytest.raises(TimeoutError):
        app.run(job).wait(0.2)
    site.open()
    assert app.run(job).wait(30).status == "Succeeded"


def test_a_closed_app_refuses_requests_ends_waits_and_leaves_no_thread(site):
    before = set(threading.enumerate())
    app = site.open(dispatcher=False)
    app.create("Job", Service="any")
    ended = app.ended(app.create("Job", Deferred=True))
    app.close()
    app.close()
    assert isinstance(ended.exception(30), osyflow.AppClosed)
    with pytest.raises(osyflow.AppClosed):
        app.create("Job")
    eventually(lambda: set(threading.enumerate()) <= before)


def test_closing_finishes_the_calls_that_were_submitted(site):
    with site.open() as app:
        futures = [app.submit("Begin", None if number % 10 else "quick") for number in range(300)]
    assert [future.result(0).State for future in futures] == ["Done"] * 300


@pytest.mark.parametrize("deferred", [False, True])
def test_closing_waits_for_a_step_in_flight(site, deferred):
    app = site.open(wait_seconds=0.02)
    with ThreadPoolExecutor(1) as pool, site.outside.holding("slow"):
        app.create("Job", Service="slow", Deferred=deferred)
        eventually(lambda: site.outside.calls("slow"))
        closing = pool.submit(app.close)
        with pytest.raises(TimeoutError):
            closing.result(0.2)
    closing.result()
    assert site.sql("SELECT state, steps FROM job") == [("Done", 1)]
    assert len(site.outside.calls("slow")) == 1


def test_closing_hands_back_a_step_whose_call_hangs(site):
    app = site.open(wait_seconds=3600, lease_seconds=3600)
    with site.outside.holding("hung"):
        beginning = app.submit("Begin", "hung")
        eventually(lambda: site.outside.calls("hung"))
        app.close(timeout=0.05)
    assert isinstance(beginning.exception(30), osyflow.AppClosed)
    site.settle()
    assert site.sql("SELECT state, steps FROM job") == [("Done", 1)]


def test_a_program_that_never_closes_its_app_still_exits(sqlite_site):
    script = "import sys, osyflow; osyflow.open(sys.argv[1], externs={'Call': min}).call('Begin', 'x')"
    process = sqlite_site.python("-c", script, sqlite_site.project)
    assert (process.finish(), process.output) == (0, "")
    assert sqlite_site.sql("SELECT state FROM job") == [("Done",)]


@pytest.mark.parametrize("function", ["Spin", "Stubborn", "Branch", "Pairs", "Poll"])
def test_endless_code_runs_out_of_budget_and_names_the_setting(sqlite_site, function):
    """In a process of its own, which can be killed if the budget fails."""
    sqlite_site.settings["cpu_seconds"] = 0.1
    call = sqlite_site.osy("call", function)
    assert call.finish() == 1
    assert "cpu_seconds" in call.output


def test_a_step_that_runs_out_of_budget_is_a_fault_that_names_the_line(site):
    app = site.open(cpu_seconds=0.1)
    job = app.create("Job", Spin=True, Deferred=True)
    eventually(lambda: app.run(job).status == "Faulted")
    [fault] = entries(app.run(job), "Faulted")
    assert re.search(rf"model\.osy:(line )?{SPIN_LINE}\b", fault.Message)


def test_endless_code_holds_up_neither_other_runs_nor_closing(site):
    app = site.open(cpu_seconds=3600, wait_seconds=0.05, lease_seconds=3600)
    spinning = app.submit("Stubborn")
    jobs = [app.create("Job", Spin=True, Deferred=deferred) for deferred in (False, True)]
    assert app.run(app.create("Job", Service="quick", Deferred=True)).wait(30).status == "Succeeded"
    app.close(timeout=3600)
    assert isinstance(spinning.exception(0), osyflow.AppClosed)
    site.sql("UPDATE job SET spin = false")
    site.settle()
    app = site.open()
    assert [app.get("Job", job).Steps for job in jobs] == [1, 1]


def test_recursion_is_refused_past_a_thousand_calls(sqlite_site):
    app = sqlite_site.open()
    assert app.call("Descend", 900) == 900
    with pytest.raises(osyflow.OsyException, match=r"Descend|model\.osy:"):
        app.call("Descend", 10**6)
