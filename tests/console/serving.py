"""A real server for an app, on a port of its own."""

import html
import re
import socket
import threading
import time
from contextlib import closing, contextmanager

import uvicorn

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def serve(app):
    """Gives the console's address, and the server's `Tokens`."""
    with closing(app.asgi()) as api, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(api, lifespan="off", ws="none", log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/console", api.tokens
        finally:
            server.should_exit = True
            thread.join()


def eventually(look, seconds=20):
    """What `look` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not come true"
        time.sleep(0.02)
    return found


def words(response):
    """A page's text, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
