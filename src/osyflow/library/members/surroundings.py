"""Members that only ask the context: logging, clocks and a run's history."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from osyflow.library.context import current
from osyflow.library.declare import LibraryType, find_class
from osyflow.library.errors import FormatException, OsyException
from osyflow.library.formatting import format_value
from osyflow.library.members.dates import shift
from osyflow.library.members.enums import AUDIT_KIND
from osyflow.library.values import Object, Property, Shape, Type

LOG = LibraryType("Log", "static", "`{Name}` holes are filled by position.")
_HOLE = r"\{\{|\}\}|\{[@$]?[\w.]+(?:,(-?[0-9]{1,6}))?(?::([^{}]*))?\}"
_LEVELS = {"Debug": 10, "Information": 20, "Warning": 30, "Error": 40, "Critical": 50}


def render(template: str | None, arguments: list[Any] | None) -> str:
    """A mistake in a log's template never throws: a hole that cannot be filled stays as it is."""
    values: Iterator[Any] = iter([None] if arguments is None else arguments)

    def fill(hole: re.Match[str]) -> str:
        if hole[0] in ("{{", "}}"):
            return hole[0][0]
        try:
            value = next(values)
            return "(null)" if value is None else format_value(value, hole[2], int(hole[1] or 0))
        except StopIteration, FormatException:
            return hole[0]

    return (template or "") if arguments == [] else re.sub(_HOLE, fill, template or "")


def _log(level: int, error: OsyException | None, template: str | None, arguments: list[Any] | None) -> None:
    current.get().log(level, render(template, arguments), error)


def _log_error(level: int, error: OsyException) -> None:
    _log(level, error, error.m_Message, [])


for name, level in _LEVELS.items():
    rest = "string message, params object[] args"
    LOG.add(f"static void {name}({rest})", partial(_log, level, None), effects=("impure",))
    LOG.add(f"static void {name}(Exception exception, {rest})", partial(_log, level), effects=("impure",))
    LOG.add(f"static void {name}(Exception exception)", partial(_log_error, level), effects=("impure",))

DURABLE_CLOCK = LibraryType("DurableClock", "static", "The instant at which the current stretch began.")
DURABLE_CLOCK.add("static DateTime UtcNow { get; }", lambda: current.get().durable_now(), effects=("impure",))

TEST_CLOCK = LibraryType("TestClock", "static", "Freezes the clock at an instant, and fires nothing.")


@TEST_CLOCK.member("static void Set(DateTime instant)", effects=("test-only", "impure"))
def set_clock(instant: datetime) -> None:
    current.get().set_clock(instant)


TEST_CLOCK.add(
    "static void Advance(TimeSpan span)",
    lambda span: set_clock(shift(current.get().now(), span)),
    effects=("test-only", "impure"),
)

_ENTRY_MEMBERS = {
    "Kind": Type("enum", "AuditKind", cls=AUDIT_KIND.python),
    "At": Type("DateTime"),
    "From": Type("string"),
    "To": Type("string"),
    "Slot": Type("string"),
    "Actor": Type("Guid", nullable=True),
    "Message": Type("string"),
}


class AuditEntry(Object):
    __slots__ = tuple(f"m_{name}" for name in _ENTRY_MEMBERS)

    def __init__(self, kind: str, *rest: Any) -> None:
        for slot, value in zip(self.__slots__, (AUDIT_KIND.python.members[kind], *rest), strict=True):
            setattr(self, slot, value)

    @staticmethod
    def shape() -> Shape:
        return Shape(tuple(Property(name, f"m_{name}", declared) for name, declared in _ENTRY_MEMBERS.items()))


ENTRY = LibraryType("AuditEntry", "class", "One entry of a run's history.", python=AuditEntry)
for name, declared in _ENTRY_MEMBERS.items():
    ENTRY.attribute(f"{declared} {name}")


class WorkflowRun(Object):
    __slots__ = ("row", "workflow")

    def __init__(self, workflow: str, row: Any) -> None:
        self.workflow = workflow
        self.row = row


RUN = LibraryType("WorkflowRun", "class", "What `Flow.For(row)` gives. Each read is current.", python=WorkflowRun)
RUN.add(
    "RunStatus? Status { get; }",
    lambda run: find_class("RunStatus").members.get(current.get().status(run.workflow, run.row)),
    effects=("impure",),
)
RUN.add(
    "List<AuditEntry> Audit { get; }",
    lambda run: [AuditEntry(*entry) for entry in current.get().history(run.workflow, run.row)],
    effects=("impure",),
)

_INBOX_MEMBERS = ("T Item", "string Workflow", "string State", "string Slot", "DateTime OpenedAt", "DateTime? DueAt")


class InboxItem(Object):
    """Made from its members, in the order in which they are declared."""

    __slots__ = tuple("m_" + member.split()[1] for member in _INBOX_MEMBERS)

    def __init__(self, *values: Any) -> None:
        for slot, value in zip(self.__slots__, values, strict=True):
            setattr(self, slot, value)

    @staticmethod
    def shape() -> Shape:
        return Shape(tuple(Property(slot[2:], slot, Type("object")) for slot in InboxItem.__slots__))


INBOX_ITEM = LibraryType("InboxItem", "class", "What `Workflow.Inbox<T>()` lists.", parameters=("T",), python=InboxItem)
for member in _INBOX_MEMBERS:
    INBOX_ITEM.attribute(member)

TYPES = (LOG, DURABLE_CLOCK, TEST_CLOCK, RUN, ENTRY, INBOX_ITEM)
