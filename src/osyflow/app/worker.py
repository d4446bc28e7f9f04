"""The thread that runs an engine, and the way requests and replies cross to and from it."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import Lock, Thread, get_ident
from typing import TYPE_CHECKING, Any

from greenlet import GreenletExit

from osyflow.engine.engine import Engine
from osyflow.engine.signals import Outage, Shutdown
from osyflow.engine.watchdog import Watchdog

if TYPE_CHECKING:
    import asyncio

Reply = Callable[[Any, BaseException | None], None]

COMPUTING_GRACE_SECONDS = 1.0


class AppClosed(RuntimeError):
    """The app was closed before the request could finish."""


def settle(future: Future[Any] | asyncio.Future[Any], result: Any, error: BaseException | None) -> None:
    if not future.done():
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)


def _settle_all(replies: list[tuple[asyncio.Future[Any], Any, BaseException | None]]) -> None:
    for reply in replies:
        settle(*reply)


class Worker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._admitted = 0
        self._answered = 0
        self._replies: dict[asyncio.AbstractEventLoop, list[tuple[asyncio.Future[Any], Any, BaseException | None]]] = {}
        self._admission = Lock()
        self._accepting = True
        self._running = True
        self._watchdog = Watchdog(engine.sound_alarm)
        self._thread = Thread(target=self._serve, name="osyflow-engine", daemon=True)
        self._thread.start()

    def submit[Result](self, work: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        self._post(work, partial(settle, future))
        return future

    def call[Result](self, work: Callable[[], Result]) -> Result:
        if get_ident() == self._thread.ident:
            raise RuntimeError("a future's callback runs on the engine's thread, so it must not wait for the app")
        return self.submit(work).result()

    def submit_to_loop[Result](
        self, work: Callable[[], Result], loop: asyncio.AbstractEventLoop
    ) -> asyncio.Future[Result]:
        """Replies to one event loop go together, since waking it costs more than a small step."""
        future = loop.create_future()
        self._post(work, lambda result, error: self._replies.setdefault(loop, []).append((future, result, error)))
        return future

    def _post(self, work: Callable[[], Any], reply: Reply) -> None:
        with self._admission:
            if not self._accepting:
                raise AppClosed("the app is closed")
            self._admitted += 1
            self.engine.scheduler.post_fiber(partial(self._perform, work, reply))

    def _perform(self, work: Callable[[], Any], reply: Reply) -> None:
        try:
            result = work()
        except Outage as outage:
            reply(None, outage.cause)
        except (Shutdown, GreenletExit) as stop:
            reply(None, AppClosed("the app was closed while the call was running"))
            if isinstance(stop, GreenletExit):
                raise
        except BaseException as error:
            reply(None, error)
        else:
            reply(result, None)
        finally:
            self._answered += 1

    def _serve(self) -> None:
        engine, scheduler, watchdog = self.engine, self.engine.scheduler, self._watchdog
        try:
            while self._running:
                watchdog.is_busy = True
                if scheduler.has_ready:
                    watchdog.wake()
                scheduler.run_ready()
                self._send_replies()
                engine.database.commit_batch()
                if self._running and not scheduler.has_ready:
                    watchdog.is_busy = False
                    scheduler.idle()
        finally:
            with self._admission:
                self._accepting = False
            watchdog.close()
            engine.close()
            engine.database.store.close()
            self._send_replies()

    def _send_replies(self) -> None:
        while self._replies:
            loop, replies = self._replies.popitem()
            with suppress(RuntimeError):  # the loop is closed, and nobody is waiting
                loop.call_soon_threadsafe(_settle_all, replies)

    def close(self, timeout: float) -> None:
        """Let what is in flight finish, for at most `timeout` seconds, hand back the rest, and close the store."""
        self.engine.scheduler.post_fiber(partial(self._wind_down, timeout))
        if get_ident() != self._thread.ident:
            self._thread.join(timeout + COMPUTING_GRACE_SECONDS)

    def _wind_down(self, timeout: float) -> None:
        engine, scheduler = self.engine, self.engine.scheduler
        engine.closing = True
        engine.stop_dispatcher()
        began = scheduler.monotonic()

        def wait_while(is_busy: Callable[[], object]) -> None:
            while is_busy() and (waited := scheduler.monotonic() - began) < timeout:
                engine.abandoning = waited > COMPUTING_GRACE_SECONDS
                scheduler.sleep(0.002)

        # Requests are still taken meanwhile, since an extern in flight may be calling back into the app.
        wait_while(lambda: engine.errands or engine.dispatcher.claimed)
        with self._admission:
            self._accepting = False
        scheduler.yield_turn()
        wait_while(lambda: self._admitted > self._answered or engine.errands)
        self._running = False
