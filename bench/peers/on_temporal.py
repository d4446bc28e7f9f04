"""Temporal: its development server on a SQLite file, with the client and the worker in one process.

Its rate limits are lifted, and it gets eager starts, local activities and no sandbox.
"""

import asyncio
from datetime import timedelta
from functools import cache
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ChildWorkflowError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from bench.peers import driver
from bench.peers.business import Business, create_table

QUEUE = "bench"
DYNAMIC_CONFIG = {
    "frontend.enableServerVersionCheck": "false",
    "system.enableEagerWorkflowStart": "true",
    "frontend.rps": "100000",
    "frontend.namespaceRPS": "100000",
    "history.rps": "100000",
    "matching.rps": "100000",
    "history.transferProcessorMaxPollRPS": "1000",
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
}


@cache
def business() -> Business:
    return Business(driver.Plan.given().url)


@activity.defn
async def write_row(operation: str, key: int, status: str) -> None:
    await business().write(operation, key, status)


async def write(operation: str, key: int, status: str) -> str:
    await workflow.execute_local_activity(
        write_row, args=[operation, key, status], start_to_close_timeout=timedelta(seconds=30)
    )
    return status


@workflow.defn
class OneStep:
    @workflow.run
    async def run(self, key: int) -> str:
        return await write("update", key, "done")


@workflow.defn
class Approval:
    decision = ""

    @workflow.signal
    def decide(self, decision: str) -> None:
        self.decision = decision

    @workflow.run
    async def run(self, key: int) -> str:
        await workflow.wait_condition(lambda: bool(self.decision))
        return await write("update", key, self.decision)


@workflow.defn
class Child:
    @workflow.run
    async def run(self, key: int, fail: bool) -> None:
        await write("upsert", key, "failed" if fail else "done")
        if fail:
            raise ApplicationError("child failed", non_retryable=True)


@workflow.defn
class Parent:
    @workflow.run
    async def run(self, key: int) -> str:
        async def child(number: int, fail: bool) -> None:
            await workflow.execute_child_workflow(Child.run, args=[key + number, fail], id=str(key + number))

        try:
            for number in (1, 2, 3):
                await child(number, number == 3 and driver.fails(key))
        except ChildWorkflowError:
            await child(4, False)
            return await write("update", key, "compensated")
        return await write("update", key, "done")


class Temporal(driver.System):
    settle_seconds = 0.5

    async def open(self) -> None:
        port = driver.free_port()
        create_table(self.plan.url)
        server = [self.plan.server, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        server += ["--db-filename", f"{self.plan.folder}/temporal.db", "--log-level", "error"]
        server += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"]
        for name, value in DYNAMIC_CONFIG.items():
            server += ["--dynamic-config-value", f"{name}={value}"]
        driver.spawn(server, TEMPORAL_VERSION_CHECK_DISABLED="1")
        self._client = await driver.once_it_is_up(lambda: Client.connect(f"127.0.0.1:{port}"))
        worker = Worker(
            self._client,
            task_queue=QUEUE,
            workflows=[OneStep, Approval, Child, Parent],
            activities=[write_row],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_workflow_tasks=200,
            max_concurrent_activities=200,
            max_concurrent_local_activities=200,
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(16),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(16),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=5),
        )
        self._working = asyncio.create_task(worker.run())
        # The first run waits for the worker and the shard, which must not use up the warm-up.
        await self._client.execute_workflow(OneStep.run, 0, id="0", task_queue=QUEUE)

    async def _begin(self, run: Any, key: int) -> Any:
        await business().write("insert", key, "new")
        return await self._client.start_workflow(run, key, id=str(key), task_queue=QUEUE, request_eager_start=True)

    async def start(self, key: int) -> str:
        return str(await (await self._begin(OneStep.run, key)).result())

    async def park(self, key: int) -> None:
        await self._begin(Approval.run, key)

    async def decide(self, key: int) -> str:
        handle = self._client.get_workflow_handle(str(key))
        await handle.signal(Approval.decide, "done")
        return str(await handle.result())

    async def saga(self, key: int) -> str:
        return str(await (await self._begin(Parent.run, key)).result())


if __name__ == "__main__":
    driver.main(Temporal)
