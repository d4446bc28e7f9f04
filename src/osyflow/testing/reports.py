"""Test results as text for people, and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
lazy from xml.etree.ElementTree import Element, SubElement, indent, tostring

from osyflow.testing.results import Entry, Failure, Result, Timeline

if TYPE_CHECKING:
    from osyflow.testing.calls import Repeat
    from osyflow.testing.chaos import ChaosResult
    from osyflow.testing.coverage import Part


_MOST_PLACES = 10
_MOST_TIMELINES = 8
_MOST_ENTRIES = 30
_LONGEST_EXCERPT = 200
_KEYS = {
    "same": "with the same idempotency key",
    "changed": "with ANOTHER idempotency key, since the event is raised again: give the raise a `key:`",
    "missing": "WITHOUT the idempotency key: pass it Workflow.IdempotencyKey, unless a repeat is harmless",
    "unavailable": "outside any workflow, where there is no idempotency key: send an id of your own",
}
_UNSHOWABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """The text with escapes for what XML cannot hold, or a terminal would act on."""
    return re.sub(_UNSHOWABLE, lambda match: f"\\u{ord(match[0]):04x}", text)


def summary(results: Sequence[Result]) -> str:
    passed = sum(result.passed for result in results)
    return f"{passed} passed, {len(results) - passed} failed"


def headline(failure: Failure) -> str:
    text = failure.message if failure.kind == "AssertionFailed" else f"{failure.kind}: {failure.message}"
    if failure.expected is not None:
        text += f"\nExpected: {failure.expected}\nActual:   {failure.actual}"
    return printable(text)


def describe(failure: Failure) -> str:
    """What failed and where, what the test's runs had done by then, and what was logged."""
    lines = [headline(failure)]
    places, more = _first(failure.stack, _MOST_PLACES)
    for place in places:
        lines.append(f"at {place.file}:{place.line} in {place.function}")
        if place.text:
            lines.append(f"  {place.line} | {place.text[:_LONGEST_EXCERPT]}")
    if more:
        lines.append(f"and {more} more calls")
    # A fault is the likeliest reason for a failure, so those runs are not to be crowded out.
    runs = sorted(failure.timelines, key=lambda run: all(entry.kind != "Faulted" for entry in run.entries))
    timelines, more = _first(runs, _MOST_TIMELINES)
    for timeline in timelines:
        lines += ["", *_describe_run(timeline)]
    if more:
        lines.append(f"and {more} more runs")
    if failure.log:
        lines += ["", "Log:", *(f"  {line}" for line in failure.log)]
    return printable("\n".join(lines))


def _first[Item](items: Sequence[Item], most: int) -> tuple[Sequence[Item], int]:
    return items[:most], max(0, len(items) - most)


def _describe_run(run: Timeline) -> Iterator[str]:
    yield f"{run.workflow} on {run.entity} {run.id}: {run.status}" + (f" in {run.state}" if run.state else "")
    if len(run.entries) > _MOST_ENTRIES:
        yield f"  ({len(run.entries) - _MOST_ENTRIES} earlier entries)"
    for entry in run.entries[-_MOST_ENTRIES:]:
        yield f"  {entry.at:%Y-%m-%d %H:%M:%S}  {entry.kind:<12}  {_details(entry)}".rstrip()


def _details(entry: Entry) -> str:
    states = " -> ".join(state for state in (entry.from_state, entry.to_state) if state)
    message = entry.message and entry.message.replace("\n", "\n      ")
    return "  ".join(part for part in (states, entry.slot, entry.actor and f"by {entry.actor}", message) if part)


def describe_coverage(parts: Sequence[Part]) -> str:
    """What no test reached, and then the totals."""
    lines = []
    for part in parts:
        if not part.reached:
            owner = part.workflow if part.kind == "state" or part.state is None else f"{part.workflow}.{part.state}"
            lines.append(f"  {part.file}:{part.line}  {part.kind:<5}  {owner}: {part.name}")
    reached = {kind: [part.reached for part in parts if part.kind == kind] for kind in ("state", "arm", "clock")}
    totals = ", ".join(f"{sum(marks)} of {len(marks)} {kind}s" for kind, marks in reached.items())
    return printable("\n".join([*(["No test reached:", *lines] if lines else []), f"Reached {totals}"]))


def describe_differences(result: ChaosResult) -> str:
    """The first in full, and a line for each of the others."""
    lines = []
    differences, more = _first(result.differences, _MOST_PLACES)
    for difference in differences:
        if not difference.checkpoint:
            lines.append("It failed when it was run again with no crash, so it depends on chance or on the time:")
        else:
            place = f"checkpoint {difference.checkpoint} of {result.checkpoints} ({difference.during})"
            lines.append(f"After a crash at {place}:")
        if difference is differences[0]:
            lines += [describe(difference.failure), ""]
        else:
            lines[-1] += f" {' '.join(headline(difference.failure).split())}"
    if more:
        lines.append(f"and at {more} more checkpoints")
    if any(difference.needs_statics for difference in result.differences):
        lines.append("The crash reset a static field. Keep that value in a row or a local.")
    return "\n".join(lines).rstrip()


def describe_repeats(repeats: Sequence[Repeat]) -> str:
    lines = ["A crash repeats these calls:" if repeats else "No crash repeated a call."]
    for repeat in repeats:
        lines.append(f"  {repeat.file}:{repeat.line}  {repeat.call}, {_KEYS[repeat.key]}")
        if repeat.noticed:
            lines.append("    A test sees the second call, and passes if the far end answers it as it did the first.")
    return printable("\n".join(lines))


def junit(suite_name: str, results: Sequence[Result]) -> bytes:
    """A failed assertion is a `failure`, and any other exception an `error`."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(suite_name))
    counts = {"failure": 0, "error": 0}
    for result in results:
        file = printable(result.file)
        case = SubElement(suite, "testcase", name=result.name, classname=file.removesuffix(".osy"), file=file)
        case.attrib.update(line=str(result.line), time=f"{result.seconds:.3f}")
        if failure := result.failure:
            tag = "failure" if failure.kind == "AssertionFailed" else "error"
            counts[tag] += 1
            SubElement(case, tag, type=failure.kind, message=headline(failure)).text = describe(failure)
    for element in (root, suite):
        element.attrib.update(tests=str(len(results)), failures=str(counts["failure"]), errors=str(counts["error"]))
        element.set("time", f"{sum(result.seconds for result in results):.3f}")
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document
