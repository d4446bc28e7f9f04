"""Three workflows that the engine is not tuned to, each through Python, HTTP and the command line."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import uvloop

import osyflow
from bench.harness import PATIENCE_SECONDS, PROGRAMS, Trial, expect
from bench.load import drive
from bench.processes import client_of, osy, osy_call, serve

PROGRAM = PROGRAMS / "untuned.osy"


class Stage(NamedTuple):
    action: str
    total: str | None = None
    """The function whose result is `each` times the number of rows once the action has had its whole effect."""
    each: Decimal | int = 0


WORKFLOWS = {
    "wide rows": [Stage("Issue"), Stage("PayInFull", "Received", Decimal("73.09"))],
    "reminders": [Stage("Ask", "Nudges", 2), Stage("GrantAll", "Granted", 1)],
    "fan-out": [Stage("Invite", "BestPrices", Decimal("92.5"))],
}


class Route(NamedTuple):
    name: str
    call: Callable[..., Awaitable[Any]]
    let_work_happen: Callable[[], Awaitable[object]]
    in_bulk: bool
    """Whether one call acts on every row. Otherwise each row has its own, with 32 in flight."""


_pause = partial(asyncio.sleep, 0.005)


@asynccontextmanager
async def through_python(url: str, user: str) -> AsyncIterator[Route]:
    with osyflow.open(PROGRAM, db=url) as app:
        yield Route("Python", partial(app.acall, user=user), _pause, in_bulk=False)


@asynccontextmanager
async def through_http(url: str, user: str) -> AsyncIterator[Route]:
    token = osy("token", PROGRAM, "--db", url, "--user", user).strip()
    with serve(PROGRAM, url) as server:
        async with client_of(server, token) as client:
            yield Route("HTTP", client.acall, _pause, in_bulk=False)


@asynccontextmanager
async def through_commands(url: str, user: str) -> AsyncIterator[Route]:
    async def call(function: str, **arguments: int) -> Any:
        return osy_call(PROGRAM, url, function, "--as", user, **arguments)

    async def work() -> None:
        osy("worker", PROGRAM, "--db", url, "--until-idle")

    yield Route("the CLI, in bulk", call, work, in_bulk=True)


ROUTES = (through_python, through_http, through_commands)


def untuned(trial: Trial) -> None:
    """Three untuned workflows through Python, HTTP and the CLI, small and at ten times the size."""

    async def through_each_route() -> None:
        for open_route in ROUTES:
            url = trial.new_database()
            with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
                user = str(app.create("Member", Name="Ada", Approver=True).Id)
            async with open_route(url, user) as route:
                await _measure(trial, route)

    uvloop.run(through_each_route())


async def _measure(trial: Trial, route: Route) -> None:
    small = trial.scaled(200)
    for name, stages in WORKFLOWS.items():
        times = []
        for keys in (range(small), range(small, 11 * small)):
            began = time.perf_counter()
            for stage in stages:
                await _carry_out(route, stage, keys)
            times.append(time.perf_counter() - began)
        trial.report(f"{name} through {route.name}: {small:,} runs", times[0], "s")
        trial.report(
            f"  {10 * small:,} runs, at {10 * small / times[1]:,.0f} a second", times[1] / times[0], "x", most=15
        )


async def _carry_out(route: Route, stage: Stage, keys: range) -> None:
    if route.in_bulk:
        await route.call(stage.action, first=keys.start, count=len(keys))
    else:
        await drive(lambda key: route.call(stage.action, first=key, count=1), keys)
    if stage.total is not None:
        deadline, expected = time.monotonic() + PATIENCE_SECONDS, stage.each * len(keys)
        total = partial(route.call, stage.total, first=keys.start, count=len(keys))
        while (found := await total()) < expected and time.monotonic() < deadline:
            await route.let_work_happen()
        expect(stage.total, found, expected)
