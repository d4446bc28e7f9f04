"""What became of a test, as plain data."""

from datetime import datetime

from msgspec import Struct


class Place(Struct, frozen=True):
    """A line of Osy# code that was running, and its text."""

    file: str
    line: int
    function: str
    text: str


class Entry(Struct, frozen=True, rename={"from_state": "from", "to_state": "to"}):
    kind: str
    at: datetime
    from_state: str | None
    to_state: str | None
    slot: str | None
    actor: str | None
    message: str | None


class Timeline(Struct, frozen=True):
    """One run's history, oldest first."""

    workflow: str
    entity: str
    id: str
    status: str
    state: str | None
    entries: list[Entry]


class Failure(Struct, frozen=True):
    """`kind` is `AssertionFailed`, or the name of the exception that the test threw. `stack` is innermost first."""

    kind: str
    message: str
    expected: str | None
    actual: str | None
    stack: list[Place]
    timelines: list[Timeline]
    log: list[str]


class Result(Struct, frozen=True):
    name: str
    file: str
    line: int
    seconds: float
    failure: Failure | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None
