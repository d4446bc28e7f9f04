"""Runs tests one after another, each on an emptied store."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from osyflow import store as stores
from osyflow.engine.settings import Settings
from osyflow.library.errors import AssertionFailed, name_of, stack_frames, translate
from osyflow.project import Files, ProjectError
from osyflow.store.errors import StoreUnavailable
from osyflow.testing.harness import Harness, Probe
from osyflow.testing.results import Entry, Failure, Place, Result, Timeline

if TYPE_CHECKING:
    from osyflow.model.program import Test
    from osyflow.project import Compiled

_LOG_LINES = 50


def run_tests(
    compiled: Compiled, *, database: str | None = None, containing: str = "", probe: Probe | None = None
) -> Iterator[Result]:
    """Run the tests whose names contain the text, ignoring case, on a throwaway database of the URL's kind."""
    tests = [test for test in compiled.program.tests if containing.casefold() in test.name.casefold()]
    if not tests:
        return
    with open_runner(compiled, database, probe) as run:
        for test in tests:
            started = time.perf_counter()
            failure = run(test)
            yield Result(test.name, test.file, test.line, time.perf_counter() - started, failure)


@contextmanager
def open_runner(
    compiled: Compiled, database: str | None, probe: Probe | None
) -> Iterator[Callable[[Test], Failure | None]]:
    """Gives a function that runs one test from an empty database, and says how it failed."""
    try:
        Settings.load()
    except ValueError as error:
        raise ProjectError(str(error)) from None
    sources = Files(compiled.folder, compiled.sources).shown()
    with closing(stores.open_throwaway(database)) as store, closing(Harness(compiled.program, store, probe)) as harness:
        yield partial(_run, harness, sources)


def _run(harness: Harness, sources: dict[str, str], test: Test) -> Failure | None:
    with _captured_log() as log:
        try:
            harness.run(test)
        except StoreUnavailable:
            raise
        except (Exception, AssertionFailed) as error:
            return _describe(error, test, sources, harness, list(log))
    return None


def _describe(
    error: Exception | AssertionFailed, test: Test, sources: dict[str, str], harness: Harness, log: list[str]
) -> Failure:
    # What fails in the commit at a test's end has no line of its own.
    frames = stack_frames(error) or [(test.file, test.line, test.name)]
    lines = {file: sources.get(file, "").split("\n") for file, _, _ in frames}
    stack = [Place(file, line, name, "".join(lines[file][line - 1 : line]).strip()) for file, line, name in frames]
    timelines = [
        Timeline(workflow, entity, id, status, state, [Entry(*entry) for entry in entries])
        for workflow, entity, id, status, state, entries in harness.timelines()
    ]
    if isinstance(error, AssertionFailed):
        return Failure("AssertionFailed", error.message, error.expected, error.actual, stack, timelines, log)
    thrown = translate(error)
    return Failure(name_of(type(thrown)), str(thrown), None, None, stack, timelines, log)


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_LOG_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(f"{record.levelname.lower()}: {record.getMessage()}")


@contextmanager
def _captured_log() -> Iterator[deque[str]]:
    """The last lines that the program and the engine log meanwhile."""
    logger, recorder = logging.getLogger("osyflow"), _Recorder()
    level = logger.level
    logger.addHandler(recorder)
    logger.setLevel(logging.INFO)
    try:
        yield recorder.lines
    finally:
        logger.removeHandler(recorder)
        logger.setLevel(level)
