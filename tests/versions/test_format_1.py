"""Runs that were parked in format 1 still finish, with code that today's compiler makes of the stored source."""

import contextlib

import apsw
import pytest

import osyflow
from osyflow import project
from tests.app.fixtures import clock  # noqa: F401
from tests.versions.format_1.make import FOLDER, MADE_AT, SECRET

SAID = {
    "AppEvent": ["heard"],
    "Calls": ["31"],
    "Cases": ["other 2"],
    "Catch": ["7", "broken"],
    "Child": ["before", "after"],
    "CleanUp": ["cleaned"],
    "Clocks": ["reminded", "late", "expired"],
    "Faulted": ["saved", "1"],
    "Finally": ["tidied"],
    "Loop": ["200.0", "200.1", "last"],
    "Retry": ["drawn", "6"],
    "Saga": ["undo two", "undo one"],
    "Slots": ["first yes", "second also"],
    "Stored": ["told 4"],
    "Tasks": ["3 2 100"],
    "Unwinding": ["undo two", "undo one", "stop"],
    "Values": [
        "9000000000 0.1 1.50 é True True 7 20",
        "2031-02-03 04:05:06 2031-02-03 04:05 01:30:00 11111111-2222-3333-4444-555555555555",
        "255 Green Friday True True True True",
        "4 Red True k 2 tally",
        "Values 2 2 8 20,30,90 1",
        "Running inner 2",
    ],
}


@pytest.mark.parametrize("deploys", [False, True], ids=["as stored", "after a deploy"])
def test_every_parked_run_finishes(tmp_path, monkeypatch, clock, deploys):  # noqa: F811
    file = tmp_path / "parked.db"
    with contextlib.closing(apsw.Connection(str(file))) as connection:
        connection.execute((FOLDER / "parked.sql").read_text(encoding="utf-8")).fetchall()
    for name, value in SECRET.items():
        monkeypatch.setenv(name, value)
    clock.now = MADE_AT
    options = {"db": f"sqlite:///{file}", "externs": {"Flaky": lambda: 1}, "dispatcher": False}
    if deploys:
        moved_down = "\n\n" + (FOLDER / "parked.osy").read_text(encoding="utf-8")
        app = osyflow.open(project.compile_sources({"moved.osy": moved_down}), deploy=True, **options)
    else:
        app = osyflow.open(tmp_path, stored=True, **options)
    with app:
        app.move_runs()
        with contextlib.closing(app.connect()) as store:
            live = store.read("SELECT DISTINCT code FROM osy_run WHERE status IN ('Running', 'Faulted')")
        assert list(live) == [(1 + deploys,)]
        samples = {sample.Wanted: sample for sample in app.find("Sample")}
        assert app.run(samples["Faulted"]).status == "Faulted"
        app.retry(samples["Faulted"])
        app.raise_event(samples["Slots"], "Approve", "also")
        clock.advance(days=4)
        app.work(until_idle=True)
        while gates := app.find("Gate", State="Closed"):
            for gate in gates:
                app.raise_event(gate, "Pass")
            app.work(until_idle=True)
        said = {}
        for line in sorted(app.find("Line"), key=lambda line: line.Place):
            said.setdefault(line.Kind, []).append(line.Text)
        assert said == SAID
        assert {app.run(sample).status for sample in samples.values()} == {"Succeeded"}
        assert app.doctor() == []
