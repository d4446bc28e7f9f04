"""How `osy runs` prints."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TextIO

import msgspec

from osyflow.operations import FailedJob, RunDetail, RunSummary
from osyflow.operations.details import Moment, Place, Relative

_ALIGNED_TOGETHER = 1000
_LONGEST_NOTE = 100
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SPANS = (("d", 86400), ("h", 3600), ("m", 60))


def _safe(text: str) -> str:
    """Messages hold users' text, which must not steer the terminal."""
    return _CONTROLS.sub(" ", text)


def _brief(text: str | None) -> str:
    line = (text or "").partition("\n")[0]
    return line if len(line) <= _LONGEST_NOTE else f"{line[: _LONGEST_NOTE - 3]}..."


def _age(moment: datetime | None) -> str:
    if moment is None:
        return "-"
    seconds = max(int((datetime.now(UTC) - moment).total_seconds()), 0)
    return next((f"{seconds // size}{unit}" for unit, size in _SPANS if seconds >= size), f"{seconds}s")


def _instant(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def as_data(value: Any) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(value)
    data.pop("key", None)
    return data


def show_json_array[Item](items: Iterable[Item], output: TextIO | None = None) -> Item | None:
    """Printed as they come, so that a million take no more memory than one. Gives the last."""
    output, last = output or sys.stdout, None
    for number, last in enumerate(items):
        output.write(f"{',' if number else '['}\n  {json.dumps(as_data(last))}")
    output.write("[]\n" if last is None else "\n]\n")
    return last


def _table[Item](
    items: Iterable[Item], header: Sequence[str], cells: Callable[[Item], list[str]], none: str
) -> Item | None:
    rest, last, widths = iter(items), None, [0] * len(header)
    while page := list(islice(rest, _ALIGNED_TOGETHER)):
        rows = [*[header] * (last is None), *map(cells, page)]
        widths = [max(width, *map(len, column)) for width, column in zip(widths, zip(*rows, strict=True), strict=True)]
        print("\n".join(_safe("  ".join(map(str.ljust, row, widths, strict=False))).rstrip() for row in rows))
        last = page[-1]
    if last is None:
        print(none)
    return last


def show_runs(runs: Iterable[RunSummary]) -> RunSummary | None:
    def cells(run: RunSummary) -> list[str]:
        note = run.fault or (run.message if run.message != run.state else None)
        times = [_age(run.started_at), _age(run.updated_at)]
        return [run.id, run.workflow, run.status or "not started", run.state or "-", *times, _brief(note)]

    return _table(runs, ("ID", "WORKFLOW", "STATUS", "STATE", "AGE", "IDLE", "NOTE"), cells, "No runs.")


def _retry(job: FailedJob) -> str:
    return f"{_instant(job.retry_at)} UTC" if job.retry_at else "by an operator"


def show_jobs(jobs: Iterable[FailedJob]) -> FailedJob | None:
    def cells(job: FailedJob) -> list[str]:
        return [job.id, job.kind, job.name, str(job.attempts), _retry(job), _brief(job.message)]

    return _table(jobs, ("ID", "KIND", "NAME", "ATTEMPTS", "RETRY", "FAULT"), cells, "No failed jobs.")


def describe_job(job: FailedJob) -> str:
    lines = [f"The {job.kind} {job.name}, {job.id}", f"Attempts: {job.attempts}", f"Retry: {_retry(job)}"]
    return "\n".join(map(_safe, [*lines, *(job.message or "").splitlines()]))


def _standing(status: str | None, state: str | None) -> str:
    return (status or "not started") + (f" in {state}" if state else "")


def describe_result(report: dict[str, Any]) -> str:
    reason = f": {report['reason']}" if report["reason"] else ""
    if "workflow" not in report:
        return f"{report['kind']} {report['name']} {report['id']}: {report['result']}{reason}"
    standing = _standing(report["status"], report["state"])
    return _safe(f"{report['workflow']} {report['id']} ({standing}): {report['result']}{reason}")


def _place(place: Place) -> str:
    return f"{place.file}:{place.line}: {_brief(place.text)}"


def _relative(relative: Relative) -> str:
    run = relative.run
    fault = f", after {_brief(run.fault)}" if run.fault else ""
    return f"{run.workflow} {run.id} ({relative.relation}): {_standing(run.status, run.state)}{fault}"


def _moment(moment: Moment) -> Iterator[str]:
    move = f"{moment.source} -> {moment.target}" if moment.source and moment.target else moment.target
    parts = (moment.kind, move, moment.slot, moment.actor and f"by {moment.actor}", moment.message)
    yield "  ".join([_instant(moment.at), *filter(None, parts)])
    yield from (f"    {line.strip()}" for line in (moment.stack or "").splitlines()[1:])


def _parked(detail: RunDetail) -> Iterator[str]:
    for frames in detail.parked:
        for number, frame in enumerate(frames):
            yield f"{'called from' if number else 'at'} {_place(frame.place)}"
            yield from (f"    {name} = {value}" for name, value in frame.locals.items())


def describe_run(detail: RunDetail) -> Iterator[str]:
    run = detail.run
    yield f"{run.workflow} on {detail.entity or 'the row'} {run.id}: {_standing(run.status, run.state)}"
    if run.started_at and run.updated_at:
        times = f"Started {_instant(run.started_at)}, last changed {_instant(run.updated_at)}"
        yield f"{times} (times are UTC), on version {detail.version}."
    if run.message:
        yield _safe(f"Message: {run.message}")
    unseen = detail.child_count - len(detail.children)
    sections: dict[str, Iterable[str]] = {
        "Waiting for": detail.waiting_for,
        "What each would run": (f"{each.name} at {_place(each.place)}" for each in detail.triggers if each.place),
        "Parked": _parked(detail),
        "Parents": map(_relative, detail.parents),
        "Children": [*map(_relative, detail.children), *[f"and {unseen:,} more"] * bool(unseen)],
        "History": [line for each in detail.history for line in _moment(each)] or ["none is kept"] * bool(run.message),
    }
    for title, lines in sections.items():
        if shown := [f"  {_safe(line)}" for line in lines]:
            yield from ("", f"{title}:", *shown)
