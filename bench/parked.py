"""Databases that hold very many waiting runs."""

import asyncio
import itertools
import statistics
import time
from collections.abc import Iterable
from functools import partial

import psutil
import uvloop

import osyflow
from bench import sql
from bench.harness import PROGRAMS, Trial, expect, median_seconds, timed
from bench.load import Load, drive, lasting, percentile
from bench.processes import Client, Server, client_of, osy, osy_call, serve
from osyflow.operations import Filter, Operations

PROGRAM = PROGRAMS / "parked.osy"
DESKS = 1000
PAGE = 50


def _parked(trial: Trial, count: int) -> str:
    """A database whose runs have the keys from 0 to `count`, less one."""
    url = trial.new_database()
    with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
        app.call("Apply", key=0)
    sql.multiply(url, "permit", count, {"key": "n", "desk": f"n % {DESKS}"})
    expect("open slots", sql.query(url, "SELECT count(*) FROM osy_slot"), [(count,)])
    return url


async def _traffic(caller: osyflow.App | Client, keys: Iterable[int]) -> Load:
    async def apply_and_withdraw(key: int) -> None:
        await caller.acall("Apply", key=key)
        expect("the stage", await caller.acall("Withdraw", key=key), "Withdrawn")

    return await drive(apply_and_withdraw, keys)


async def _http_traffic(server: Server, keys: Iterable[int]) -> Load:
    async with client_of(server) as client:
        return await _traffic(client, keys)


def inbox(trial: Trial) -> None:
    """A user's inbox among 100,000 open slots."""
    count = trial.scaled(100_000, PAGE)
    cases = {
        f"all of a user who may answer one in {DESKS:,}": (False, count, len(range(7, count, DESKS))),
        f"the first {PAGE} of a user who may answer all": (True, PAGE, PAGE),
    }
    with osyflow.open(PROGRAM, db=_parked(trial, count)) as app:
        for label, (head, take, found) in cases.items():
            ask = partial(app.call, "InboxDesks", take=take, user=app.create("Clerk", Desk=7, Head=head))
            desks = ask()
            expect("entries", len(desks) if head else desks, found if head else [7] * found)
            seconds = median_seconds(5, "the inbox", ask, desks)
            trial.report(f"{count:,} slots: {label}", 1e3 * seconds, "ms", most=100)


def operate(trial: Trial) -> None:
    """What `osy runs` does, among a million runs."""
    count, ended = trial.scaled(1_000_000, PAGE), trial.scaled(20_000)
    waiting = Filter(workflow="Permits", state="Waiting")
    with osyflow.open(PROGRAM, db=_parked(trial, count)) as app, Operations(app) as operations:

        def first_page() -> int:
            return len(list(itertools.islice(operations.runs(waiting), PAGE)))

        trial.report("a page of runs by state", 1e3 * median_seconds(5, "the page", first_page, PAGE), "ms", most=20)
        trial.report("counting them", median_seconds(3, "the count", partial(operations.count, waiting), count), "s")
        keys = [run.key for run in itertools.islice(operations.runs(waiting), ended)]
        seconds, outcomes = timed(list, operations.terminate(keys))
        expect("their statuses", {outcome.run.status for outcome in outcomes}, {"Cancelled"})
        trial.report("runs terminated", ended / seconds, "/s")
        seconds, pruned = timed(sum, operations.prune(Filter(statuses=("Cancelled",))))
        expect("runs pruned", pruned, ended)
        trial.report("runs pruned", ended / seconds, "/s")


def at_rest(trial: Trial) -> None:
    """A million parked runs: memory, idle CPU, and the rate beside them."""
    count = trial.scaled(1_000_000, 2)
    url, keys = _parked(trial, count), itertools.count(count)
    with osyflow.open(PROGRAM, db=trial.new_database()) as empty, osyflow.open(PROGRAM, db=url) as full:
        rounds = [
            [uvloop.run(_traffic(app, lasting(trial.window(1), keys))).rate for app in (empty, full)]
            for _ in range(trial.repeats(3))
        ]
    bare, beside = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    trial.report("approvals on an empty database", bare, "/s")
    trial.report(f"beside {count:,} parked runs", 100 * beside / bare, "%", least=80)
    with serve(PROGRAM, url) as server:
        uvloop.run(_http_traffic(server, lasting(trial.window(1), keys)))
        process = psutil.Process(server.pid)
        process.cpu_percent()
        time.sleep(max(0.1, trial.window(5)))
        trial.report("osy serve, idle CPU", process.cpu_percent(), "%", most=1)
        trial.report("osy serve, resident after traffic", process.memory_info().rss / 1e6, "MB", most=150)
    expect("parked runs", sql.query(url, "SELECT count(*) FROM osy_run WHERE status = 'Running'"), [(count,)])


def restart(trial: Trial) -> None:
    """From a new process to a parked run's first answer, among 1,000 runs and among a million."""
    repeats = trial.repeats(3)
    for count in sorted({trial.scaled(1000, 10), trial.scaled(1_000_000, 10)}):
        url, keys = _parked(trial, count), iter(range(count // 10, count, count // 10))
        called = [timed(osy_call, PROGRAM, url, "Withdraw", key=next(keys)) for _ in range(repeats)]
        served = [_first_answer(url, next(keys)) for _ in range(repeats)]
        for label, results in (("osy call, whole process", called), ("osy serve, after a kill", served)):
            times, stages = zip(*results, strict=True)
            expect("the stages", set(stages), {"Withdrawn"})
            trial.report(f"{count:,} parked runs: {label}", statistics.median(times), "s", most=0.5)


def _first_answer(url: str, key: int) -> tuple[float, str]:
    async def ask(server: Server) -> str:
        async with client_of(server) as client:
            return str(await client.acall("Withdraw", key=key))

    began = time.perf_counter()
    with serve(PROGRAM, url) as server:
        stage = uvloop.run(ask(server))
        return time.perf_counter() - began, stage


def deploy(trial: Trial) -> None:
    """A deploy over 100,000 parked runs, under live HTTP traffic."""
    count = trial.scaled(100_000, 2)
    url, edited = _parked(trial, count), trial.new_folder() / PROGRAM.name
    source = PROGRAM.read_text().replace("  int Desk;\n", "  int Desk;\n  int Copies = 1;\n")
    edited.write_text(source.replace("on Sign {", "on Sign { this.Item.Copies++;"))

    async def deploy_under_traffic(server: Server) -> tuple[float, Load]:
        async with client_of(server) as client:
            await _traffic(client, [count])
            deploying = asyncio.create_task(asyncio.to_thread(timed, osy, "deploy", edited, "--db", url))
            keys = itertools.takewhile(lambda _: not deploying.done(), itertools.count(count + 1))
            load = await _traffic(client, keys)
            return (await deploying)[0], load

    with serve(PROGRAM, url) as server:
        seconds, load = uvloop.run(deploy_under_traffic(server))
    versions = sql.query(url, "SELECT code, count(*) FROM osy_run WHERE status = 'Running' GROUP BY code")
    expect("parked runs by version", versions, [(2, count)])
    expect(
        "rows with the new field", sql.query(url, "SELECT sum(copies) FROM permit"), [(count + 1 + len(load.results),)]
    )
    trial.report(f"osy deploy over {count:,} parked runs", seconds, "s", most=30)
    trial.report("approvals meanwhile, with no error", load.rate, "/s")
    trial.report("their p99", percentile(load.latencies, 99), "s")
    trial.report("the longest", max(load.latencies), "s", most=1)
