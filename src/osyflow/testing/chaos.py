"""Runs a test again for each of its checkpoints, with a crash just before that checkpoint would have landed.

All that came before is made durable first. The engine is then replaced, so the stretch in progress, every live frame
and every static field are lost, and the new engine has only the database to go on.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from osyflow.engine.bodies import BodyContext
from osyflow.engine.changes import Change
from osyflow.engine.engine import Engine
from osyflow.engine.scheduler import Latch
from osyflow.engine.signals import Rerun
from osyflow.library.context import current
from osyflow.linker import forget_statics
from osyflow.model.program import Program, Test
from osyflow.project import Compiled
from osyflow.testing.calls import Calls, Repeat
from osyflow.testing.harness import Probe
from osyflow.testing.results import Failure, Result
from osyflow.testing.runner import open_runner


class Difference(Struct, frozen=True):
    """How a test failed after a crash. Checkpoints count from 1, and `during` says what was running."""

    checkpoint: int
    during: str
    failure: Failure
    needs_statics: bool = False
    """It passes if static fields survive the crash."""


class ChaosResult(Struct, frozen=True):
    """`crashes` is less than `checkpoints` if the test had more of them than the limit."""

    name: str
    file: str
    line: int
    seconds: float
    checkpoints: int
    crashes: int
    repeats: list[Repeat]
    differences: list[Difference]

    def as_result(self) -> Result:
        """As a test of its own, which fails as the first difference did."""
        failure = self.differences[0].failure if self.differences else None
        return Result(f"{self.name} with crashes", self.file, self.line, self.seconds, failure)


def run_chaos(
    compiled: Compiled, results: Collection[Result], *, most_crashes: int, database: str | None = None
) -> Iterator[ChaosResult]:
    """Crash the tests that passed. One with more checkpoints than `most_crashes` is crashed at evenly spaced ones."""
    passed = {(result.file, result.line, result.name) for result in results if result.passed}
    saboteur = _Saboteur(compiled.program)
    with open_runner(compiled._replace(program=saboteur.program), database, saboteur) as run:
        for test in compiled.program.tests:
            if (test.file, test.line, test.name) in passed:
                yield _crash_in_turn(test, partial(run, test), saboteur, most_crashes)


def _crash_in_turn(test: Test, run: Callable[[], Failure | None], saboteur: _Saboteur, most: int) -> ChaosResult:
    started = time.perf_counter()
    saboteur.aim(None)
    differences = [Difference(0, "a run with no crash", failure)] if (failure := run()) else []
    checkpoints, crashes = saboteur.checkpoints, 0
    tries = 0 if differences else min(checkpoints, most)
    repeats: list[Repeat] = []
    for checkpoint in (1 + turn * (checkpoints - 1) // max(1, tries - 1) for turn in range(tries)):
        saboteur.aim(checkpoint)
        failure, repeated, during = run(), saboteur.calls.repeats, saboteur.during
        crashes += during is not None
        if failure is not None and repeated:
            # If it passes once the stubs are spared the repeats, they are all that it saw of the crash.
            saboteur.aim(checkpoint, absorbs_repeats=True)
            if run() is None:
                failure, repeated = None, [replace(repeat, noticed=True) for repeat in repeated]
        if failure is not None:
            saboteur.aim(checkpoint, absorbs_repeats=True, spares_statics=True)
            needs_statics = during is not None and run() is None
            differences.append(Difference(checkpoint, during or "a run that did not reach it", failure, needs_statics))
        repeats += repeated
    seconds = time.perf_counter() - started
    return ChaosResult(test.name, test.file, test.line, seconds, checkpoints, crashes, distinct(repeats), differences)


def distinct(repeats: Collection[Repeat]) -> list[Repeat]:
    """One for each call and fate of its key, in source order."""
    ordered = sorted(repeats, key=lambda each: (each.file, each.line, each.call, each.key, each.noticed))
    return list({replace(each, noticed=False): each for each in ordered}.values())


class _Saboteur(Probe):
    """Counts a test's checkpoints, and asks for a crash at one of them."""

    def __init__(self, program: Program) -> None:
        self.program = replace(
            program,
            handlers=tuple(replace(each, code=self._watched(each.name, each.code)) for each in program.handlers),
            schedules=tuple(replace(each, code=self._watched(each.name, each.code)) for each in program.schedules),
        )
        self.aim(None)

    def aim(self, checkpoint: int | None, absorbs_repeats: bool = False, spares_statics: bool = False) -> None:
        """Prepare for the next run of a test."""
        self._target = checkpoint
        self._spares_statics = spares_statics
        self.checkpoints = 0
        self.during: str | None = None
        self.calls = Calls(self.program, absorbs_repeats)

    def new_stubs(self) -> Calls:
        return self.calls

    def equip(self, engine: Engine) -> None:
        if self.wants_crash:
            self.wants_crash = False
            self.calls.note_crash()
            if not self._spares_statics:
                forget_statics(self.program)
        observer = engine.observer

        def observe(changes: Sequence[Change]) -> None:
            self.calls.note_landed(changes)
            if observer is not None:
                observer(changes)

        engine.new_step, engine.observer = partial(_DoomedStep, self), observe

    def _watched(self, name: str, code: Callable[..., Any]) -> Callable[..., Any]:
        """A handler's or a schedule's checkpoint is the commit that follows its end."""

        def watched(*arguments: Any) -> None:
            code(*arguments)
            self.reach_checkpoint(current.get(), name.partition("(")[0])

        return watched

    def reach_checkpoint(self, context: Any, during: str) -> None:
        """Never returns from the one that it was aimed at."""
        self.checkpoints += 1
        if self.checkpoints == self._target:
            try:
                context.land()
            except Rerun:  # an earlier checkpoint was refused, so this one will come round again
                self._target = self.checkpoints + 1
                raise
            self.wants_crash, self.during = True, during
            context.engine.scheduler.wait(Latch())


class _DoomedStep(BodyContext):
    def __init__(self, saboteur: _Saboteur, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._saboteur = saboteur

    def checkpoint(self) -> None:
        self._reach_checkpoint()
        super().checkpoint()

    def rest_as_it_is(self) -> None:
        self._reach_checkpoint()
        super().rest_as_it_is()

    def _reach_checkpoint(self) -> None:
        before, after = self.base and self.base.state, self.run.state
        where = f"on its way to {after}" if after != before else f"in {after or 'Start'}"
        self._saboteur.reach_checkpoint(self, f"{self.workflow.name} {where}")

    def idempotency_key(self) -> str:
        key = super().idempotency_key()
        self._saboteur.calls.issued_keys.add(key)
        return key
