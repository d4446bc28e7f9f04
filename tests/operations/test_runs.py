import itertools
from datetime import timedelta
from pathlib import Path

import pytest

from osyflow.app import requests
from osyflow.engine import background
from osyflow.engine.faults import Policy
from osyflow.operations import Filter, Operations, parse_duration
from tests.operations import depot

PROGRAM = depot.PROGRAM


def parcels(app, *names):
    return [str(app.create("Parcel", Name=name).Id) for name in names]


def ids(listed):
    return [run["id"] for run in listed]


def traces(app):
    return sorted(trace.Text for trace in app.find("Trace"))


def test_every_filter_finds_what_a_plain_search_would(bench):
    app = bench.open()
    made = parcels(app, *["plain"] * 60, "fragile", "fragile")
    for row in made[:60:3]:
        app.raise_event(row, "Send")
    for row in made[1:60:6]:
        app.raise_event(row, "Pack", copies=1)
    app.stop(made[2])
    bench.settle()
    with Operations(app) as operations:
        everything = list(operations.runs(Filter()))
        assert len(everything) == 72
        assert [run.key for run in everything] == sorted((run.key for run in everything), reverse=True)
        choices = itertools.product(
            (None, "Shipping"), (None, "New", "Sent", "Dropped"), ((), ("Running",), ("Faulted", "Succeeded"))
        )
        for workflow, state, statuses in choices:
            wanted = Filter(workflow=workflow, state=state, statuses=statuses)
            expected = [run for run in everything if wanted.admits(run.workflow, run.status, run.state)]
            assert list(operations.runs(wanted)) == expected
            assert operations.count(wanted) == len(expected)
            assert not expected or list(operations.runs(wanted, after=expected[0].key)) == expected[1:]


def test_the_list_is_filtered_and_paged(bench):
    app = bench.open()
    first, second, faulted = parcels(app, "a", "b", "fragile")
    app.raise_event(first, "Send")
    assert ids(bench.json("runs", "list")) == [faulted, second, first]
    assert ids(bench.json("runs", ".", "list", "--state", "sent")) == [first]
    assert ids(bench.json("runs", "list", ".", "--status", "faulted,succeeded")) == [faulted, first]
    assert ids(bench.json("runs", "list", "--failing")) == [faulted]
    assert bench.json("runs", "list", "--older-than", "1h") == bench.json("runs", "list", "--idle-for", "1h") == []
    assert bench.json("runs", "list", "--newer-than", "1h", "--count") == 3
    _, output, errors = bench.osy("runs", "list", "--limit", "2")
    assert "the gate is shut: [secret Token]" in output
    assert f"--after Shipping:{second}" in errors
    assert ids(bench.json("runs", "list", "--after", f"Shipping:{second}")) == [first]


def test_show_says_why_a_run_is_stuck(bench):
    app = bench.open()
    [parcel] = parcels(app, "a")
    shown = bench.json("runs", "show", parcel)
    assert {each["name"]: each["place"]["text"] for each in shown["triggers"]}[
        "Expire"
    ] == "on Expire { goto Dropped; }"
    app.raise_event(parcel, "Pack", copies=1)
    bench.settle()
    [pickup] = (str(row.Id) for row in app.find("Pickup"))
    line = next(number for number, text in enumerate(PROGRAM.split("\n"), 1) if "await Workflow.Run" in text)
    status, output, _ = bench.osy("runs", "show", ".", parcel)
    assert status == 0
    assert f"model.osy:{line}: await Workflow.Run" in output
    assert 'label = Label {Text = "key [secret Token]", Copies = 2}' in output
    assert "weights = [1.50, 2]" in output
    assert f"Collecting {pickup} (collect): Running in Waiting" in output
    assert "New -> Packing" in output
    [parent] = bench.json("runs", "show", pickup)["parents"]
    assert (parent["relation"], parent["run"]["id"]) == ("awaits it", parcel)
    assert bench.osy("runs", "raise", pickup, "Arrive")[0] == 0
    bench.settle()
    shown = bench.json("runs", "show", f"Shipping:{parcel}")
    assert (shown["status"], shown["message"], shown["waiting_for"]) == ("Succeeded", "on its way", [])
    assert [child["run"]["status"] for child in shown["children"]] == ["Succeeded"]


def test_raising_reports_each_run_and_goes_on_after_a_refusal(bench):
    app = bench.open()
    first, second, third = parcels(app, "a", "b", "c")
    status, _, errors = bench.osy("runs", "raise", ".", first, "Pack", "--args", '{"copies": -1}')
    assert (status, "too few" in errors) == (1, True)
    assert bench.json("runs", "raise", "Pack", second, "--args", '{"copies": 1}')[0]["state"] == "Packing"
    assert len(bench.json("runs", "raise", "Send", "--all", "--dry-run")) == 3
    status, output, errors = bench.osy("runs", "raise", "Send", "--all")
    assert (status, second in errors, "2 raised, 1 failed" in output) == (1, True, True)
    assert [app.run(row).state for row in (first, second, third)] == ["Sent", "Packing", "Sent"]


def test_a_filter_reaches_each_of_many_runs_once(bench):
    app = bench.open()
    Path("many.csv").write_text("Name\n" + "p\n" * 450)
    assert bench.osy("import", "Parcel", "many.csv")[0] == 0
    assert "450 jobs" in bench.osy("runs", "list")[2]
    bench.settle()
    assert len(set(ids(weighed := bench.json("runs", "raise", "Weigh", "--state", "New")))) == len(weighed) == 450
    assert bench.osy("runs", "stop", "--workflow", "Shipping")[1].endswith("450 stopped\n")
    assert len(traces(app)) == 450


