"""Wide runs, long runs and clocks."""

import statistics
import time
from datetime import timedelta

import osyflow
from bench import sql
from bench.harness import PATIENCE_SECONDS, PROGRAMS, Trial, expect, timed, wait_until
from bench.load import percentile

PROGRAM = PROGRAMS / "runs.osy"


def when_all(trial: Trial) -> None:
    """Task.WhenAll over 10,000 children, against 1,000."""
    small = trial.scaled(1000)
    for label, waits in (("that end at once", False), ("that each wait", True)):
        with osyflow.open(PROGRAM, db=trial.new_database()) as app:
            _spread(app, small, waits)
            short = statistics.median(_spread(app, small, waits) for _ in range(trial.repeats(3)))
            long = _spread(app, 10 * small, waits)
        trial.report(f"{10 * small:,} children {label}", long, "s")
        trial.report(f"  against {small:,}", long / short, "x", most=15)


def _spread(app: osyflow.App, width: int, waits: bool) -> float:
    began = time.perf_counter()
    spread = app.create("Spread", Width=width, Waits=waits)
    app.ended(spread).result(PATIENCE_SECONDS)
    seconds = time.perf_counter() - began
    expect("the sum of the children's results", app.get("Spread", spread).Total, width * (width + 1))
    return seconds


def clocks(trial: Trial) -> None:
    """100,000 clocks that are due at one instant."""
    count, url = trial.scaled(100_000, 2), trial.new_database()
    wait = timedelta(milliseconds=50)
    with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
        app.create("Alarm", Wait=wait)
    sql.multiply(url, "alarm", count, {})
    expect("clocks and instants", sql.query(url, "SELECT count(*), count(DISTINCT due_at) FROM osy_job"), [(count, 1)])
    time.sleep(wait.total_seconds())
    with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
        seconds, _ = timed(app.work, until_idle=True)
    once = sql.query(url, "SELECT count(*) FROM alarm WHERE rings = 1")[0][0]
    expect("clocks that fired once", once, count)
    trial.report("clocks that fired exactly once", once, "", least=count)
    trial.report("until the last had fired", seconds, "s")
    trial.report("rate", count / seconds, "/s")


def lateness(trial: Trial) -> None:
    """How late a clock fires on an idle worker."""
    count = trial.scaled(200, 3)
    waits = [timedelta(milliseconds=4 * count + 17 * index) for index in range(1, count + 1)]
    with osyflow.open(PROGRAM, db=trial.new_database()) as app:
        for wait in waits:
            app.create("Alarm", Wait=wait)
        time.sleep(waits[-1].total_seconds())  # asking would keep the worker from being idle
        wait_until("every clock has fired", lambda: not app.find("Alarm", Rings=0), pause=0.1)
        late = [alarm.Late / timedelta(milliseconds=1) for alarm in app.find("Alarm", Rings=1)]
    expect("clocks that fired once, and not early", sum(each >= 0 for each in late), count)
    trial.report("lateness, p50", percentile(late, 50), "ms")
    trial.report("lateness, p99", percentile(late, 99), "ms", most=20)


def resume(trial: Trial) -> None:
    """A resume after 100,000 earlier steps, against one after none."""
    steps, gates = trial.scaled(100_000), trial.scaled(100, 3)
    url = trial.new_database()
    with osyflow.open(PROGRAM, db=url) as app:
        fresh = app.create("Marathon", Laps=0, Gates=gates)
        began = time.perf_counter()
        worn = app.create("Marathon", Laps=steps, Gates=gates)
        wait_until("the laps are run", lambda: app.get("Marathon", worn).Gate, pause=0.05)
        trial.report(f"{steps:,} awaited children, one after another", time.perf_counter() - began, "s")
        pairs = [(_pass_gate(app, fresh), _pass_gate(app, worn)) for _ in range(gates)]
        expect("the states", [app.get("Marathon", each).Stage for each in (fresh, worn)], ["Done", "Done"])
    expect("laps", sql.query(url, "SELECT count(*) FROM piece WHERE stage = 'Done'"), [(steps,)])
    first, later = (statistics.median(times) for times in zip(*pairs, strict=True))
    trial.report("a resume after no steps, p50", 1e3 * first, "ms")
    trial.report(f"a resume after {steps:,}, against that (the same, within noise)", later / first, "x", most=1.2)


def _pass_gate(app: osyflow.App, marathon: osyflow.Snapshot) -> float:
    gate = app.get("Marathon", marathon).Gate
    began = time.perf_counter()
    app.raise_event(gate, "Lift")
    wait_until("the run has resumed", lambda: app.get("Marathon", marathon).Gate != gate, pause=0)
    return time.perf_counter() - began
