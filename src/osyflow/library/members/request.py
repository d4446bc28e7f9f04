"""The HTTP request that called a function, for webhooks that check a signature."""

from typing import Any

from osyflow.library.context import current
from osyflow.library.declare import LibraryType
from osyflow.library.errors import InvalidOperationException

REQUEST = LibraryType("Request", "static", "The HTTP request that called this function. Anywhere else it throws.")


def _request() -> Any:
    request = getattr(current.get(), "request", None)
    if request is None:
        raise InvalidOperationException("Request can only be used in a function that was called over HTTP.")
    return request


REQUEST.add("static string RawBody { get; }", lambda: _request().body.decode(errors="replace"), effects=("impure",))
REQUEST.add("static byte[] RawBytes { get; }", lambda: bytearray(_request().body), effects=("impure",))
REQUEST.add("static string Header(string name)", lambda name: _request().header(name.lower()), effects=("impure",))

TYPES = (REQUEST,)
