"""First come, first served, for each key."""

from collections import deque
from collections.abc import Hashable
from typing import TYPE_CHECKING

from msgspec import Struct

from osyflow.engine.scheduler import Latch, Scheduler

if TYPE_CHECKING:
    from osyflow.engine.changes import Trigger
    from osyflow.engine.flight import Errand


class Rider(Latch, Struct):
    """A flight's place in the queue for a run. Whoever gets the turn first may do its triggers too, in one commit."""

    triggers: list[Trigger]
    is_carried: bool = False
    errands: list[Errand] = []
    error: BaseException | None = None


class Turns:
    """Locks within this process. They only spare wasted work: the database's guards are what make a commit safe."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._queues: dict[Hashable, deque[Latch] | None] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._queues

    def try_take(self, key: Hashable) -> bool:
        if key in self._queues:
            return False
        self._queues[key] = None
        return True

    def take(self, key: Hashable, deadline: float | None = None, rider: Rider | None = None) -> bool:
        """False once the deadline has passed, or once the rider has been carried."""
        if self.try_take(key):
            return True
        queue = self._queues[key] = self._queues[key] or deque()
        latch = rider or Latch()
        latch.is_open = False
        queue.append(latch)
        self._scheduler.wait(latch, deadline)
        if rider is not None and rider.is_carried:
            self._scheduler.wait(rider)
            return False
        if not latch.is_open:
            queue.remove(latch)
        return latch.is_open

    def take_riders(self, key: Hashable, most: int) -> list[Rider]:
        """Those at the head of the queue. The caller, whose turn it is, opens them when their work is durable."""
        queue, riders = self._queues[key], list[Rider]()
        while queue and isinstance(rider := queue[0], Rider) and len(riders) < most:
            queue.popleft()
            rider.is_carried = True
            riders.append(rider)
        return riders

    def give_back(self, key: Hashable) -> None:
        if queue := self._queues[key]:
            self._scheduler.open(queue.popleft(), first=True)
        else:
            del self._queues[key]
