"""Sagas: finished steps are undone, newest first, unless the saga completes."""

import logging
from typing import TYPE_CHECKING, Any, cast

from osyflow.engine.strands import Strand
from osyflow.library.context import current
from osyflow.library.errors import CompensationFailed, OsyException, translate
from osyflow.model.resumable import AwaitRun, Frame, Label, Resumable, Return, Saga, Signal, Unwind

if TYPE_CHECKING:
    from osyflow.engine.step import Step


def step_of(signal: AwaitRun) -> tuple[Any, ...] | None:
    """What a strand keeps while it awaits a step that can be undone."""
    return None if signal.undo is None else (signal.saga, signal.label, signal.undo_workflow, signal.undo)


def finish_step(step: Step, saga_step: tuple[Any, ...] | None) -> None:
    if saga_step is not None and not saga_step[0].completed:
        saga = saga_step[0]
        if not saga.undos:
            step.run.undos_owed += 1
        saga.undos.append(saga_step[1:])


def complete(step: Step, saga: Saga) -> None:
    if saga.undos:
        step.run.undos_owed -= 1
    saga.undos, saga.completed = [], True


def unwind(strand: Strand, signal: Unwind) -> None:
    if signal.saga.undos:
        cause = signal.error if isinstance(signal.error, OsyException) else None
        values: dict[str, Any] = {"saga": signal.saga, "cause": cause, "failures": []}
        strand.frames.append(Frame(UNDO, values))


def _undo(frame: Frame, _: Any, error: BaseException | None) -> Signal:
    saga, failures = frame.locals["saga"], frame.locals["failures"]
    if error is not None:
        failures.append(error)
    while saga.undos:
        label, workflow, make_row = saga.undos.pop()
        try:
            row = make_row()
        except Exception as thrown:
            failures.append(translate(thrown))
        else:
            frame.label = "undo"
            return AwaitRun(f"undo {label}", workflow, row)
    step = cast("Step", current.get())
    step.run.undos_owed -= 1
    if failures:
        message = "A saga's step could not be undone: " + "; ".join(map(str, failures))
        if not (step.strand and step.strand.unwinding):
            raise CompensationFailed(message, frame.locals["cause"] or failures[0])
        # An abandoned body catches nothing, and its outer `finally` blocks must still run.
        step.note("Faulted", message=message)
        step.log(logging.ERROR, message)
    return Return()


UNDO = Resumable("<saga>", _undo, {"undo": Label("", 0, guarded=True, cleaning=True)})
