"""Osyflow with its default settings: embedded, with an outside call in every step, or behind `osy serve`."""

import asyncio
from abc import abstractmethod
from contextlib import AsyncExitStack
from pathlib import Path

import osyflow
from bench import sql
from bench.harness import PROGRAMS, expect
from bench.peers import driver
from bench.processes import Client, client_of, serve


class _Osyflow(driver.System):
    caller: osyflow.App | Client

    @abstractmethod
    async def finish(self, function: str, entity: str, key: int) -> str:
        """Call the function, and wait for the end of the run on the row that it gives."""

    async def start(self, key: int) -> str:
        return await self.finish("StartJob", "Job", key)

    async def park(self, key: int) -> None:
        await self.caller.acall("OpenClaim", key=key)

    async def decide(self, key: int) -> str:
        return await self.finish("DecideClaim", "Claim", key)

    async def saga(self, key: int) -> str:
        return await self.finish("BookTrip", "Trip", key)

    def rows(self) -> dict[int, str]:
        selects = (f'SELECT "key", lower(status) FROM {table}' for table in ("job", "claim", "part", "trip"))
        return dict(sql.query(self.plan.url, " UNION ALL ".join(selects)))


class Embedded(_Osyflow):
    caller: osyflow.App

    async def open(self) -> None:
        program, externs = PROGRAMS / "peers.osy", {}
        if self.plan.mode == "calls":
            source = program.read_text().replace("void Work() { }", "extern void Work();")
            program, externs = Path(self.plan.folder, "calls.osy"), {"Work": lambda: None}
            program.write_text(source)
        self.caller = osyflow.open(program, db=self.plan.url, externs=externs)
        expect("the externs", set(self.caller.program.externs), set(externs))

    async def finish(self, function: str, entity: str, key: int) -> str:
        row = await self.caller.acall(function, key=key)
        status = row.Status if row.Status != "New" else (await asyncio.wrap_future(self.caller.ended(row))).state
        return str(status).lower()


class Served(_Osyflow):
    """The client library is the one that Restate is called with."""

    caller: Client

    async def open(self) -> None:
        self._held = AsyncExitStack()
        server = self._held.enter_context(serve(PROGRAMS / "peers.osy", self.plan.url))
        self.caller = await self._held.enter_async_context(client_of(server))

    async def finish(self, function: str, entity: str, key: int) -> str:
        row = await self.caller.acall(function, key=key)
        while row["Status"] == "New":
            row = await self.caller.request("GET", f"/api/{entity}/{row['Id']}")
        return str(row["Status"]).lower()


if __name__ == "__main__":
    driver.main(lambda plan: Served(plan) if plan.mode == "http" else Embedded(plan))
