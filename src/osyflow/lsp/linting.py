"""Compiles a whole project in another process, so that the next keystroke never waits for it."""

import asyncio
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from osyflow.diagnostics import Diagnostic
from osyflow.project import stages

_NICENESS = 3


class Linter:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()

    async def lint(self, sources: dict[str, str]) -> list[Diagnostic]:
        """What `osy lint` reports. If this is cancelled before its turn has come, nothing is compiled."""
        await self._turn.acquire()
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
        work = asyncio.ensure_future(self._compile(self._pool, sources))
        work.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(work)

    async def _compile(self, pool: ProcessPoolExecutor, sources: dict[str, str]) -> list[Diagnostic]:
        try:
            return await asyncio.wrap_future(pool.submit(_lint, sources))
        except BrokenProcessPool:
            self._pool = None
            raise


def _lint(sources: dict[str, str]) -> list[Diagnostic]:
    return stages.on_deep_stack(lambda: stages.diagnose(sources))


def _prepare() -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An editor may kill the server, and a pool's worker would then wait for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
