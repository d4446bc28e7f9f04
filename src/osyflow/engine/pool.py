"""The threads that outside calls run on."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Lock, Thread


class Pool:
    """Not a ThreadPoolExecutor, for two reasons.

    That joins its threads at exit, so one hung extern would keep the process alive. And it starts them on the thread
    that submits, which takes longer than a step does. Here a thread that leaves none idle starts more.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._lock = Lock()
        self._started = 0
        self._idle = 0

    def submit(self, call: Callable[[], None]) -> None:
        self._calls.put(call)
        if not self._started:
            self._started = self._idle = 1
            self._start(1)

    def _start(self, count: int) -> None:
        for _ in range(count):
            Thread(target=self._serve, name="osyflow-call", daemon=True).start()

    def _serve(self) -> None:
        while call := self._calls.get():
            with self._lock:
                self._idle -= 1
                more = 0 if self._idle else min(2, self._size - self._started)
                self._started += more
                self._idle += more
            self._start(more)
            call()
            with self._lock:
                self._idle += 1
        self._calls.put(None)

    def close(self) -> None:
        self._calls.put(None)
