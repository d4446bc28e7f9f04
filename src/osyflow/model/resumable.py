"""How compiled code that can checkpoint talks to the engine.

Such code never blocks. It runs to its next checkpoint, writes its position and live locals into its `Frame`, and
returns a signal. The engine keeps the stack of frames, saves it, and later calls the code again with the result.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

MAX_DEPTH = 1000


class Abandon(BaseException):
    """Thrown into a parked body whose visit has ended. No `catch` sees it, and `finally` blocks run."""


class Label(Struct, frozen=True):
    """A place at which a frame can stand."""

    file: str
    line: int
    guarded: bool
    """Inside a `try` or `catch` that has a `finally`, or a saga's scope: abandoning it has code to run."""
    cleaning: bool
    """Inside a `finally`, or unwinding a saga: it goes on when abandoned."""
    locals: dict[str, str] = {}
    """The static type of each saved local."""
    nesting: tuple[str, ...] = ()
    """The enclosing loops and `try` parts, outermost first."""


class Resumable(Struct, frozen=True, eq=False):
    """One function or body in resumable form.

    `code(frame, value, error)` starts at the top when `frame.label` is None, with the arguments in `frame.locals`.
    Otherwise it continues at that label: the pending signal's result is `value`, or `error` is thrown there. An
    exception that it does not catch simply propagates.

    Names and labels are stored with parked runs, so they come from the source's own names and labels.
    """

    name: str
    code: Callable[[Frame, Any, BaseException | None], Signal]
    labels: dict[str, Label]


class Frame(Struct, eq=False):
    """One activation of a resumable function."""

    function: Resumable
    locals: dict[str, Any]
    label: str | None = None
    abandoned: bool = False
    """Set by the engine on a frame that was abandoned at a `cleaning` label. When the outermost `finally` around that
    label ends, however it ends, the code clears this and goes on as if `Abandon` had been thrown there."""


class Task(Struct, frozen=True, eq=False):
    """What Osy# code holds for a task. A step has one object for each number, so tasks compare by identity."""

    number: int


class Saga(Struct, eq=False):
    """What `Workflow.BeginSaga()` gives. Only the engine changes it."""

    undos: list[Any]
    completed: bool = False


class Return(Struct):
    """The function or body is over."""

    value: Any = None


class Goto(Struct, frozen=True):
    """The body is over, `finally` blocks included, and the run moves."""

    state: str
    fresh: bool = False


class Call(Struct):
    """Run a function that can checkpoint, and resume with its result."""

    frame: Frame


class Spawn(Struct):
    """Run an `async` function until its first park, and resume with its `Task`. `await F()` is just a `Call`."""

    frame: Frame


class Checkpoint(Struct):
    """`Workflow.Once` with its result, or `UnitOfWork.Commit()`. Resumes with `value`, or with the commit's refusal."""

    value: Any = None


class AwaitRun(Struct):
    """`await Workflow.Run(label, row)`, or a saga's step. Resumes with None, or with the child's error."""

    label: str
    workflow: str
    row: Any
    saga: Saga | None = None
    undo: Callable[[], Any] | None = None
    """A closure that makes the row whose run undoes this step."""
    undo_workflow: str | None = None


class AwaitTask(Struct):
    """Resumes with the task's result or error."""

    task: Task


class Unwind(Struct):
    """The `finally` of a saga's scope, at a `cleaning` label. Resumes with None, or with `CompensationFailed`."""

    saga: Saga
    error: BaseException | None
    """What is being thrown through the scope, if anything."""


Signal = Return | Goto | Call | Spawn | Checkpoint | AwaitRun | AwaitTask | Unwind
