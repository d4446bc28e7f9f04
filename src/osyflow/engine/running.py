"""Runs a strand's frames, and acts on the signals that they give."""

from typing import TYPE_CHECKING, Any, assert_never

from osyflow.engine import children, moves, sagas, tasks
from osyflow.engine.strands import BODIES, Pending, Strand
from osyflow.library.errors import OsyException, StackOverflowException, keep_trace, translate
from osyflow.model.resumable import (
    MAX_DEPTH,
    Abandon,
    AwaitRun,
    AwaitTask,
    Call,
    Checkpoint,
    Frame,
    Goto,
    Return,
    Spawn,
    Unwind,
)

if TYPE_CHECKING:
    from osyflow.engine.step import Step


def run_to_rest(step: Step) -> None:
    """Run bodies and ready strands, and follow their moves, until nothing can go on."""
    ready = step.strands.ready
    while step.pending or ready or moves.complete_if_due(step):
        if step.pending:
            pending, step.pending = step.pending, None
            _begin(step, pending)
        else:
            _advance(step, step.strands.thaw(ready[-1]))


def _begin(step: Step, pending: Pending) -> None:
    step.strand = None
    result = pending.body.code(step.item, step.principal(step.actor), *pending.arguments)
    if not isinstance(result, Frame):
        moves.follow(step, pending.role, pending.target, result)
        return
    strand = step.strands.add(pending.role)
    strand.frames, strand.actor = [result], step.actor
    strand.arm, strand.target, strand.rescuing = pending.arm, pending.target, pending.rescuing
    step.strands.ready.append(strand)


def _advance(step: Step, strand: Strand) -> None:
    """Run the strand that is last in `ready` until it ends, parks, or lets another run."""
    step.enter_strand(strand)
    frames = strand.frames
    value, error = strand.value, Abandon() if strand.doomed else strand.error
    strand.value, strand.error, strand.doomed = None, None, False
    while frames:
        frame = frames[-1]
        step.strands.touch(strand)
        try:
            signal = frame.function.code(frame, value, error)
        except Abandon as abandon:
            value, error = _leave_frame(strand, None, abandon)
            continue
        except Exception as thrown:
            value, error = _leave_frame(strand, None, translate(thrown))
            continue
        value = error = None
        match signal:
            case Return():
                value, error = _leave_frame(strand, signal.value, None)
            case Goto():
                value, error = _leave_frame(strand, signal, None)
            case Call() | Spawn() if len(frames) + len(step.strands.ready) > MAX_DEPTH:
                error = StackOverflowException(f"'{signal.frame.function.name}' is {MAX_DEPTH:,} calls deep.")
            case Call():
                frames.append(signal.frame)
            case Spawn():
                tasks.spawn(step, strand, signal.frame)
                return
            case Checkpoint():
                value, error = _checkpoint(step, strand, signal.value)
            case AwaitRun():
                error = children.await_run(step, strand, signal)
            case AwaitTask():
                value, error = tasks.await_task(step, strand, signal.task)
            case Unwind():
                sagas.unwind(strand, signal)
            case _:
                assert_never(signal)
        if not strand.is_ready:
            step.strands.ready.pop()
            return
    step.strands.ready.pop()
    _end(step, strand, value, error)


def _leave_frame(strand: Strand, value: Any, error: BaseException | None) -> tuple[Any, BaseException | None]:
    """Pop a frame, and give what its caller goes on with."""
    strand.frames.pop()
    if isinstance(error, OsyException):
        keep_trace(error)
    if len(strand.frames) >= strand.unwinding:
        return value, error
    if isinstance(error, OsyException):
        raise error  # a fault of the clean-up: abandoned callers catch nothing
    strand.unwinding = len(strand.frames)
    return None, Abandon()


def _checkpoint(step: Step, strand: Strand, value: Any) -> tuple[Any, BaseException | None]:
    strand.value = value
    try:
        step.checkpoint()
    except OsyException as refusal:
        return None, refusal
    finally:
        strand.value = None
    return value, None


def _end(step: Step, strand: Strand, value: Any, error: BaseException | None) -> None:
    if strand.role not in BODIES:
        tasks.finish(step, strand, value, error if isinstance(error, OsyException) else None)
        return
    if isinstance(error, OsyException):
        raise error
    step.strands.remove(strand)
    if not strand.cleanup:
        if value is not None and value.state not in step.workflow.states:  # it was saved in flight, and then renamed
            members = step.engine.versions.renames.members[step.workflow.enum.__qualname__]
            value = Goto(members[value.state], value.fresh)
        moves.follow(step, strand.role, strand.target, value)
