"""The workloads and their checks, inside one system's process."""

import asyncio
import itertools
import json
import os
import socket
import subprocess
import sys
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass

import uvloop

from bench import sql
from bench.harness import expect
from bench.load import drive, lasting, percentile

PLAN_VARIABLE = "BENCH_PLAN"
WORKLOADS = ("start", "approval", "saga")
START_LATENCY, EVENT_LATENCY = "start p50", "event to done p50"


@dataclass
class Plan:
    url: str
    folder: str
    workloads: list[str]
    seconds: float
    in_flight: int
    samples: int
    mode: str = ""
    server: str = ""

    @classmethod
    def given(cls) -> Plan:
        return cls(**json.loads(os.environ[PLAN_VARIABLE]))


def fails(key: int) -> bool:
    """Keys are multiples of 10, and a saga's children use the four that follow."""
    return key % 100 == 0


class System(ABC):
    """`start`, `decide` and `saga` return once the run has ended, with its row's status in lower case."""

    settle_seconds = 0.0
    """How long after `park` returns its run may take to reach the wait."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def start(self, key: int) -> str: ...

    @abstractmethod
    async def park(self, key: int) -> None: ...

    @abstractmethod
    async def decide(self, key: int) -> str: ...

    @abstractmethod
    async def saga(self, key: int) -> str: ...

    async def approval(self, key: int) -> str:
        await self.park(key)
        return await self.decide(key)

    def rows(self) -> dict[int, str]:
        """Each business row's status, read on a new connection."""
        return dict(sql.query(self.plan.url, "SELECT id, status FROM item"))


def spawn(command: Iterable[str], **variables: str) -> None:
    """Start a server. It is in our process group, which `compare` kills."""
    subprocess.Popen(list(command), env=os.environ | variables, stdout=sys.stderr)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


async def once_it_is_up[Result](attempt: Callable[[], Awaitable[Result]]) -> Result:
    deadline = time.monotonic() + 60
    while True:
        try:
            return await attempt()
        except Exception:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.05)


def rows_after(workload: str, results: Mapping[int, str]) -> dict[int, str]:
    """Check what the runs returned, and give the rows that they must have left."""
    rows = {}
    for key, result in results.items():
        failed = workload == "saga" and fails(key)
        rows[key] = "compensated" if failed else "done"
        expect(f"the result of {workload} {key}", result, rows[key])
        if workload == "saga":
            rows |= {key + 1: "done", key + 2: "done", key + 3: "failed" if failed else "done"}
        if failed:
            rows[key + 4] = "done"
    return rows


async def _measure(system: System) -> dict[str, float]:
    plan, keys = system.plan, itertools.count(10, 10)
    figures: dict[str, float] = {}
    rows: dict[int, str] = {}
    await system.open()
    for workload in plan.workloads:
        call = getattr(system, workload)
        warm_up = await drive(call, lasting(plan.seconds / 4, keys), plan.in_flight)
        load = await drive(call, lasting(plan.seconds, keys), plan.in_flight)
        figures[workload] = load.rate
        rows |= rows_after(workload, warm_up.results | load.results)
        if workload != "saga":
            sample = list(itertools.islice(keys, plan.samples))
            if workload == "approval":
                await drive(system.park, sample, plan.in_flight)
                await asyncio.sleep(system.settle_seconds)
            alone = await drive(system.start if workload == "start" else system.decide, sample, 1)
            figures[START_LATENCY if workload == "start" else EVENT_LATENCY] = 1e3 * percentile(alone.latencies, 50)
            rows |= rows_after(workload, alone.results)
    expect("rows that differ", set(system.rows().items()) ^ set(rows.items()), set())
    return figures


def main(system: Callable[[Plan], System]) -> None:
    """Print the figures as one line of JSON, and exit without waiting for any system's threads."""

    async def run() -> None:
        try:
            print(json.dumps(await _measure(system(Plan.given()))), flush=True)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    uvloop.run(run())
