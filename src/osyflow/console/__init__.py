"""The operator's pages: every run, why it is where it is, and what can be done about it.

It acts as the system, so it shows nothing without an operator's token. It changes runs only through `operations`, never
searches or counts on the engine's thread, and loads nothing from another host.
"""

import asyncio
from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING, Any

lazy from osyflow.console.site import Site

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

    from osyflow.app import App


class Console:
    """An ASGI app, which loads its libraries and connects to the database when it is first asked for a page.

    `verify` takes a token, and gives something with `is_operator` or raises `refusal`.
    """

    def __init__(self, app: App, verify: Callable[[str], Any], refusal: type[Exception]) -> None:
        self._arguments = app, verify, refusal
        self._lock = Lock()
        self._site: Site | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site = self._site or await asyncio.to_thread(self._open)
        await site(scope, receive, send)

    def _open(self) -> Site:
        with self._lock:
            self._site = self._site or Site(*self._arguments)
            return self._site

    def close(self) -> None:
        with self._lock:
            site, self._site = self._site, None
        if site is not None:
            site.close()
