"""`Http` and `HttpResponse`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from osyflow.library import utf16
from osyflow.library.context import current
from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, ExternalServiceException
from osyflow.library.guards import required
from osyflow.library.values import Object, Property, Shape, Type
lazy from osyflow.library import transport

Headers = dict[str, str]
_FRAMING = ("content-length", "transfer-encoding")


class HttpResponse(Object):
    """It holds its body as text or as bytes, whichever was given, and converts to the other when asked."""

    __slots__ = ("content", "m_Headers", "m_StatusCode")

    def __init__(self, status: int = 0, headers: Headers | None = None, content: bytes | None = None) -> None:
        self.m_StatusCode = status
        self.m_Headers = headers or {}
        self.content: str | bytearray | None = None if content is None else bytearray(content)

    @property
    def m_Body(self) -> str | None:
        if not isinstance(self.content, bytearray):
            return self.content
        named = re.search(r"""(?i)charset=["']?([\w-]+)""", self.m_Headers.get("content-type", ""))
        return self.content.decode(_CHARSETS.get(named[1].lower() if named else "", "utf-8-sig"), "replace")

    @m_Body.setter
    def m_Body(self, text: str | None) -> None:
        self.content = text

    @property
    def m_Bytes(self) -> bytearray | None:
        return bytearray(utf16.to_utf8(self.content)) if isinstance(self.content, str) else self.content

    @m_Bytes.setter
    def m_Bytes(self, data: bytearray | None) -> None:
        self.content = data

    @property
    def m_IsSuccess(self) -> bool:
        return 200 <= self.m_StatusCode <= 299

    @staticmethod
    def shape() -> Shape:
        members = Property("StatusCode", "m_StatusCode", Type("int")), Property("Body", "m_Body", Type("string"))
        return Shape(members, HttpResponse)


_CHARSETS = {"iso-8859-1": "latin-1", "windows-1252": "cp1252", "utf-16": "utf-16"}

RESPONSE = LibraryType("HttpResponse", "class", "The names in `Headers` are in lower case.", python=HttpResponse)
RESPONSE.add("new()", HttpResponse)
for declaration in ("int StatusCode", "string Body", "byte[] Bytes", "Dictionary<string, string> Headers"):
    RESPONSE.attribute(declaration, settable=True)
RESPONSE.attribute("bool IsSuccess")


@RESPONSE.member("HttpResponse EnsureSuccess()")
def ensure_success(response: HttpResponse) -> HttpResponse:
    if not response.m_IsSuccess:
        raise ExternalServiceException(f"The service answered with status {response.m_StatusCode}.")
    return response


def _checked(headers: Headers) -> Headers:
    for name, value in headers.items():
        if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", name):
            raise ArgumentException(f"{name!r} is not a valid name for a header.")
        if value is None or not re.fullmatch(r"[\t -~]*", value):
            raise ArgumentException(f"The value of the header '{name}' must be printable ASCII, on one line.")
        if name.lower() in _FRAMING:
            raise ArgumentException(f"The header '{name}' follows from the body, and cannot be set.")
    return headers


def parameter_count(stub: Callable[..., Any]) -> int:
    if isinstance(stub, partial):
        return parameter_count(stub.func) - len(stub.args)
    return stub.__code__.co_argcount


def _call(
    verb: str, url: str, headers: Headers | None, body: str | bytearray | None = None, content_type: str | None = None
) -> Any:
    context, name = current.get(), f"Http.{verb}"
    egress, limit = context.egress, context.max_response_bytes
    target = transport.permitted(required(url, "url"), egress)
    given = dict(headers or {})
    named = content_type is None or "content-type" in map(str.lower, given)
    sent = _checked(given | ({} if named else {"Content-Type": content_type or ""}))
    content = utf16.to_utf8(body) if isinstance(body, str) else None if body is None else bytes(body)
    arguments: list[Any] = [url, given]
    if verb in _WITH_BODY:
        arguments = [url, body.decode(errors="replace") if isinstance(body, bytearray) else body, given, content_type]
    stub = context.stubs.get(name)
    if stub is not None:
        del arguments[parameter_count(stub) :]
    elif isinstance(body, bytearray):
        arguments[1] = content
    return context.call_outside(
        name,
        arguments,
        lambda: HttpResponse(*transport.send(verb.upper(), target, sent, content, egress, max_body=limit)),
    )


HTTP = LibraryType(
    "Http",
    "static",
    "A call times out after 30 seconds, follows up to 10 redirects and reads at most 50 MB. With `egress`, only the "
    "listed hosts can be called. A private or loopback address always needs an entry, and a bare `*` does not count.",
)
_WITH_BODY = ("Post", "Put", "Patch")
_HEADERS = "Dictionary<string, string> headers = null"
for verb in ("Get", "Delete"):
    HTTP.add(f"static HttpResponse {verb}(string url, {_HEADERS})", partial(_call, verb), effects=("outside", "impure"))
for verb in _WITH_BODY:
    for kind in ("string", "byte[]"):
        HTTP.add(
            f"static HttpResponse {verb}(string url, {kind} body, string contentType, {_HEADERS})",
            lambda url, body, content_type, headers, verb=verb: _call(verb, url, headers, body, content_type),
            effects=("outside", "impure"),
        )

TYPES = (HTTP, RESPONSE)
