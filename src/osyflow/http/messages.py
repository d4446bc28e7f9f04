"""Requests and responses."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct

from osyflow.library import json
from osyflow.library.errors import JsonException, ValidationException

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]
Asgi = Callable[[Scope, Receive, Send], Awaitable[None]]

JSON = "application/json"
MOST_PAIRS = 200


class Response(Struct, array_like=True, gc=False):
    status: int
    body: str = ""
    content_type: str = JSON
    headers: tuple[tuple[str, str], ...] = ()

    async def send(self, send: Send) -> None:
        body = self.body.encode()
        headers = [(name.encode(), value.encode()) for name, value in self.headers]
        if self.status != 204:
            headers += ((b"content-type", self.content_type.encode()), (b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


class Request:
    """`parts` are the segments of the path, below `root`, where the API is mounted."""

    __slots__ = ("body", "method", "parts", "root", "scope")

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.method: str = scope["method"]
        self.root: str = scope.get("root_path", "")
        self.parts: list[str] = scope["path"].removeprefix(self.root).split("/")[1:]
        if self.parts[:1] == ["api"] and not self.parts[-1]:
            self.parts.pop()
        self.body = b""

    def header(self, name: str) -> str | None:
        """`name` must be in lower case. The values of a repeated header are joined by commas."""
        wanted = name.encode()
        values = [value for key, value in self.scope["headers"] if key == wanted]
        return b", ".join(values).decode("latin-1") if values else None

    def query(self) -> list[tuple[str, str]]:
        return read_pairs(self.scope["query_string"], "query")

    def text(self) -> str:
        try:
            return self.body.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValidationException(f"The body is not UTF-8, at byte {error.start}.") from None

    def members(self) -> dict[str, Any]:
        """The body's JSON object. An empty body counts as an empty one."""
        try:
            members = json.parse(self.text()) if self.body else {}
        except JsonException as error:
            raise ValidationException(str(error)) from None
        if not isinstance(members, dict):
            raise ValidationException("The body must be a JSON object.")
        return members


def read_pairs(encoded: bytes, what: str) -> list[tuple[str, str]]:
    """The names and values of a query or a form."""
    try:
        return parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MOST_PAIRS)
    except ValueError:
        raise ValidationException(f"The {what} must be UTF-8, with at most {MOST_PAIRS} values.") from None
