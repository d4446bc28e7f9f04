"""Every benchmark runs at a tiny scale and passes its own checks. No figure is judged."""

import pytest

from bench import untuned, workers
from bench.__main__ import BENCHMARKS, main
from bench.harness import SQLITE, WrongResult, report
from bench.peers import driver
from tests import postgres

TINY = ["--scale", "0.002"]
needs_postgres = pytest.mark.skipif(postgres.find_binaries() is None, reason="PostgreSQL's server is not installed")


@pytest.mark.parametrize("name", [name for name, (_, kinds) in BENCHMARKS.items() if SQLITE in kinds])
def test_a_benchmark_prints_a_figure_beside_its_goal(name, capsys, monkeypatch):
    monkeypatch.setattr(untuned, "ROUTES", [untuned.through_python, untuned.through_http])
    assert main([name, *TINY, "--db", "sqlite"]) == 0
    assert "goal" in capsys.readouterr().out


def test_an_untuned_workflow_runs_through_the_commands(capsys, monkeypatch):
    monkeypatch.setattr(untuned, "ROUTES", [untuned.through_commands])
    monkeypatch.setattr(untuned, "WORKFLOWS", {"reminders": untuned.WORKFLOWS["reminders"][:1]})
    assert main(["untuned", *TINY, "--db", "sqlite"]) == 0
    assert "through the CLI" in capsys.readouterr().out


@needs_postgres
def test_workers_report_what_a_step_costs(capsys, monkeypatch):
    monkeypatch.setattr(workers, "WORKERS", [2])
    assert main(["workers", *TINY]) == 0
    assert "bytes of WAL" in capsys.readouterr().out


def test_the_comparison_runs_each_of_our_modes(capsys):
    assert main(["peers", *TINY, "--db", "sqlite", "--rounds", "1", "--peers"]) == 0
    assert capsys.readouterr().out.count("osyflow ") == 3


def test_a_saga_that_should_have_compensated_is_a_wrong_result():
    with pytest.raises(WrongResult, match="compensated"):
        driver.rows_after("saga", {100: "done"})


def test_a_missed_goal_is_marked(capsys):
    report("sqlite", "slow", 3, "s", most=2)
    assert "MISSED" in capsys.readouterr().out
