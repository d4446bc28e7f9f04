"""Queries that take long. They run on a pool of connections and threads, so that nothing else waits for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from osyflow.engine.pool import Pool
from osyflow.engine.scheduler import Scheduler
from osyflow.store.protocol import Routine, Row, Store

BRIEF_SECONDS = 0.05
"""How long a query may hold up the engine's own connection."""
CONNECTIONS = 4
_MOST_KNOWN = 4096


class SlowReads:
    """A connection is opened when first needed."""

    def __init__(self, scheduler: Scheduler, connect: Callable[[], Store]) -> None:
        self._scheduler = scheduler
        self._connect = connect
        self._threads = Pool(CONNECTIONS)
        self._idle: list[Store] = []
        self.routines: dict[str, Routine] = {}
        self.known: set[str] = set()
        """The statements that were slow when they last ran."""

    def read(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        if len(self.known) >= _MOST_KNOWN:
            self.known.clear()
        self.known.add(sql)
        read = partial(self._read, sql, parameters, list(self.routines.values()))
        rows, seconds = self._scheduler.on_thread(self._threads.submit, read)
        if seconds < BRIEF_SECONDS / 2:
            self.known.discard(sql)
        return rows

    def _read(self, sql: str, parameters: Sequence[Any], routines: list[Routine]) -> tuple[list[Row], float]:
        idle, monotonic = self._idle, self._scheduler.monotonic
        try:
            store = idle.pop()
        except IndexError:
            store = self._connect()
        try:
            store.define(routines)
            began = monotonic()
            return store.read(sql, parameters), monotonic() - began
        finally:
            idle.append(store)
            if idle is not self._idle:
                _close_all(idle)

    def disconnect(self) -> None:
        """After a deploy, what a connection has prepared may no longer fit. One in use closes when its query ends."""
        idle, self._idle = self._idle, []
        _close_all(idle)

    def close(self) -> None:
        self.disconnect()
        self._threads.close()


def _close_all(stores: list[Store]) -> None:
    while True:
        try:
            store = stores.pop()
        except IndexError:  # another thread may take the last, so it is no use to look first
            return
        store.close()
