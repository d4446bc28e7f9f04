"""First come, first served, for each key."""

from collections import deque
from collections.abc import Hashable

from osyflow.engine.scheduler import Latch, Scheduler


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

    def take(self, key: Hashable, deadline: float | None = None) -> bool:
        if self.try_take(key):
            return True
        queue = self._queues[key] = self._queues[key] or deque()
        latch = Latch()
        queue.append(latch)
        if not self._scheduler.wait(latch, deadline):
            queue.remove(latch)
        return latch.is_open

    def give_back(self, key: Hashable) -> None:
        if queue := self._queues[key]:
            self._scheduler.open(queue.popleft(), first=True)
        else:
            del self._queues[key]
