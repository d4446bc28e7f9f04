"""All that is known of one run. The engine's thread gives an outline, and another adds the history."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from osyflow.engine import events, inspection, renaming, waiting
from osyflow.engine.engine import Engine
from osyflow.engine.records import ENDED, Entry, Run, RunKey, read_entries
from osyflow.engine.strands import Strand
from osyflow.engine.versions import Version
from osyflow.engine.world import to_datetime
from osyflow.model.program import Body, Workflow
from osyflow.model.renames import Renames
from osyflow.operations.listing import RunSummary, summarise
from osyflow.operations.saved_values import Describer
from osyflow.store import engine_tables as tables
from osyflow.store import run_queries as queries
from osyflow.store.protocol import Row

MOST_SHOWN = 50
"""Of children, of parents and of parked bodies."""

Read = Callable[[str, Sequence[Any]], list[Row]]

_HISTORY_LIST_LATEST = (
    "SELECT sequence, entries FROM osy_history WHERE row_id = ?1 AND workflow = ?2 AND sequence <= ?3"
    " ORDER BY sequence DESC LIMIT 100"
)
_AWAITED = re.compile(r"(.+) on ([-0-9a-f]{36})").fullmatch


class Place(Struct, frozen=True):
    """A line of the source that the run is on, which may be older than the files on disk."""

    file: str
    line: int
    text: str


class Trigger(Struct, frozen=True):
    """An event or a clock that would move the run, and the body that it would run."""

    name: str
    place: Place | None


class SavedFrame(Struct, frozen=True):
    """One call in a parked body. The first is the innermost."""

    place: Place
    locals: dict[str, str]


class Relative(Struct, frozen=True):
    """`relation` is `awaits it` or `created it` for a parent, and the wait's label for a child."""

    relation: str
    run: RunSummary


class Moment(Struct, frozen=True):
    kind: str
    at: datetime
    source: str | None = msgspec.field(name="from")
    target: str | None = msgspec.field(name="to")
    slot: str | None
    actor: str | None
    message: str | None
    stack: str | None


class RunDetail(Struct, frozen=True):
    run: RunSummary
    entity: str | None
    version: int | None
    waiting_for: list[str]
    triggers: list[Trigger]
    parked: list[list[SavedFrame]]
    parents: list[Relative]
    children: list[Relative]
    child_count: int
    history: list[Moment]


class Outline(Struct, frozen=True):
    """`detail` still lacks its history and its relatives."""

    detail: RunDetail
    run: Run | None
    awaited: dict[RunKey, str]
    renames: Renames


def summary_of(read: Read, key: RunKey) -> RunSummary:
    return next(map(summarise, read(queries.RUN_GET_SUMMARY, key)), RunSummary(*key))


def outline(engine: Engine, key: RunKey) -> Outline:
    """Only call this on the engine's thread."""
    run = inspection.read_run(engine, key)
    version = inspection.version_of(engine, run)
    workflow, source = version.program.workflows.get(key[1]), _Source(engine, version)
    strands = inspection.read_strands(engine, key) if run and run.strands else []
    parked = [strand for strand in strands if strand.saved is not None and strand.role != "done" and strand.places()]
    detail = RunDetail(
        summary_of(engine.database.read, key),
        workflow.entity.name if workflow else None,
        run.code if run else None,
        waiting.waiting_for(engine, key, run),
        list(_triggers(workflow, run, source)) if workflow and run else [],
        [frames for strand in parked[:MOST_SHOWN] if (frames := _frames(engine, key, version, strand, source))],
        parents=[],
        children=[],
        child_count=0,
        history=[],
    )
    awaited = {strand.child.run: strand.child.label for strand in strands if strand.child}
    return Outline(detail, run, awaited, engine.versions.renames)


def complete(read: Read, outlined: Outline, latest: int | None) -> RunDetail:
    """`latest` limits the history to so many entries."""
    newest_first = list(islice(_history_backwards(read, outlined.detail.run.key, outlined.run), latest))
    children = _children(outlined, newest_first)
    moments = (Moment(each.kind, to_datetime(each.at), *msgspec.structs.astuple(each)[2:]) for each in newest_first)
    return replace(
        outlined.detail,
        parents=_relatives(read, _parents(outlined.run)),
        children=_relatives(read, children),
        child_count=len(children),
        history=list(moments)[::-1],
    )


