"""Fibers: straight-line code that can wait without holding a thread."""

import heapq
import itertools
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from greenlet import GreenletExit, getcurrent, greenlet
from msgspec import Struct

logger = logging.getLogger("osyflow")
Work = Callable[[], Any]
SPARE_FIBERS = 256


class Latch(Struct, eq=False, kw_only=True):
    """Something that happens once, and that fibers can wait for."""

    is_open: bool = False
    waiters: list[greenlet] = []


class Scheduler:
    """Runs fibers in turn on whichever thread calls `run_ready`. Only the `post` methods may be called from another."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self.monotonic = monotonic
        self.turn_began = 0.0
        """When the running fiber last got the thread."""
        self._hub = getcurrent()
        self._ready: deque[greenlet | Work] = deque()
        self._yielded: list[greenlet] = []
        self._posted: SimpleQueue[Work] = SimpleQueue()
        self._timers: list[tuple[float, int, list[Work]]] = []
        self._order = itertools.count()
        self._spare: list[greenlet] = []
        self._busy: dict[greenlet, None] = {}
        self._killed = False

    def post(self, work: Work) -> None:
        """From any thread: call `work`, which must not wait, on the scheduler's."""
        self._posted.put(work)

    def post_fiber(self, work: Work) -> None:
        """From any thread: `spawn`."""
        self._posted.put(partial(self._ready.append, work))

    def spawn(self, work: Work) -> None:
        self._ready.append(work)

    def call(self, work: Work, released: Latch) -> None:
        """Run `work` at once on another fiber, and go on when it ends or opens `released`, whichever is first."""
        released.waiters.append(getcurrent())
        self._start(work, released)

    def _start(self, work: Work, released: Latch | None) -> None:
        fiber = self._spare.pop() if self._spare else greenlet(self._serve, self._hub)
        self._busy[fiber] = None
        fiber.switch(work, released)

    def open(self, latch: Latch, *, first: bool = False) -> None:
        latch.is_open = True
        (self._ready.extendleft if first else self._ready.extend)(latch.waiters)
        latch.waiters.clear()

    def wait(self, latch: Latch, deadline: float | None = None) -> bool:
        """Wait until the latch opens, or until `monotonic()` reaches the deadline. Tells whether it is open."""
        if latch.is_open or (deadline is not None and deadline <= self.monotonic()):
            return latch.is_open
        fiber = getcurrent()
        latch.waiters.append(fiber)
        if deadline is None:
            self._pause()
            return True

        def give_up() -> None:
            if not latch.is_open:
                latch.waiters.remove(fiber)
                self._ready.append(fiber)

        timer: list[Work] = [give_up]
        heapq.heappush(self._timers, (deadline, next(self._order), timer))
        self._pause()
        timer.clear()
        return latch.is_open

    def gather(self, works: Sequence[Work]) -> None:
        """Run each on a fiber of its own, wait for all, and throw what the first to fail threw."""
        latches, errors = [Latch() for _ in works], []

        def run(work: Work, done: Latch) -> None:
            try:
                work()
            except GreenletExit:
                raise
            except BaseException as error:
                errors.append(error)
            self.open(done)

        self._ready.extend(partial(run, *each) for each in zip(works, latches, strict=True))
        for latch in latches:
            self.wait(latch)
        if errors:
            raise errors[0]

    def on_thread[Result](self, start: Callable[[Callable[[], None]], None], work: Callable[[], Result]) -> Result:
        """Have `start` run `work` on another thread, wait, and give or throw what it did."""
        done = Latch()
        outcome: list[Any] = [None, None]

        def perform() -> None:
            try:
                outcome[0] = work()
            except BaseException as error:
                outcome[1] = error
            self.post(partial(self.open, done))

        start(perform)
        self.wait(done)
        if outcome[1] is not None:
            raise outcome[1]
        result: Result = outcome[0]
        return result

    def sleep(self, seconds: float) -> None:
        self.wait(Latch(), self.monotonic() + seconds)

    def yield_turn(self) -> None:
        """Go on in the next round, after new work has had its turn and its commit."""
        self._yielded.append(getcurrent())
        self._pause()

    def _pause(self) -> None:
        if self._killed:
            raise GreenletExit
        self._hub.switch()

    @property
    def has_queue(self) -> bool:
        """Whether anything else will run in this round."""
        return bool(self._ready)

    @property
    def has_ready(self) -> bool:
        return bool(self._ready or self._yielded) or not self._posted.empty()

    @property
    def next_deadline(self) -> float | None:
        timers = self._timers
        while timers and not timers[0][2]:
            heapq.heappop(timers)
        return timers[0][0] if timers else None

    def run_ready(self) -> None:
        """One round: the fibers that are ready, then what was posted or has come due."""
        self._hub = getcurrent()
        yielded, self._yielded = self._yielded, []
        self._run_queue()
        for _ in range(self._posted.qsize()):
            self._posted.get()()
        now = self.monotonic()
        while self._timers and self._timers[0][0] <= now:
            for give_up in heapq.heappop(self._timers)[2]:
                give_up()
        self._ready.extend(yielded)
        self._run_queue()

    def _run_queue(self) -> None:
        ready, monotonic = self._ready, self.monotonic
        while ready:
            item = ready.popleft()
            self.turn_began = monotonic()
            if isinstance(item, greenlet):
                item.switch()
            else:
                self._start(item, None)

    def _serve(self, work: Work, released: Latch | None) -> None:
        """A fiber's life. It is kept for more work, because starting a greenlet costs more than a small step does."""
        fiber = getcurrent()
        while True:
            try:
                work()
            except Exception:
                logger.exception("internal error in the engine")
            del self._busy[fiber], work
            # Going straight back to the caller saves two switches.
            successor = released.waiters.pop() if released is not None and released.waiters else self._hub
            if len(self._spare) >= SPARE_FIBERS:
                fiber.parent = successor
                return
            self._spare.append(fiber)
            work, released = successor.switch()

    def idle(self) -> None:
        """Block the thread until something is posted or comes due."""
        if self.has_ready:
            return
        deadline = self.next_deadline
        with suppress(Empty):
            self._posted.get(timeout=None if deadline is None else max(0.0, deadline - self.monotonic()))()

    def kill(self) -> None:
        """End every fiber where it stands, as a crash would. None of them waits, and so none commits, again."""
        self._killed = True
        self._ready.clear()
        for fiber in [*self._busy, *self._spare]:
            fiber.throw()
        self._busy.clear()
        self._spare.clear()
