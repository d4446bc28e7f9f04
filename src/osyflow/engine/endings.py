"""Waiting, from outside, for a run to end."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from osyflow.engine import inspection
from osyflow.engine.records import ENDED, Run, RunKey
from osyflow.engine.signals import Outage
from osyflow.store import engine_tables as tables

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

Listener = Callable[[Run | None], None]
"""Given the run once it has ended, or None if the engine closes first. It must not wait."""
POLL_SECONDS = 0.05
POLLED_A_TURN = 200


class Endings:
    """An end in this process is told at once. One in another is found by polling."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.awaited: dict[RunKey, list[Listener]] = {}
        self._polling = False

    def close(self) -> None:
        for key in list(self.awaited):
            self.tell(key, None)

    def listen(self, key: RunKey, listener: Listener) -> None:
        rows = self._engine.database.read_in_turn(tables.RUN_GET, key)
        run = inspection.decode_run(self._engine, key, rows[0]) if rows else None
        if run is not None and run.status in ENDED:
            listener(run)
            return
        self.awaited.setdefault(key, []).append(listener)
        if not self._polling:
            self._polling = True
            self._engine.scheduler.spawn(self._poll)

    def forget(self, key: RunKey, listener: Listener | None) -> None:
        if listener in (listeners := self.awaited.get(key, [])):
            listeners.remove(listener)
            if not listeners:
                del self.awaited[key]

    def tell(self, key: RunKey, run: Run | None) -> None:
        for listener in self.awaited.pop(key, ()):
            listener(run)

    def _poll(self) -> None:
        while self.awaited:
            keys = list(self.awaited)
            for first in range(0, len(keys), POLLED_A_TURN):
                self._engine.scheduler.sleep(POLL_SECONDS)
                with suppress(Outage):
                    for key in keys[first : first + POLLED_A_TURN]:
                        run = inspection.read_run(self._engine, key) if key in self.awaited else None
                        if run is not None and run.status in ENDED:
                            self.tell(key, run)
        self._polling = False
