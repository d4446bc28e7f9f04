"""What running Osy# code can ask of its surroundings. The engine implements it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from datetime import datetime, timedelta
from random import Random
from typing import Any, Protocol


class Context(Protocol):
    """One function call, workflow step or test. Workflows, events, slots and functions go by their names."""

    unit: Any
    """The `UnitOfWork`."""
    depth: int
    """Free for generated code to count recursion in. It starts at zero."""

    @property
    def random(self) -> Random:
        """Cryptographically strong, unless a simulation has seeded it."""

    @property
    def egress(self) -> tuple[str, ...] | None: ...

    @property
    def max_response_bytes(self) -> int: ...

    @property
    def stubs(self) -> dict[str, Callable[..., Any]]:
        """Stand-ins by name: `Http.Post`, `Secret.Key` (it takes no argument), or a function's or an extern's name."""

    def now(self) -> datetime: ...

    def durable_now(self) -> datetime: ...

    def new_id(self) -> str:
        """A Guid for a row. Later ones sort after earlier ones."""

    def secret(self, name: str) -> str: ...

    def log(self, level: int, message: str, error: BaseException | None = None) -> None:
        """Log at a `logging` level, with secrets hidden."""

    def tick(self) -> None:
        """Let other work run, and throw if the CPU budget is spent."""

    def call_outside(self, name: str, arguments: Sequence[Any], perform: Callable[[], Any]) -> Any:
        """Make an outside call such as `Http.Post`.

        `perform` runs on another thread, where there is no context, once all before it is durable. A test instead
        calls `stubs[name](*arguments)`. When a stretch is run again, a call with an equal name and equal arguments
        gets the earlier result.
        """

    def call_extern(self, name: str, arguments: Sequence[Any]) -> Any: ...

    def commit(self) -> None:
        """`UnitOfWork.Commit()` outside a workflow. Resumable code signals `Checkpoint` instead."""

    def discard(self) -> None: ...

    # Workflows, from any code.

    def run_workflow(self, workflow: str, row: Any) -> None:
        """Bare `Workflow.Run`."""

    def raise_event(self, workflow: str, row: Any, event: str, arguments: Sequence[Any], key: str | None) -> None: ...

    def correlate(self, workflow: str, event: str, arguments: Sequence[Any], key: str | None) -> str:
        """Gives the name of a `CorrelationOutcome`."""

    def redeem(self, token: str, json: str) -> None: ...

    def stop(self, workflow: str | None, row: Any) -> None:
        """None stops every run of the row."""

    def status(self, workflow: str, row: Any) -> str | None:
        """Gives the name of a `RunStatus`."""

    def history(self, workflow: str, row: Any) -> Sequence[tuple[Any, ...]]:
        """Entries of (kind's name, at, from, to, slot, actor's id, message), oldest first."""

    def publish(self, event: Any) -> None:
        """`Raise(new Shipped { ... })`."""

    # Inside a workflow's body only. Elsewhere they throw `InvalidOperationException`.

    def idempotency_key(self) -> str: ...

    def retarget(self) -> None: ...

    def answered_by(self, slot: str) -> str | None:
        """The id of the principal who answered the slot."""

    def callback_url(self, slot: str) -> str: ...

    def begin_saga(self) -> Any: ...

    def complete_saga(self, saga: Any) -> None: ...

    def delay(self, span: timedelta) -> Any: ...

    def when_all(self, tasks: Sequence[Any]) -> Any:
        """A task whose result is the list of the tasks' results."""

    def when_any(self, tasks: Sequence[Any]) -> Any: ...

    def completed_task(self, value: Any) -> Any: ...

    def task_state(self, task: Any) -> tuple[bool, bool]:
        """Whether the task has finished, and whether it failed."""

    def task_result(self, task: Any) -> Any:
        """A finished task's result. Throws its failure, or `InvalidOperationException` if it has not finished."""

    # In tests only. Elsewhere they throw `InvalidOperationException`.

    def settle(self, row: Any) -> None: ...

    def settle_all(self) -> None: ...

    def restart(self) -> None: ...

    def set_clock(self, instant: datetime) -> None: ...

    def set_stub(self, name: str, stub: Callable[..., Any]) -> None: ...

    def runas(self, caller: Any) -> AbstractContextManager[None]:
        """Act as a principal row, or as "System" or "Anonymous". Commits on entry and on exit."""

    def as_system(self) -> AbstractContextManager[None]:
        """Bypass security without committing, as a `principal` look-up does. Legal anywhere."""


current: ContextVar[Context] = ContextVar("osyflow.context")
