import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from fastapi import FastAPI
from fastapi.testclient import TestClient

from tests.http.servers import SHOP, eventually, osy, problem


def begin(server, head):
    """A connection on which a request has been begun."""
    connection = socket.create_connection(("127.0.0.1", int(server.port)), timeout=30)
    connection.sendall(b"POST /api/Note HTTP/1.1\r\nHost: shop\r\n" + head)
    return connection


def test_a_slow_first_step_lets_its_commit_return_and_finishes_once_despite_sigterm(own_shop):
    server = own_shop.serve()
    claim = server.anonymous.post("/api/fn/File", json={"label": "slow", "milliseconds": 8000}).json()
    assert claim["Verdict"] == own_shop.app.get("Claim", claim["Id"]).Verdict == "Pending"
    with ThreadPoolExecutor() as pool:
        last = pool.submit(server.anonymous.post, "/api/fn/File", json={"label": "last", "milliseconds": 500})
        eventually(lambda: own_shop.calls("last"))
        server.process.terminate()
        assert last.result().json()["Verdict"] == "Judged"
    assert server.process.wait(60) == 0
    assert (own_shop.app.get("Claim", claim["Id"]).Judgements, own_shop.calls("slow")) == (1, 1)
    assert own_shop.app.doctor() == []
    assert "Traceback" not in server.log


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with begin(server, b"Content-Length: 10485761\r\n\r\n") as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_head_that_never_ends_is_refused(server):
    with begin(server, b"X-Long: " + b"x" * 65536) as connection:
        assert b"at most 65,536 bytes" in connection.recv(4096)


def test_overload_is_refused_and_passes(own_shop):
    server = own_shop.serve(max_requests=3, max_body_bytes=1000, max_buffered_bytes=1000)
    client, body = server.anonymous, b"{}".ljust(600)
    assert "max_body_bytes" in problem(client.post("/api/Note", content=iter([body, body])), 413)
    with ExitStack() as stalled:

        def refusal_after_stalling(sent, request):
            """A stalled request may itself be refused, if it arrives while the probe is in progress."""
            stalled.enter_context(begin(server, b"Content-Length: 1000\r\n\r\n" + sent))
            response = request()
            return response if response.is_error else None

        refused = eventually(lambda: refusal_after_stalling(body, lambda: client.post("/api/Note", content=body)))
        assert "max_buffered_bytes" in problem(refused, 503)
        refused = eventually(lambda: refusal_after_stalling(b"", lambda: client.get("/api/Article")))
        assert "max_requests" in problem(refused, 503)
        assert refused.headers["retry-after"] == "1"
        assert client.get("/healthz").status_code == 200
    eventually(lambda: client.post("/api/Note", content=b"{}".ljust(1000)).status_code == 201)


def test_a_stalled_body_gives_up_its_place(own_shop):
    with begin(own_shop.serve(body_seconds=0.05), b"Content-Length: 1\r\n\r\n") as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 408")


def test_a_port_in_use_is_explained(shop, server):
    printed = osy("serve", SHOP, "--db", shop.url, "--port", server.port)
    assert printed.returncode == 1
    assert f"cannot listen on 127.0.0.1, port {server.port}" in printed.stderr


def test_it_mounts_in_fastapi(shop):
    host = FastAPI()
    with closing(shop.app.asgi()) as api:
        host.mount("/backend", api)
        with TestClient(host) as client:
            assert client.post("/backend/api/Note").headers["location"].startswith("/backend/api/Note/")
            assert client.get("/backend/openapi.json").json()["servers"] == [{"url": "/backend"}]
            problem(client.get("/backend/metrics"), 401)
