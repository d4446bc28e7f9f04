"""Outside calls. They run on other threads, while the fiber that made one waits."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.library.errors import AssertionFailed, ExternalServiceException

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity
    from osyflow.engine.engine import Engine

Extern = Callable[["Activity", Sequence[Any]], Any]
"""Takes the Osy# arguments, makes its call through `Activity.call_outside`, and gives the Osy# result."""


class Outside:
    def __init__(self, engine: Engine, externs: Mapping[str, Extern]) -> None:
        self._engine = engine
        self._externs = externs

    def call(self, name: str, arguments: Sequence[Any], perform: Callable[[], Any]) -> Any:
        engine = self._engine
        if engine.stubs is not None:
            if name not in engine.stubs:
                raise AssertionFailed(f"The test reached {name}, which has no stub. Add {name}.Stub(...) before that.")
            return engine.stubs[name](*arguments)
        return engine.scheduler.on_thread(engine.world.start_call, perform)

    def call_extern(self, activity: Activity, name: str, arguments: Sequence[Any]) -> Any:
        if self._engine.stubs is not None:
            return activity.call_outside(name, arguments, lambda: None)
        if name not in self._externs:
            raise ExternalServiceException(f"No Python function was given for the extern '{name}'.")
        return self._externs[name](activity, arguments)
