"""A closed loop of callers. The peers' own environment imports this, so it uses only the standard library."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

IN_FLIGHT = 32


@dataclass
class Load:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    results: dict[int, Any] = field(default_factory=dict)
    turns: list[int] = field(default_factory=list)
    """How many keys each caller got through."""

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[len(values) * percent // 100]


def lasting(seconds: float, keys: Iterator[int]) -> Iterator[int]:
    """At least one of the keys, and then more until the time is up. None is taken that is not given."""
    deadline = time.perf_counter() + seconds
    for key in keys:
        yield key
        if time.perf_counter() > deadline:
            return


async def drive(call: Callable[[int], Awaitable[Any]], keys: Iterable[int], width: int = IN_FLIGHT) -> Load:
    """Call once with each key, `width` at a time."""
    load, left = Load(), iter(keys)

    async def caller() -> None:
        turns = 0
        for key in left:
            sent = time.perf_counter()
            load.results[key] = await call(key)
            load.latencies.append(time.perf_counter() - sent)
            turns += 1
        load.turns.append(turns)

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(width)))
    load.seconds = time.perf_counter() - began
    return load
