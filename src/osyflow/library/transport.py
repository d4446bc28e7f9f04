"""Makes HTTP requests. It runs on a worker thread, with no context."""

import socket
import threading
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any
from urllib.parse import urljoin

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, LocationParseError
from urllib3.util import Url, parse_url
from urllib3.util.connection import create_connection

from osyflow.library import egress as rules
from osyflow.library.errors import ExternalServiceException

TIMEOUT = 30.0
MAX_BODY = 50 * 1024 * 1024
MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_BODY_HEADERS = ("content-type", "content-length", "content-encoding")
_PORTABLE_HEADERS = ("accept", "accept-language", "content-type", "user-agent")

Reply = tuple[int, dict[str, str], bytes]


class _Watch(threading.local):
    """Cuts a call off at its deadline. A socket's own time-out would start again with each byte that trickles in."""

    timer: threading.Timer | None = None
    deadline = 0.0

    def start(self, connection: socket.socket) -> None:
        self.stop()
        self.timer = threading.Timer(self.deadline - monotonic(), _cut, [connection])
        self.timer.daemon = True
        self.timer.start()

    def stop(self) -> None:
        if self.timer is not None:
            self.timer.cancel()


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


_WATCH = _Watch()


class _Guarded(HTTPConnection):
    public_only = False

    def _new_conn(self) -> socket.socket:
        """Resolve once and connect to what was judged, so that a name cannot change its address in between."""
        found = socket.getaddrinfo(self.host.strip("[]"), self.port, type=socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in found]
        if self.public_only and not all(map(rules.is_public, addresses)):
            raise ExternalServiceException(
                f"'{self.host}' is a private or loopback address, and needs an egress entry."
            )
        for address in addresses[:-1]:
            with suppress(OSError):
                return self._open(address)
        return self._open(addresses[-1])

    def _open(self, address: str) -> socket.socket:
        left = max(_WATCH.deadline - monotonic(), 0.001)
        return create_connection((address, self.port), left, socket_options=self.socket_options)

    def request(self, *arguments: Any, **options: Any) -> None:
        if self.sock is None:
            self.connect()
        assert self.sock is not None
        _WATCH.start(self.sock)
        super().request(*arguments, **options)


@cache
def _pools(public_only: bool) -> urllib3.PoolManager:
    manager = urllib3.PoolManager(num_pools=50, maxsize=32)
    manager.pool_classes_by_scheme = {
        scheme: type(pool.__name__, (pool,), {"ConnectionCls": type("Connection", bases, {"public_only": public_only})})
        for scheme, pool, bases in (
            ("http", urllib3.HTTPConnectionPool, (_Guarded,)),
            ("https", urllib3.HTTPSConnectionPool, (_Guarded, HTTPSConnection)),
        )
    }
    return manager


def _origin(url: Url) -> tuple[str, str, int]:
    return url.scheme or "", url.host or "", url.port or (443 if url.scheme == "https" else 80)


def permitted(text: str, egress: tuple[str, ...] | None) -> Url:
    """Parse a URL, and refuse it unless it is HTTP and its host is allowed."""
    try:
        url = parse_url(text)
    except LocationParseError:
        url = Url()
    scheme, host, port = _origin(url)
    if scheme not in ("http", "https") or not host:
        raise ExternalServiceException("An HTTP call needs a URL that starts with http:// or https:// and a host.")
    if egress is not None and not rules.is_listed(host, port, egress):
        raise ExternalServiceException(f"The app's egress list does not allow calls to '{host}'.")
    return url


def send(
    method: str,
    url: Url,
    headers: dict[str, str],
    body: bytes | None,
    egress: tuple[str, ...] | None,
    timeout: float = TIMEOUT,
    max_body: int = MAX_BODY,
) -> Reply:
    """Follow redirects, each of which must be `permitted` too. `timeout` covers them all."""
    _WATCH.deadline = monotonic() + timeout
    for _ in range(MAX_REDIRECTS + 1):
        try:
            reply = _exchange(method, url, headers, body, not rules.may_be_private(*_origin(url)[1:], egress), max_body)
        except (HTTPError, OSError, UnicodeError) as error:
            # The URL stays out of the message: its query may hold a token.
            cause = f"timed out after {timeout:g} seconds" if monotonic() >= _WATCH.deadline else f"failed: {error}"
            raise ExternalServiceException(f"The call to '{url.host}' {cause}.") from None
        status, received, _content = reply
        if status not in _REDIRECTS or "location" not in received:
            return reply
        target = permitted(_resolve(url, received["location"]), egress)
        if (url.scheme, target.scheme) == ("https", "http"):
            return reply
        if status == 303 or (status < 303 and method == "POST"):
            method, body = "GET", None
            headers = {name: value for name, value in headers.items() if name.lower() not in _BODY_HEADERS}
        if _origin(target) != _origin(url):
            headers = {name: value for name, value in headers.items() if name.lower() in _PORTABLE_HEADERS}
        url = target
    raise ExternalServiceException(f"The call to '{url.host}' was redirected more than {MAX_REDIRECTS} times.")


def _resolve(url: Url, location: str) -> str:
    try:
        return urljoin(url.url, location)
    except ValueError:
        raise ExternalServiceException(f"'{url.host}' redirected to something that is not a URL.") from None


def _exchange(
    method: str, url: Url, headers: dict[str, str], body: bytes | None, public_only: bool, max_body: int
) -> Reply:
    left = max(_WATCH.deadline - monotonic(), 0.001)
    try:
        response = _pools(public_only).urlopen(
            method,
            url.url,
            redirect=False,
            body=body,
            headers=headers,
            retries=False,
            timeout=left,
            preload_content=False,
        )
        content = bytearray()
        while int(getattr(response, "length_remaining", 0) or 0) <= max_body and len(content) <= max_body:
            chunk = response.read(1 << 16)
            if monotonic() >= _WATCH.deadline:
                response.close()
                raise TimeoutError
            if not chunk:
                received = {name.lower(): value for name, value in response.headers.itermerged()}
                return response.status, received, bytes(content)
            content += chunk
        response.close()
        raise ExternalServiceException(
            f"The response from '{url.host}' is larger than {max_body:,} bytes (the setting max_response_bytes)."
        )
    finally:
        _WATCH.stop()
