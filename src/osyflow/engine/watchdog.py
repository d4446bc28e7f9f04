"""Interrupts long computations, at no cost to short ones."""

from collections.abc import Callable
from threading import Event, Thread

from osyflow.engine.activity import TURN_SECONDS

DOZE_SECONDS = 0.25


class Watchdog:
    """While the engine `is_busy`, a thread sets the alarm that loops and recursive functions look at.

    Otherwise it dozes. An idle engine's polls do not `wake` it, since that would cost more than they do.
    """

    def __init__(self, set_alarm: Callable[[], None]) -> None:
        self._set_alarm = set_alarm
        self.is_busy = False
        self._woken = Event()
        self._closed = Event()
        Thread(target=self._watch, name="osyflow-watchdog", daemon=True).start()

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def _watch(self) -> None:
        while True:
            if not (self._woken.wait(DOZE_SECONDS) or self.is_busy or self._closed.is_set()):
                continue
            if self._closed.wait(2 * TURN_SECONDS):
                return
            self._woken.clear()
            if self.is_busy:
                self._woken.set()
                self._set_alarm()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
