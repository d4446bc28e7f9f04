"""The console's own connections to the database, and its memory of answers that were slow to get."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from queue import Empty, LifoQueue
from threading import Lock
from typing import Any

from msgspec import Struct

from osyflow.store.protocol import Row, Store

_SEARCHERS = 4
_MOST_WAITING = 16
_MOST_KEPT = 128
_CHEAP_SECONDS = 0.05
_REST_FACTOR = 20
"""An answer that was not cheap is kept for this many times as long as it took."""


class Answer[Value](Struct, frozen=True):
    """`value` is None until the first attempt has finished. `age` is in seconds."""

    value: Value | None
    age: float = 0.0


class _Memory(Struct):
    value: Any = None
    read_at: float = 0.0
    good_until: float = 0.0
    attempt: Future[None] | None = None


class Reader:
    """Any thread may use it."""

    def __init__(self, connect: Callable[[], Store]) -> None:
        self._connect = connect
        self._idle: LifoQueue[Store] = LifoQueue()
        self._searchers = ThreadPoolExecutor(_SEARCHERS, "osyflow-console-search")
        self._lock = Lock()
        self._memories: OrderedDict[Hashable, _Memory] = OrderedDict()
        with self.connection() as store:
            self.dialect = store.dialect

    @contextmanager
    def connection(self) -> Iterator[Store]:
        try:
            store = self._idle.get_nowait()
        except Empty:
            store = self._connect()
        try:
            yield store
        finally:
            self._idle.put(store)

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """For a statement that an index answers at once."""
        with self.connection() as store:
            return store.read(sql, parameters)

    def ask[Value](self, question: Hashable, search: Callable[[Store], Value], deadline: float) -> Answer[Value]:
        """For a search that may take long. It goes on in the background, and a later page picks up its answer.

        A cheap search is made afresh each time. After `deadline`, on the monotonic clock, the last answer must do.
        """
        with self._lock:
            memory = self._memories.setdefault(question, _Memory())
            self._memories.move_to_end(question)
            if len(self._memories) > _MOST_KEPT:
                self._memories.popitem(last=False)
            waiting = sum(not each.attempt.done() for each in self._memories.values() if each.attempt)
            if memory.attempt is None and time.monotonic() >= memory.good_until and waiting < _MOST_WAITING:
                memory.attempt = self._searchers.submit(self._search, memory, search)
            attempt = memory.attempt
        if attempt is not None:
            wait([attempt], max(0.0, deadline - time.monotonic()))
        if attempt is not None and attempt.done() and (error := attempt.exception()):
            memory.attempt = None
            raise error
        return Answer(memory.value, 0.0 if memory.value is None else time.monotonic() - memory.read_at)

    def _search(self, memory: _Memory, search: Callable[[Store], Any]) -> None:
        with self.connection() as store:
            began = time.monotonic()
            value = search(store)
        took = time.monotonic() - began
        with self._lock:
            memory.read_at, memory.value, memory.attempt = began, value, None
            memory.good_until = 0.0 if took < _CHEAP_SECONDS else began + took * _REST_FACTOR

    def expire(self) -> None:
        """After an action: its effect should show on the next page, or soon after."""
        with self._lock:
            for memory in self._memories.values():
                memory.good_until = 0.0

    def close(self) -> None:
        self._searchers.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()
