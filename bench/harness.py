"""What every benchmark is given: scratch space, databases, sizes, and a way to report."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from bench import sql
from tests import postgres

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "bench" / "programs"
SQLITE, POSTGRESQL = DATABASES = ("sqlite", "postgresql")
PATIENCE_SECONDS = 600


class WrongResult(Exception):
    """What was timed did not do its job, so its figure means nothing."""


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongResult(f"{what}: expected {expected!r:.300}, found {actual!r:.300}")


def wait_until(what: str, holds: Callable[[], object], pause: float = 0.005) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise WrongResult(f"gave up waiting until {what}")
        time.sleep(pause)


def timed(work: Callable[..., Any], /, *positional: Any, **named: Any) -> tuple[float, Any]:
    """Seconds, and the result."""
    began = time.perf_counter()
    result = work(*positional, **named)
    return time.perf_counter() - began, result


def median_seconds(repeats: int, what: str, work: Callable[[], object], expected: object) -> float:
    times = []
    for _ in range(repeats):
        seconds, result = timed(work)
        expect(what, result, expected)
        times.append(seconds)
    return statistics.median(times)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def report(
    kind: str, label: str, value: float, unit: str, *, most: float | None = None, least: float | None = None
) -> None:
    goal = ""
    if most is not None:
        goal = f"goal <= {number(most)}: {'met' if value <= most else 'MISSED'}"
    if least is not None:
        goal = f"goal >= {number(least)}: {'met' if value >= least else 'MISSED'}"
    print(f"  {kind:<11}{label:<66}{number(value):>9} {unit:<7}{goal}".rstrip(), flush=True)


@contextmanager
def durable_postgres() -> Iterator[Any]:
    with postgres.Postgres(durable=True) as server:  # type: ignore[no-untyped-call]
        for setting in ("fsync", "synchronous_commit"):
            expect(setting, sql.query(server.url, f"SHOW {setting}"), [("on",)])
        yield server


class Session:
    """One command's scratch folder, and its durable PostgreSQL, which starts when it is first needed."""

    def __init__(self, folder: Path, scale: float, stack: ExitStack) -> None:
        self.folder = folder
        self.scale = scale
        self._stack = stack

    @cached_property
    def postgres_url(self) -> str:
        url: str = self._stack.enter_context(durable_postgres()).url
        return url

    def describe(self) -> str:
        return (
            f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores,"
            f" load {os.getloadavg()[0]:.1f}, scale {self.scale:g}"
        )

    @contextmanager
    def trial(self, kind: str) -> Iterator[Trial]:
        with TemporaryDirectory(dir=self.folder) as folder, ExitStack() as stack:
            yield Trial(self, kind, Path(folder), stack)


class Trial:
    """One benchmark on one kind of database. All that it hands out is removed afterwards."""

    def __init__(self, session: Session, kind: str, folder: Path, stack: ExitStack) -> None:
        self.kind = kind
        self.folder = folder
        self.scale = session.scale
        self._session = session
        self._stack = stack

    def scaled(self, size: int, least: int = 1) -> int:
        return max(least, round(size * self.scale))

    def window(self, seconds: float) -> float:
        """How long a load lasts."""
        return seconds * self.scale

    def repeats(self, most: int) -> int:
        return min(most, self.scaled(most))

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def new_database(self) -> str:
        if self.kind == SQLITE:
            return f"sqlite:///{self.new_folder() / 'app.db'}"
        url: str = self._stack.enter_context(postgres.fresh_database(self._session.postgres_url))
        return url

    def report(
        self, label: str, value: float, unit: str, *, most: float | None = None, least: float | None = None
    ) -> None:
        report(self.kind, label, value, unit, most=most, least=least)
