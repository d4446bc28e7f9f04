"""Runs that compete: for one row, or for the engine while others wait on the outside."""

import itertools
import statistics
import threading
import time

import uvloop

import osyflow
from bench import sql
from bench.harness import PROGRAMS, Trial, expect, timed
from bench.load import Load, drive, lasting, percentile

PROGRAM = PROGRAMS / "contention.osy"
COUNTERS = 256
CALL_SECONDS = 1.0


class _SlowService:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.begun = self.ended = self.peak = 0

    def __call__(self) -> None:
        with self._lock:
            self.begun += 1
            self.peak = max(self.peak, self.begun - self.ended)
        time.sleep(CALL_SECONDS)
        with self._lock:
            self.ended += 1


def hot_row(trial: Trial) -> None:
    """32 callers on one row, against 32 on different rows."""
    url, calls = trial.new_database(), 0
    with osyflow.open(PROGRAM, db=url, externs={"SlowCall": _SlowService()}) as app:

        def bump(function: str, rows: int) -> Load:
            keys = lasting(trial.window(1.5), itertools.count())
            return uvloop.run(drive(lambda key: app.acall(function, key=key % rows), keys))

        app.call("MakeCounters", COUNTERS)
        for function, label in (("ByWrite", "writes"), ("ByEvent", "events")):
            apart, hot = bump(function, COUNTERS), bump(function, 1)
            calls += len(apart.results) + len(hot.results)
            trial.report(f"{label} on different rows", apart.rate, "/s")
            trial.report("  on one row", 100 * hot.rate / apart.rate, "%", least=50)
            share = min(hot.turns) / statistics.mean(hot.turns)
            trial.report("  the least served caller's share of the mean", 100 * share, "%", least=50)
            trial.report("  the longest call", 1e3 * max(hot.latencies), "ms")
        app.work(until_idle=True)
    expect("the counters' sum", sql.query(url, "SELECT sum(total) FROM counter"), [(calls,)])


def slow_calls(trial: Trial) -> None:
    """1,000 runs in a one-second outside call, and what that does to other runs."""
    count, url, service = trial.scaled(1000), trial.new_database(), _SlowService()
    with osyflow.open(PROGRAM, db=url, externs={"SlowCall": service}, outside_calls=count) as app:

        def quick_run() -> float:
            seconds, errand = timed(app.create, "Errand", Slow=False)
            expect("the quick run's stage", errand.Stage, "Done")
            return seconds

        before = [quick_run() for _ in lasting(trial.window(1), itertools.count())]
        began = time.perf_counter()
        app.call("SendSlow", count)
        during, all_out = [], []
        while not during or service.ended < count:
            have_begun = service.begun == count
            during.append(quick_run())
            if have_begun and not service.ended:
                all_out.append(during[-1])
        app.work(until_idle=True)
        seconds = time.perf_counter() - began
    expect("calls", service.begun, count)
    expect(
        "slow runs", sql.query(url, "SELECT stage, count(*) FROM errand WHERE slow GROUP BY stage"), [("Done", count)]
    )
    trial.report("calls in flight together", service.peak, "", least=count)
    trial.report("until all had ended", seconds, "s")
    trial.report("other runs' p99 before", 1e3 * percentile(before, 99), "ms")
    if all_out:
        trial.report(
            "  while all were out, against that", percentile(all_out, 99) / percentile(before, 99), "x", most=2
        )
    trial.report(
        "  from the first's start to the last's end", percentile(during, 99) / percentile(before, 99), "x", most=2
    )
    trial.report("  the longest meanwhile", 1e3 * max(during), "ms")
