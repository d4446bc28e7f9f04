"""Restate: one server node, one Python service process, and the client.

The server listens on Unix sockets only. It has one partition in place of 24, which suits a small machine. Its
telemetry, web pages and metrics are off.
"""

import logging
import sys
from collections.abc import Awaitable
from functools import cache
from typing import Any

import aiohttp
import restate

from bench.peers import driver
from bench.peers.business import Business, create_table

logging.getLogger("restate").setLevel(logging.CRITICAL)
one_step, approval, child, parent = (restate.Workflow(name) for name in ("OneStep", "Approval", "Child", "Parent"))


@cache
def business() -> Business:
    return Business(driver.Plan.given().url)


async def write_row(operation: str, key: int, status: str) -> str:
    return await business().write(operation, key, status)


def write(context: restate.WorkflowContext, operation: str, status: str) -> Awaitable[str]:
    return context.run_typed("write", write_row, operation=operation, key=int(context.key()), status=status)


@one_step.main(name="run")
async def run_one_step(context: restate.WorkflowContext) -> str:
    return await write(context, "update", "done")


@approval.main(name="run")
async def run_approval(context: restate.WorkflowContext) -> str:
    return await write(context, "update", await context.promise("decision", type_hint=str).value())


@approval.handler()
async def decide(context: restate.WorkflowSharedContext, decision: str) -> None:
    await context.promise("decision", type_hint=str).resolve(decision)


@child.main(name="run")
async def run_child(context: restate.WorkflowContext, fail: bool) -> None:
    await write(context, "upsert", "failed" if fail else "done")
    if fail:
        raise restate.TerminalError("child failed")


@parent.main(name="run")
async def run_parent(context: restate.WorkflowContext) -> str:
    key = int(context.key())
    try:
        for number in (1, 2, 3):
            await context.workflow_call(run_child, str(key + number), number == 3 and driver.fails(key))
    except restate.TerminalError:
        await context.workflow_call(run_child, str(key + 4), False)
        return await write(context, "update", "compensated")
    return await write(context, "update", "done")


app = restate.app([one_step, approval, child, parent])


async def _request(session: aiohttp.ClientSession, method: str, path: str, body: object = None) -> Any:
    skipped = ["Content-Type"] if body is None else None
    async with session.request(method, path, json=body, skip_auto_headers=skipped) as reply:
        if reply.status >= 300:
            raise RuntimeError(f"{path} answered {reply.status}: {await reply.text()}")
        return await reply.json(content_type=None)


class Restate(driver.System):
    settle_seconds = 0.5

    async def open(self) -> None:
        folder, port = self.plan.folder, driver.free_port()
        create_table(self.plan.url)
        server = [self.plan.server, "--listen-mode", "unix", "--bind-ip", "127.0.0.1", "--no-logo"]
        server += ["--base-dir", folder, "--node-name", "n", "--log-filter", "error", "--default-num-partitions", "1"]
        off = ("RESTATE_DISABLE_TELEMETRY", "RESTATE_DISABLE_PROMETHEUS", "RESTATE_ADMIN__DISABLE_WEB_UI")
        driver.spawn(server, **dict.fromkeys(off, "true"))
        service = [sys.executable, "-m", "granian", "--interface", "asginl", "--http", "2", "--no-ws"]
        service += ["--loop", "uvloop", "--host", "127.0.0.1", "--port", str(port), "bench.peers.on_restate:app"]
        driver.spawn(service)
        self._ingress, admin = (
            aiohttp.ClientSession("http://localhost", connector=aiohttp.UnixConnector(f"{folder}/n/{name}.sock"))
            for name in ("ingress", "admin")
        )
        async with admin:
            await driver.once_it_is_up(
                lambda: _request(admin, "POST", "/deployments", {"uri": f"http://127.0.0.1:{port}"})
            )
        await driver.once_it_is_up(lambda: _request(self._ingress, "GET", "/restate/health"))
        # The first run waits for the partition to get a leader, which must not use up the warm-up.
        await driver.once_it_is_up(lambda: _request(self._ingress, "POST", "/OneStep/0/run"))

    async def start(self, key: int) -> str:
        await write_row("insert", key, "new")
        return str(await _request(self._ingress, "POST", f"/OneStep/{key}/run"))

    async def park(self, key: int) -> None:
        await write_row("insert", key, "new")
        await _request(self._ingress, "POST", f"/Approval/{key}/run/send")

    async def decide(self, key: int) -> str:
        await _request(self._ingress, "POST", f"/Approval/{key}/decide/send", "done")
        return str(await _request(self._ingress, "GET", f"/restate/workflow/Approval/{key}/attach"))

    async def saga(self, key: int) -> str:
        await write_row("insert", key, "new")
        return str(await _request(self._ingress, "POST", f"/Parent/{key}/run"))


if __name__ == "__main__":
    driver.main(Restate)
