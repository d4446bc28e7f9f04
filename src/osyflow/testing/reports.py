"""Test results as text for people, and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from osyflow.testing.results import Entry, Failure, Result, Timeline

_Item = TypeVar("_Item")

_MOST_PLACES = 10
_MOST_TIMELINES = 8
_MOST_ENTRIES = 30
_LONGEST_EXCERPT = 200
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


def _first(items: Sequence[_Item], most: int) -> tuple[Sequence[_Item], int]:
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


def junit(suite_name: str, results: Sequence[Result]) -> bytes:
    """A failed assertion is a `failure`, and any other exception an `error`."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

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
