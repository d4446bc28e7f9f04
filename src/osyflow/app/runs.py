"""A run, as Python code sees it."""

import weakref
from concurrent.futures import Future
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple
from uuid import UUID

from osyflow.app.worker import AppClosed, Worker, settle
from osyflow.engine import inspection, records, waiting
from osyflow.engine.signals import Outage
from osyflow.engine.world import to_datetime


class HistoryEntry(NamedTuple):
    """The members of Osy#'s `Audit` entries, and the Osy# stack of a fault."""

    Kind: str
    At: datetime
    From: str | None
    To: str | None
    Slot: str | None
    Actor: UUID | None
    Message: str | None
    Stack: str | None


class Run:
    """One workflow on one row, as it was when it was read. `status` is None if it has not started."""

    def __init__(self, worker: Worker, key: records.RunKey, run: records.Run | None) -> None:
        """Only call this on the engine's thread."""
        self._worker = worker
        self._key = key
        self._entries = inspection.read_history(worker.engine, key, run)
        self.workflow = key[1]
        self.status: str | None = run.status if run else None
        self.state = run.state if run else None
        self.message = run.message if run else None
        self.waiting_for = "; ".join(waiting.waiting_for(worker.engine, key, run))
        """What could move it, in words. Empty once it has ended."""

    @property
    def row_id(self) -> UUID:
        return UUID(self._key[0])

    @cached_property
    def history(self) -> list[HistoryEntry]:
        return [
            HistoryEntry(
                each.kind, to_datetime(each.at), each.source, each.target, each.slot,
                UUID(each.actor) if each.actor else None, each.message, each.stack,
            )
            for each in self._entries
        ]  # fmt: skip

    def refreshed(self) -> Run:
        return self._worker.call(partial(read_run, self._worker, self._key))

    def wait(self, timeout: float | None = None) -> Run:
        """The run once it has ended. Raises `TimeoutError`, saying what it is waiting for, if that takes too long."""
        future: Future[Run] = Future()
        self._worker.call(partial(tell_when_ended, self._worker, self._key, future))
        try:
            return future.result(timeout)
        except TimeoutError:
            future.cancel()
        now = self.refreshed()
        if now.status in records.ENDED:
            return now
        raise TimeoutError(f"{now!r} has not ended after {timeout} seconds. It is waiting for {now.waiting_for}.")

    def __repr__(self) -> str:
        place = f" in {self.state}" if self.state else ""
        return f"<{self.workflow} on {self._key[0]}: {self.status or 'not started'}{place}>"


def read_run(worker: Worker, key: records.RunKey) -> Run:
    return Run(worker, key, inspection.read_run(worker.engine, key))


def tell_when_ended(worker: Worker, key: records.RunKey, future: Future[Run]) -> None:
    """The future does not refer to its listener, or the two would have to wait for the garbage collector."""
    endings = worker.engine.endings

    def listener(run: records.Run | None) -> None:
        if future.set_running_or_notify_cancel():
            try:
                settle(future, run and Run(worker, key, run), None if run else AppClosed("the app was closed"))
            except Outage as outage:
                future.set_exception(outage.cause)

    def forget_if_cancelled(done: Future[Run]) -> None:
        if done.cancelled():
            worker.engine.scheduler.post(partial(endings.forget, key, listening()))

    listening = weakref.ref(listener)
    endings.listen(key, listener)
    future.add_done_callback(forget_if_cancelled)
