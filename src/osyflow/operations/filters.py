"""Which runs an operator means."""

import re
from collections.abc import Iterable
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from osyflow.app.arguments import unknown
from osyflow.engine.world import MICROSECOND
from osyflow.library.errors import NotFoundException
from osyflow.model.program import Program
from osyflow.store.run_queries import HAS_FAULT, Condition

LIVE = ("Running", "Faulted")
STATUSES = (*LIVE, "Succeeded", "Failed", "Cancelled")

_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) *([a-z]+) *"
_LONGEST_SECONDS = 1000 * 365 * 86400


def parse_duration(text: str) -> timedelta:
    """Such as `90s`, `12h`, `30d` or `1h30m`. Raises ValueError."""
    text = text.strip().lower()
    parts = re.findall(_AMOUNT, text)
    if text != "0" and not (re.fullmatch(f"(?:{_AMOUNT})+", text) and all(unit in _UNITS for _, unit in parts)):
        raise ValueError(f"'{text}' is not a length of time. Write a number and a unit: 90s, 15m, 12h, 30d or 2w")
    return timedelta(seconds=min(sum(float(amount) * _UNITS[unit] for amount, unit in parts), _LONGEST_SECONDS))


def spelled(what: str, name: str, known: Iterable[str]) -> str:
    """The name as it is declared, whatever its case. Raises `NotFoundException`."""
    names = list(known)
    found = name if name in names else next((each for each in names if each.casefold() == name.casefold()), None)
    if found is None:
        raise NotFoundException(unknown(what, name, names))
    return found


class Filter(Struct, frozen=True, kw_only=True):
    """A run must meet all that is given."""

    workflow: str | None = None
    state: str | None = None
    statuses: tuple[str, ...] = ()
    """Any of these. With none, any at all."""
    older_than: timedelta | None = None
    """Since it started."""
    newer_than: timedelta | None = None
    idle_for: timedelta | None = None
    """Since it last changed."""
    failing: bool = False
    """It has a failed step, whether or not attempts are left."""

    def checked(self, program: Program) -> Filter:
        """With its names as they are declared. A misspelt one would otherwise just match nothing."""
        workflow = self.workflow and spelled("workflow", self.workflow, program.workflows)
        among = [program.workflows[workflow]] if workflow else program.workflows.values()
        state = self.state and spelled("state", self.state, (name for each in among for name in each.states))
        statuses = tuple(spelled("status", status, STATUSES) for status in self.statuses)
        return replace(self, workflow=workflow, state=state, statuses=statuses)

    def admits(self, workflow: str, status: str, state: str | None) -> bool:
        return (
            self.workflow in (None, workflow)
            and self.state in (None, state)
            and (not self.statuses or status in self.statuses)
        )

    def by_name(self) -> list[Condition]:
        named = (("workflow = ?", self.workflow), ("state = ?", self.state))
        return [(sql, name) for sql, name in named if name is not None]

    def by_age_and_fault(self, now: int) -> list[Condition]:
        ages = (
            ("started_at <= ?", self.older_than),
            ("started_at > ?", self.newer_than),
            ("updated_at <= ?", self.idle_for),
        )
        conditions = [(sql, now - age // MICROSECOND) for sql, age in ages if age is not None]
        return [*conditions, *[HAS_FAULT] * self.failing]
