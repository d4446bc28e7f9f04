"""Running an ASGI app on uvicorn."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from osyflow.http.messages import Asgi

LONGEST_HEAD = 64 * 1024
DRAIN_SECONDS = 30
_BACKLOG = 4096
_KEEP_ALIVE_SECONDS = 75  # longer than the usual proxy's, which would otherwise race with our closing
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Protocol(HttpToolsProtocol):
    """The parser would buffer a header that never ends."""

    _head_bytes = 0

    def data_received(self, data: bytes | memoryview) -> None:
        if self.cycle is None or not self.cycle.more_body:
            self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > LONGEST_HEAD and not self.transport.is_closing():
            self.send_400_response(f"A request's address and headers may have at most {LONGEST_HEAD:,} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self.cycle is not None:
            self.cycle.more_body = False  # uvicorn leaves it set for a request that was answered early


class _Server(uvicorn.Server):
    on_ready: Callable[[], None]

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again once it has stopped, which would kill the steps still in flight."""
        for number in _STOP_SIGNALS:
            signal.signal(number, self._ask_to_stop)
        self.on_ready()
        yield

    def _ask_to_stop(self, number: int, frame: FrameType | None) -> None:
        for each in _STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        self.should_exit = True


def listen(host: str, port: int) -> socket.socket:
    """Raises OSError if the address cannot be had."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
    listener = socket.create_server(address[:2], family=family, backlog=_BACKLOG)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: Asgi, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in progress. A second signal kills the process."""
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,  # a callback link's address is a secret
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config)
    server.on_ready = on_ready
    server.run([listener])
