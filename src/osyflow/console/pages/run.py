"""One run: where it is, how it got there, and what it is waiting for."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace
from starlette.responses import Response

from osyflow.console import family, forms, rows, wording
from osyflow.console.excerpts import Excerpt, Sources
from osyflow.console.pages.overview import workflow_named
from osyflow.console.visit import Visit, is_id
from osyflow.diagram.graph import START
from osyflow.diagram.svg import Mark
from osyflow.engine import events, inspection
from osyflow.engine.caller import Caller
from osyflow.engine.records import ENDED, Run, RunKey
from osyflow.engine.world import to_datetime
from osyflow.library.errors import NotFoundException
from osyflow.model.program import Workflow
from osyflow.operations import RunDetail, details

MOMENTS_SHOWN = 100
_PARKED_SHOWN = 5

_STACK_PLACE = re.compile(r"^   at .* in (.+):line (\d+)$", re.MULTILINE)
_CHILD = re.compile(r" \((\S+) on ([-0-9a-f]{36})\)")
_INSTANT = re.compile(r"at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC")


class Failure(Struct):
    """A step that has failed. Without `retry_at` it waits for an operator."""

    message: str
    attempts: int
    retry_at: datetime | None
    stack: str = ""
    excerpt: Excerpt | None = None


class _Reading(Struct, frozen=True):
    detail: RunDetail
    run: Run | None
    workflow: Workflow
    """As the run's own version has it."""
    version: int
    failures: list[Failure]


def _read(key: RunKey, context: Caller) -> tuple[details.Outline, _Reading]:
    """On the engine's thread, and by key alone."""
    engine = context.engine
    outline = details.outline(engine, key)
    run = outline.run
    version = inspection.version_of(engine, run)
    jobs = {job.id: job for job in inspection.read_jobs(engine, key)} if run and run.faults else {}
    failures = [
        Failure(fault.message, job.attempts, None if job.due_at is None else to_datetime(job.due_at))
        for fault in (run.faults if run else ())
        if (job := jobs.get(fault.job))
    ]
    return outline, _Reading(outline.detail, run, version.program.workflows[key[1]], version.number, failures)


def show_run(visit: Visit, name: str, row_id: str) -> Response:
    current = workflow_named(visit, name)
    if not is_id(row_id):
        raise NotFoundException(f"'{row_id}' is not a row's id.")
    key = (row_id.lower(), current.name)
    outline, reading = visit.app.submit_work(partial(_read, key)).result()
    latest = None if "all" in visit.query else family.MOMENTS_READ
    reading = replace(reading, detail=visit.site.operations.complete(outline, latest))
    detail, run = reading.detail, reading.run
    tree = family.family_tree(visit, detail)
    known = rows.of_runs(visit, [key, *(each.run.key for each in tree)])
    row = known.get(key[0])
    if run is None and (row is None or current.entity not in row.entity.lineage()):
        raise NotFoundException(f"{current.name} has no run on {row_id}, and there is no such {current.entity.name}.")

    moments = detail.history if "all" in visit.query else detail.history[-MOMENTS_SHOWN:]
    if principal := visit.program.schema.principal:
        known |= rows.load(visit, ((principal, each.actor) for each in moments if each.actor))
    heard = [each for each in events.heard_events(reading.workflow, run) if each in current.events] if run else []
    sources = Sources(visit.reader, reading.version) if reading.failures or detail.parked else None
    parked = []
    if sources is not None:
        for failure in reading.failures:
            _locate(failure, detail, sources)
        for frames in detail.parked[:_PARKED_SHOWN]:
            parked.append([(frame, sources.excerpt(frame.place.file, frame.place.line)) for frame in frames[:3]])
    return visit.render(
        "run",
        detail=detail,
        run=detail.run,
        workflow=current,
        row=row,
        rows=known | rows.referred_to(visit, [row] if row else []),
        is_live=run is not None and run.status not in ENDED,
        old_version=reading.version if reading.version != visit.version else None,
        overdue={slot: to_datetime(at) for slot, at in run.breaches.items()} if run else {},
        sentence=_sentence(reading, to_datetime(visit.now)),
        failures=reading.failures,
        parked=parked,
        events={each: forms.of_event(visit, current.events[each]) for each in heard},
        tree=tree,
        moments=moments,
        is_history_cut=len(detail.history) == latest,
        picture=_path_taken(visit, reading),
    )


def _locate(failure: Failure, detail: RunDetail, sources: Sources) -> None:
    stacks = (each.stack for each in reversed(detail.history) if each.stack and each.stack.startswith(failure.message))
    failure.stack = next(stacks, "").removeprefix(failure.message).strip("\n")
    if place := _STACK_PLACE.search(failure.stack):
        failure.excerpt = sources.excerpt(place[1], int(place[2]))


def _sentence(reading: _Reading, now: datetime) -> str:
    """The engine's own account, less what the page shows beside it."""
    run, phrases = reading.detail.run, list(_phrases(reading, now))
    listed = ", or ".join(phrases)
    if run.status not in ENDED:
        return f"Waiting for {listed}."
    outcome = "Was cancelled" if run.status == "Cancelled" else run.status
    ending = f"{outcome}{f' in {run.state}' if run.state else ''}"
    ending += "." if run.message in (None, "", run.state) else f": {wording.shortened(run.message or '', 300)}"
    return f"{ending} Its clean-up is waiting for {listed}." if phrases else ending


def _phrases(reading: _Reading, now: datetime) -> Iterator[str]:
    def from_now(instant: re.Match[str]) -> str:
        return wording.relative(datetime.fromisoformat(f"{instant[1]}Z"), now)

    troubles = {each.run.key: ", which has a failed step" for each in reading.detail.children if each.run.fault}
    for phrase in sorted(reading.detail.waiting_for, key=lambda each: each.startswith(("the clock", "the reminder"))):
        for failure in reading.failures:
            phrase = phrase.removesuffix(f", after {failure.message}")
        if child := _CHILD.search(phrase):
            phrase = phrase[: child.start()] + troubles.get((child[2], child[1]), "")
        yield _INSTANT.sub(from_now, phrase.replace(" or ", ", ", max(0, phrase.count(" or ") - 1)))


def _path_taken(visit: Visit, reading: _Reading) -> Markup:
    run, history = reading.detail.run, reading.detail.history
    moves = {(each.source or START, each.target or "") for each in history if each.kind in ("Started", "Transitioned")}
    marks = {target: Mark("visited") for _, target in moves}
    if run.state is not None:
        marks[run.state] = Mark("visited current faulted" if run.fault else "visited current")
    elif run.fault:
        marks[START] = Mark("faulted", note="failed here")
    return Markup(visit.site.picture(reading.workflow).to_svg(marks, moves))
