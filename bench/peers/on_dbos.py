"""DBOS Transact, embedded, on a thread for each caller. Business writes are its exactly-once transactions.

It polls every 10 ms in place of every second. On SQLite it gets WAL mode, and a file of its own beside the rows'.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy
from dbos import DBOS, SetWorkflowID, SQLAlchemyDatasource

from bench import sql
from bench.peers import business, driver

POLL_SECONDS = 0.01
POOL = {"pool_size": 20, "max_overflow": 0, "pool_pre_ping": False, "pool_timeout": 120}
STATEMENTS = {
    operation: sqlalchemy.text(text.replace("?", ":status", 1).replace("?", ":id"))
    for operation, text in business.STATEMENTS.items()
}


class ChildFailed(Exception):
    pass


class Dbos(driver.System):
    settle_seconds = 0.5

    async def open(self) -> None:
        url = self.plan.url
        business.create_table(url)
        system = rows = url.replace("postgresql:", "postgresql+psycopg:")
        if sql.is_sqlite(url):
            system = f"sqlite:///{self.plan.folder}/system.db"
            sql.query(system, "PRAGMA journal_mode=WAL")
        DBOS(
            config={
                "name": "bench",
                "system_database_url": system,
                "sys_db_pool_size": POOL["pool_size"],
                "db_engine_kwargs": dict(POOL),
                "application_version": "1",
                "enable_otlp": False,
                "log_level": "CRITICAL",
                "notification_listener_polling_interval_sec": POLL_SECONDS,
            }
        )
        self._source = SQLAlchemyDatasource.create(rows, engine_kwargs=dict(POOL))
        self._handles: dict[int, Any] = {}
        self._define_workflows()
        self._callers = ThreadPoolExecutor(self.plan.in_flight)
        await asyncio.to_thread(DBOS.launch)

    def _define_workflows(self) -> None:
        @self._source.transaction(isolation_level="SERIALIZABLE" if sql.is_sqlite(self.plan.url) else "READ COMMITTED")
        def write(operation: str, key: int, status: str) -> str:
            self._source.sql_session().execute(STATEMENTS[operation], {"id": key, "status": status})
            return status

        @DBOS.workflow()
        def one_step(key: int) -> str:
            return write("update", key, "done")

        @DBOS.workflow()
        def approval(key: int) -> str:
            return write("update", key, DBOS.recv("decide", 3600))

        @DBOS.workflow()
        def child(key: int, fail: bool) -> None:
            write("upsert", key, "failed" if fail else "done")
            if fail:
                raise ChildFailed

        @DBOS.workflow()
        def parent(key: int) -> str:
            try:
                for number in (1, 2, 3):
                    child(key + number, number == 3 and driver.fails(key))
            except ChildFailed:
                child(key + 4, False)
                return write("update", key, "compensated")
            return write("update", key, "done")

        self._one_step, self._approval, self._parent = one_step, approval, parent

    async def _insert_then(self, work: Callable[[int], Any], key: int) -> Any:
        def both() -> Any:
            with self._source.engine.begin() as connection:
                connection.execute(STATEMENTS["insert"], {"id": key, "status": "new"})
            return work(key)

        return await asyncio.wrap_future(self._callers.submit(both))

    async def start(self, key: int) -> str:
        return str(await self._insert_then(self._one_step, key))

    async def park(self, key: int) -> None:
        def begin(key: int) -> Any:
            with SetWorkflowID(str(key)):
                return DBOS.start_workflow(self._approval, key)

        self._handles[key] = await self._insert_then(begin, key)

    async def decide(self, key: int) -> str:
        def send() -> Any:
            DBOS.send(str(key), "done", "decide")
            return self._handles.pop(key).get_result(polling_interval_sec=POLL_SECONDS)

        return str(await asyncio.wrap_future(self._callers.submit(send)))

    async def saga(self, key: int) -> str:
        return str(await self._insert_then(self._parent, key))


if __name__ == "__main__":
    driver.main(Dbos)
