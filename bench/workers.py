"""Several worker processes on one PostgreSQL, and what a step costs that server."""

import itertools
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from threading import Barrier

import psutil
import uvloop

import osyflow
from bench import sql
from bench.harness import PATIENCE_SECONDS, PROGRAMS, Trial, durable_postgres, expect
from bench.load import drive, lasting
from tests import postgres

PROGRAM = PROGRAMS / "peers.osy"
WORKERS = (1, 2, 4)
_COUNTERS = """
SELECT sum(calls), pg_current_wal_lsn() - '0/0', CAST(CAST(pg_snapshot_xmax(pg_current_snapshot()) AS text) AS bigint)
FROM pg_stat_statements
"""


def _approve(url: str, ready: Barrier, index: int, seconds: float) -> int:
    """Each worker has 32 callers of its own. Gives the number of steps."""
    with osyflow.open(PROGRAM, db=url) as app:

        async def approval(key: int) -> None:
            await app.acall("OpenClaim", key=key)
            expect("the status", (await app.acall("DecideClaim", key=key)).Status, "Done")

        _start_together(ready)
        return 2 * len(uvloop.run(drive(approval, lasting(seconds, itertools.count(index, max(WORKERS))))).results)


def _drain(url: str, ready: Barrier, index: int, seconds: float) -> int:
    """The workers share a backlog of starts."""
    with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
        _start_together(ready)
        app.work(until_idle=True)
    return 0


def _start_together(ready: Barrier) -> None:
    """The counters are read between the two waits."""
    ready.wait(PATIENCE_SECONDS)
    ready.wait(PATIENCE_SECONDS)


def _counters(server_url: str) -> list[float]:
    """Statements, bytes of WAL, commits that wrote, and the server's seconds of CPU."""
    [(pid,)] = sql.query(server_url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    postmaster = psutil.Process(psutil.Process(pid).ppid())
    seconds = sum(postmaster.cpu_times()[:4])
    for child in postmaster.children():
        try:
            seconds += sum(child.cpu_times()[:2])
        except psutil.NoSuchProcess:
            continue
    return [*map(float, sql.query(server_url, _COUNTERS)[0]), seconds]


def workers(trial: Trial) -> None:
    """One, two and four workers on PostgreSQL, with statements and WAL bytes a step."""
    context = multiprocessing.get_context("spawn")
    # A server of its own, so that no other benchmark pays for counting statements.
    with (
        durable_postgres() as server,
        context.Manager() as manager,
        ProcessPoolExecutor(max(WORKERS), context) as pool,
    ):
        sql.query(server.url, "ALTER SYSTEM SET shared_preload_libraries = 'pg_stat_statements'")
        server.restart()
        sql.query(server.url, "CREATE EXTENSION pg_stat_statements")

        def measure(label: str, work: Callable[[str, Barrier, int, float], int], count: int, backlog: int) -> None:
            with postgres.fresh_database(server.url) as url:
                osyflow.open(PROGRAM, db=url, dispatcher=False).close()
                if backlog:
                    sql.query(url, f'{sql.numbers(backlog)} INSERT INTO job ("key") SELECT n FROM numbers')
                ready = manager.Barrier(count + 1)
                running = [pool.submit(work, url, ready, index, trial.window(2)) for index in range(count)]
                ready.wait(PATIENCE_SECONDS)
                before, began = _counters(server.url), time.perf_counter()
                ready.wait(PATIENCE_SECONDS)
                called = sum(each.result() for each in running)
                seconds, after = time.perf_counter() - began, _counters(server.url)
                ended = sql.query(url, "SELECT status, count(*) FROM osy_run GROUP BY status")
                expect("runs", ended, [("Succeeded", backlog + called // 2)])
            steps = backlog + called
            statements, log, commits, cpu = ((new - old) / steps for old, new in zip(before, after, strict=True))
            trial.report(f"{label}, {count} at work: steps", steps / seconds, "/s")
            print(
                f"{'':15}a step: {statements:.2f} statements, {commits:.3f} commits, {log:,.0f} bytes of WAL,"
                f" {1e6 * cpu:.0f} µs of the server's CPU"
            )

        for count in WORKERS:
            measure("approvals", _approve, count, 0)
        for count in WORKERS:
            measure("a shared backlog", _drain, count, trial.scaled(20_000))
