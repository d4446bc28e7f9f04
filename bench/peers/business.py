"""The business table, which a peer keeps apart from its runs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from psycopg_pool import AsyncConnectionPool

from bench import sql

STATEMENTS = {
    "insert": "INSERT INTO item (status, id) VALUES (?, ?)",
    "update": "UPDATE item SET status = ? WHERE id = ?",
    "upsert": "INSERT INTO item (status, id) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET status = excluded.status",
}


def create_table(url: str) -> None:
    if sql.is_sqlite(url):
        sql.query(url, "PRAGMA journal_mode=WAL")
    sql.query(url, "CREATE TABLE item (id INTEGER PRIMARY KEY, status TEXT NOT NULL)")


class Business:
    """Each write is a durable commit of its own. It connects at the first."""

    def __init__(self, url: str) -> None:
        self._pool = None
        if sql.is_sqlite(url):
            self._connection, self._thread = sql.connect(url), ThreadPoolExecutor(1)
            self._connection.execute("PRAGMA synchronous=FULL")
        else:
            self._pool = AsyncConnectionPool(
                url, min_size=8, kwargs={"autocommit": True, "prepare_threshold": 0}, open=False
            )

    async def write(self, operation: str, key: int, status: str) -> str:
        statement = STATEMENTS[operation]
        if self._pool is None:
            await asyncio.wrap_future(self._thread.submit(self._connection.execute, statement, (status, key)))
            return status
        if self._pool.closed:
            await self._pool.open()
        async with self._pool.connection() as connection:
            await connection.execute(statement.replace("?", "%s"), (status, key))
        return status
