"""Interrupts long computations, at no cost to short ones."""

from collections.abc import Callable
from threading import Event, Thread

from osyflow.engine.activity import TURN_SECONDS


class Watchdog:
    """While the engine is busy, a thread sets the alarm that loops and recursive functions look at."""

    def __init__(self, set_alarm: Callable[[], None]) -> None:
        self._set_alarm = set_alarm
        self.is_busy = False
        self._woken = Event()
        self._closed = Event()
        Thread(target=self._watch, name="osyflow-watchdog", daemon=True).start()

    def busy(self) -> None:
        self.is_busy = True
        if not self._woken.is_set():
            self._woken.set()

    def _watch(self) -> None:
        while self._woken.wait() and not self._closed.wait(2 * TURN_SECONDS):
            self._woken.clear()
            if self.is_busy:
                self._woken.set()
                self._set_alarm()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