def test_stop_runs_bodies_and_terminate_runs_none(bench):
    app = bench.open()
    stopped, terminated = parcels(app, "stopped", "terminated")
    assert bench.json("runs", "stop", stopped)[0]["state"] == "Dropped"
    assert bench.json("runs", "terminate", terminated)[0]["status"] == "Cancelled"
    assert bench.json("runs", "stop", terminated)[0]["result"] == "skipped"
    assert traces(app) == ["left stopped"]
    assert app.run(terminated).message == "It was terminated by an operator."
    bench.settle()


def test_faulted_runs_and_failed_handlers_are_retried(bench, monkeypatch):
    monkeypatch.setattr(background, "Policy", lambda: Policy(attempts=1))
    app = bench.open()
    faulted, _ = parcels(app, "fragile", "plain")
    app.call("Announce", name="x")
    app.call("Announce", name="y")
    bench.settle()
    first, _ = bench.json("runs", "list", "--jobs")
    assert (first["name"], first["retry_at"]) == ("Note(Left)", None)
    assert len(bench.json("runs", "retry", "--job", "Note", "--dry-run")) == 2
    assert first["id"] in bench.osy("runs", "list")[1]
    assert "the gate is shut" in bench.osy("runs", "show", first["id"])[1]
    assert "model.osy" in bench.osy("runs", "show", faulted)[1]
    app.create("Gate", Open=True)
    assert ids(bench.json("runs", "retry", first["id"])) == [first["id"]]
    bench.settle()
    assert traces(app) == ["noted x"]
    assert len(bench.json("runs", "retry", "--all")) == 2
    bench.settle()
    assert (app.run(faulted).status, traces(app)) == ("Running", ["noted x", "noted y"])
    assert bench.json("runs", "list", "--jobs") == []


def test_pruning_keeps_the_outcome_and_spares_live_runs(bench):
    app = bench.open()
    ended, live = parcels(app, "a", "b")
    for number in range(20):
        app.raise_event(ended, "Weigh", key=str(number))
    app.raise_event(ended, "Send")
    assert bench.json("runs", "prune")["pruned"] == 0
    assert bench.json("runs", "prune", "--all", "--status", "Failed")["pruned"] == 0
    assert bench.json("runs", "prune", "--older-than", "0", "--dry-run")["pruned"] == 1
    assert bench.json("runs", "prune", ended, live)["pruned"] == 1
    assert bench.json("runs", "prune", "--all")["pruned"] == 0
    run = app.start(ended)
    assert (run.status, run.state, run.message, run.history) == ("Succeeded", "Sent", "on its way", [])
    assert app.run(live).history
    store = app.connect()
    assert store.read("SELECT 1 FROM osy_history UNION SELECT 1 FROM osy_key") == []
    store.close()
    bench.settle()


def test_the_stored_version_is_used_whatever_the_source_says(sqlite_bench):
    [parcel] = parcels(sqlite_bench.open(), "a")
    Path("model.osy").write_text("this is no program")
    assert sqlite_bench.json("runs", "raise", parcel, "Send")[0]["status"] == "Succeeded"
    assert sqlite_bench.json("doctor")["ok"]
    assert sqlite_bench.json("export", "Parcel")[0]["Stage"] == "Sent"


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("stop", 2, "say which runs"),
        ("show", 2, "id of one row"),
        ("show 12345", 1, "neither a project's path nor a row's whole id"),
        ("show 00000000-0000-4000-8000-000000000000", 1, "has a run"),
        ("list --state Nwe", 1, "Did you mean 'New'"),
        ("list --older-than 3", 2, "a number and a unit"),
        ("raise Sned --all", 1, "Did you mean 'Send'"),
        ("raise Send --all --args [1]", 2, "JSON object"),
        ("retry --job Nope", 1, "Nope"),
    ],
)
def test_a_mistake_is_named(sqlite_bench, words, status, said):
    sqlite_bench.open()
    result, _, errors = sqlite_bench.osy("runs", *words.split())
    assert (result, said in errors) == (status, True), errors


def test_a_missing_database_is_not_created(sqlite_bench):
    assert sqlite_bench.osy("runs", "list")[0] == 1
    assert not Path("app.db").exists()


def test_lengths_of_time_add_up():
    assert parse_duration("1h30m") == parse_duration("1.5 hours") == timedelta(minutes=90)


def test_a_long_history_is_read_in_pages_or_only_its_end(sqlite_bench):
    app = sqlite_bench.open()
    [row] = parcels(app, "plain")
    app.submit_work(lambda context: [requests.raise_event(context, row, "Weigh", (), {}) for _ in range(1400)]).result()
    with Operations(app) as operations:
        whole = operations.show((row, "Shipping")).history
        assert [(each.kind, each.at) for each in whole] == [(each.Kind, each.At) for each in app.run(row).history]
        assert operations.show((row, "Shipping"), latest=70).history == whole[-70:]


def test_a_run_may_be_named_with_its_workflow_or_entity(sqlite_bench):
    [row] = parcels(sqlite_bench.open(), "plain")
    for words in (("Shipping", row), (".", "Parcel", row)):
        assert sqlite_bench.json("runs", "show", *words)["id"] == row
    status, _, errors = sqlite_bench.osy("runs", "stop", ".", "Pickup", row)
    assert (status, "'Pickup' is neither" in errors) == (1, True)


def test_a_commands_error_shows_no_secret(sqlite_bench):
    status, _, errors = sqlite_bench.osy("call", "Need")
    assert (status, "the gate is shut: [secret TOKEN]" in errors) == (1, True)
