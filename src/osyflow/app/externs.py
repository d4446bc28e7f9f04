"""Python functions as Osy# externs."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from threading import Lock, Thread
from typing import Any
lazy import asyncio

from osyflow.app.arguments import to_osy
from osyflow.app.snapshots import to_python
from osyflow.engine.activity import Activity
from osyflow.engine.outside import Extern
from osyflow.library.errors import ExternalServiceException, ValidationException


class Externs:
    """All `async def` externs share one event loop, so that they can share connections too."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = functions
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = Lock()

    def for_engine(self) -> dict[str, Extern]:
        return {name: partial(self._call, name) for name in self._functions}

    def _call(self, name: str, activity: Activity, arguments: Sequence[Any]) -> Any:
        declared = activity.program.externs[name]
        values = [to_python(value, each.type) for value, each in zip(arguments, declared.parameters, strict=True)]
        result = activity.call_outside(declared.name, values, partial(self._perform, declared.name, values))
        if declared.returns.kind == "void":
            return None
        try:
            return to_osy(activity.unit, result, declared.returns, "result")
        except ValidationException as error:
            raise ExternalServiceException(f"The extern '{declared.name}' gave a wrong result: {error}") from None

    def _perform(self, name: str, values: Sequence[Any]) -> Any:
        try:
            result = self._functions[name](*values)
            return self._wait_for(result) if inspect.isawaitable(result) else result
        except BaseException as error:  # SystemExit too: on this thread it would end nothing but the call
            raise ExternalServiceException(f"{name} failed: {type(error).__name__}: {error}") from error

    def _wait_for(self, awaitable: Awaitable[Any]) -> Any:
        async def outcome() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except BaseException as error:  # a SystemExit that left the task would stop the loop
                return None, error

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                Thread(target=self._serve, args=(self._loop,), name="osyflow-externs", daemon=True).start()
        result, error = asyncio.run_coroutine_threadsafe(outcome(), self._loop).result()
        if error is not None:
            raise error
        return result

    @staticmethod
    def _serve(loop: asyncio.AbstractEventLoop) -> None:
        loop.run_forever()
        loop.close()

    def close(self) -> None:
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self._loop.stop)
