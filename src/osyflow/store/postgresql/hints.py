"""LISTEN and NOTIFY, as a hint to idle workers. Nothing here raises, and nothing depends on it working."""

import contextlib
import time
from typing import Any

import psycopg

from osyflow.store.errors import StoreUnavailable
from osyflow.store.postgresql.link import Address

_BETWEEN_ANNOUNCEMENTS = 0.02
_BETWEEN_CONNECTIONS = 5.0


class Hints:
    """Uses a connection of its own, and never waits for a reply on it, so a stalled one holds up nothing."""

    def __init__(self, address: Address, channel: str) -> None:
        self._address = address
        self._channel = channel
        self._connection: psycopg.Connection[Any] | None = None
        self._connect_at = 0.0
        self._announce_at = 0.0
        self._owed = False
        self._heard = False

    def announce(self) -> None:
        """One that comes too soon after another is sent by a later call of either method."""
        self._owed = True
        if time.monotonic() >= self._announce_at:
            self._exchange()

    def changed(self) -> bool:
        self._exchange()
        heard, self._heard = self._heard, False
        return heard

    def close(self) -> None:
        if self._connection is not None:
            with contextlib.suppress(psycopg.Error):
                self._connection.close()
            self._connection = None

    def _exchange(self) -> None:
        now = time.monotonic()
        try:
            if self._connection is None:
                if now < self._connect_at:
                    return
                self._connect_at = now + _BETWEEN_CONNECTIONS
                self._connection = self._address.connect()
                self._connection.pgconn.send_query(f"LISTEN {self._channel}".encode())
                self._heard = True  # whatever was said before now was missed
            wire = self._connection.pgconn
            wire.consume_input()
            while not wire.is_busy() and wire.get_result() is not None:
                pass
            while (notice := wire.notifies()) is not None:
                self._heard |= notice.be_pid != wire.backend_pid
            if self._owed and now >= self._announce_at and not wire.is_busy():
                self._owed, self._announce_at = False, now + _BETWEEN_ANNOUNCEMENTS
                wire.send_query(f"NOTIFY {self._channel}".encode())
            wire.flush()
        except psycopg.Error, StoreUnavailable:
            self.close()
