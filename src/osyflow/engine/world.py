"""All that the engine takes from outside itself: time, randomness, secrets and threads."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from random import Random, SystemRandom

from osyflow.engine.pool import Pool

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
SECOND = 1_000_000
"""The engine counts time in UTC microseconds."""


def to_microseconds(instant: datetime) -> int:
    return (instant - EPOCH) // MICROSECOND


def to_datetime(microseconds: int) -> datetime:
    return EPOCH + MICROSECOND * microseconds


LAST_INSTANT = to_microseconds(datetime.max.replace(tzinfo=UTC))


class World:
    """The real world. Tests and simulations replace parts of it."""

    def __init__(self, threads: int = 1) -> None:
        self.random: Random = SystemRandom()
        self.frozen_at: int | None = None
        """Set by `TestClock`."""
        self._pool = Pool(threads)
        self._millisecond = 0
        self._counter = 0
        self._prefix = ""
        self._tokens = 10**13  # so that all have as many digits, and sort as text
        self._token_prefix = ""
        self._tails: list[str] = []

    def now(self) -> int:
        """The clock that programs see."""
        return time.time_ns() // 1000 if self.frozen_at is None else self.frozen_at

    def wall(self) -> int:
        """The clock for ids, which no test moves."""
        return time.time_ns() // 1000

    monotonic: Callable[[], float] = staticmethod(time.monotonic)

    def lease_clock(self, database_clock: Callable[[], int]) -> int:
        return database_clock()

    def secret(self, name: str) -> str | None:
        return os.environ.get(f"OSY_SECRET_{name.upper()}") or os.environ.get(f"OSY_SECRET_{name}")

    def new_id(self) -> str:
        """A version 7 UUID, greater than the last. New rows then land at the end of every index."""
        millisecond = self.wall() // 1000
        self._counter += 1
        if millisecond > self._millisecond or self._counter > 0xFFF:
            self._millisecond = max(millisecond, self._millisecond + 1)
            self._counter = 0
            digits = f"{self._millisecond:012x}"
            self._prefix = f"{digits[:8]}-{digits[8:]}-7"
        if not self._tails:
            noise = self.random.randbytes(512).hex()
            self._tails = [f"-8{noise[at : at + 3]}-{noise[at + 3 : at + 15]}" for at in range(0, 1024, 16)]
        return f"{self._prefix}{self._counter:03x}{self._tails.pop()}"

    def new_token(self) -> str:
        """A unique text, greater than the last. Cheaper than an id, and easy to guess."""
        self._tokens += 1
        self._token_prefix = self._token_prefix or self.new_id().replace("-", "")[:28]
        return f"{self._token_prefix}{self._tokens}"

    def start_call(self, call: Callable[[], None]) -> None:
        """Run `call`, which does not throw, on another thread."""
        self._pool.submit(call)

    def close(self) -> None:
        self._pool.close()
