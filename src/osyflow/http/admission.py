"""Bounds on what the requests in progress may hold."""

import asyncio

from osyflow.http.messages import Receive, Request
from osyflow.http.problems import Problem, unavailable
from osyflow.http.settings import HttpSettings


class Disconnected(Exception):
    """The client went away before its body had arrived."""


class Admission:
    """Each `enter` that returns must be followed by a `leave`."""

    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self._room = max(settings.max_buffered_bytes, settings.max_body_bytes)
        self.requests = 0

    def enter(self) -> None:
        if self.requests >= self._settings.max_requests:
            raise _overloaded("max_requests")
        self.requests += 1

    def leave(self, request: Request) -> None:
        self.requests -= 1
        self._room += len(request.body)

    async def read_body(self, request: Request, receive: Receive) -> None:
        """Room is taken as bytes arrive, so that announcing a large body takes none from others."""
        limit = self._settings.max_body_bytes
        announced = request.header("content-length") or ""
        if announced.isdecimal() and int(announced[:20]) > limit:
            raise _too_large(limit)
        chunks, size, more = [], 0, True
        try:
            async with asyncio.timeout(self._settings.body_seconds):
                while more:
                    message = await receive()
                    if message["type"] != "http.request":
                        raise Disconnected
                    chunk, more = message.get("body", b""), message.get("more_body", False)
                    chunks.append(chunk)
                    size += len(chunk)
                    self._room -= len(chunk)
                    if size > limit:
                        raise _too_large(limit)
                    if self._room < 0:
                        raise _overloaded("max_buffered_bytes")
            request.body = b"".join(chunks)
        except TimeoutError:
            detail = (
                f"The body did not arrive within {self._settings.body_seconds:g} seconds (the setting body_seconds)."
            )
            raise Problem(408, "BodyTooSlow", detail, (("connection", "close"),)) from None
        finally:
            self._room += size - len(request.body)


def _too_large(limit: int) -> Problem:
    return Problem(413, "BodyTooLarge", f"A body may have at most {limit:,} bytes (the setting max_body_bytes).")


def _overloaded(setting: str) -> Problem:
    return unavailable("Overloaded", f"The server is full (the setting {setting}). Nothing was done: try again.")