def _history_backwards(read: Read, key: RunKey, run: Run | None) -> Iterator[Entry]:
    """From the moment at which `run` was read."""
    if run is None:
        return
    yield from reversed(run.recent)
    last = run.version
    while run.spilled and (rows := read(_HISTORY_LIST_LATEST, (*key, last))):
        for _, text in rows:
            yield from reversed(read_entries(text))
        last = rows[-1][0] - 1


class _Source:
    def __init__(self, engine: Engine, version: Version) -> None:
        [(stored,)] = engine.database.read(tables.VERSION_GET_SOURCES, (version.number,))
        self._texts = msgspec.json.decode(stored, type=dict[str, str])
        self._lines: dict[str, list[str]] = {}

    def place(self, file: str, line: int) -> Place:
        """`file` may be a stored path, or that with the project's folder before it."""
        if file not in self._lines:
            name = max((name for name in self._texts if file.endswith(name)), key=len, default="")
            self._lines[file] = re.split(r"\r\n?|\n", self._texts.get(name, ""))
        return Place(file, line, "".join(self._lines[file][line - 1 : line]).strip())

    def place_of(self, body: Body | None) -> Place | None:
        return self.place(body.file, body.line) if body and body.file else None


def _triggers(workflow: Workflow, run: Run, source: _Source) -> Iterator[Trigger]:
    if run.state is None or run.status in ENDED:
        return
    state = workflow.states[run.state]
    for name in events.heard_events(workflow, run):
        slots = [slot.name for slot in state.slots if slot.event == name]
        arms = (state.arms.get(each) for each in (*slots, name))
        parameters = ", ".join(f"{each.type} {each.name}" for each in workflow.events[name].parameters)
        yield Trigger(f"{name}({parameters})", source.place_of(next(filter(None, arms), workflow.arms.get(name))))
    budgets = {"Expire": state.expire, "Deadline": workflow.deadline} | {
        slot.name: slot.finished for slot in state.slots
    }
    for clock in run.clocks:
        if budget := budgets.get(clock.owner):
            reminder = next((each for each in budget.reminders if each.name == clock.reminder), None)
            yield Trigger(clock.reminder or clock.owner, source.place_of((reminder or budget).body))


def _frames(engine: Engine, key: RunKey, version: Version, strand: Strand, source: _Source) -> list[SavedFrame]:
    def shared(number: int) -> Any:
        found = engine.database.read(tables.PART_GET, (*key, number))
        return msgspec.json.decode(found[0][0]) if found else ["gone"]

    (_, (frames, *_)), objects = strand.saved
    describer, found = Describer(objects, shared), []
    for _, (function, label, _, (_, names), (_, values)) in reversed(frames[1]):
        if (place := version.resumables[function].labels[label]).file:
            saved = zip(names, values, strict=True)
            shown = {name: describer.describe(value) for name, value in saved if name.isidentifier()}
            found.append(SavedFrame(source.place(place.file, place.line), shown))
    return found


def _parents(run: Run | None) -> dict[RunKey, str]:
    if run is None:
        return {}
    creators = {run.creator: "created it"} if run.creator else {}
    return creators | {waiter.run: "awaits it" for waiter in run.waiters}


def _children(outlined: Outline, newest_first: list[Entry]) -> dict[RunKey, str]:
    """Those that it awaits now, and then those that it has awaited, latest first."""
    found = dict(outlined.awaited)
    for entry in newest_first:
        if entry.kind == "Awaiting" and (named := _AWAITED(entry.message or "")):
            found.setdefault(renaming.run_key(outlined.renames, (named[2], named[1])), entry.slot or "")
    return found


def _relatives(read: Read, relations: dict[RunKey, str]) -> list[Relative]:
    return [Relative(relation, summary_of(read, key)) for key, relation in list(relations.items())[:MOST_SHOWN]]
