"""Every request here goes to a server that the test has started on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from osyflow.library import declare, egress, transport
from osyflow.library.context import current
from osyflow.library.errors import ArgumentException, ExternalServiceException

LOCAL = ("127.0.0.1",)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(
            SimpleNamespace(method=self.command, headers=self.headers, body=body, peer=self.client_address)
        )
        _, status, rest = self.path.split("/", 2)
        self.send_response(int(status))
        if rest in ("endless", "trickle"):
            self.end_headers()
            with suppress(OSError):
                while not self.server.over.wait(0.02 * (rest == "trickle")):
                    self.wfile.write(b"x" * (1 if rest == "trickle" else 65536))
            self.close_connection = True
            return
        self.send_header("Location", unquote(rest) or self.path)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = respond

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.over, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.over.set()
        server.shutdown()
        server.server_close()


def call(verb, allowed, *arguments):
    context = SimpleNamespace(egress=allowed, stubs={}, max_response_bytes=transport.MAX_BODY)
    context.call_outside = lambda name, given, perform: perform()
    token = current.set(context)
    try:
        return declare.find_type("Http").members[verb][0].function(*arguments)
    finally:
        current.reset(token)


def test_a_post_carries_its_body_and_headers_and_any_status_is_a_value(serve):
    server = serve()
    response = call("Post", LOCAL, server.url + "/418/", "søl", "text/plain", {"X-Pot": "tea"})
    assert (response.m_StatusCode, response.m_IsSuccess, response.m_Body) == (418, False, "søl")
    assert response.m_Bytes == "søl".encode()
    assert (server.seen[0].headers["Content-Type"], server.seen[0].headers["X-Pot"]) == ("text/plain", "tea")


def test_calls_share_a_connection(serve):
    server = serve()
    for _ in range(2):
        call("Post", LOCAL, server.url + "/200/", "x", "text/plain", None)
    assert server.seen[0].peer == server.seen[1].peer


@pytest.mark.parametrize("allowed", [None, ("*",), ("other.test",), (), ("127.0.0.1:1",)])
def test_loopback_needs_its_own_entry(serve, allowed):
    server = serve()
    call("Get", LOCAL, server.url + "/200/", None)
    with pytest.raises(ExternalServiceException, match="egress"):
        call("Get", allowed, server.url + "/200/", None)
    assert len(server.seen) == 1


def test_a_name_is_judged_by_its_address(serve):
    server = serve()
    with pytest.raises(ExternalServiceException, match="private or loopback"):
        call("Get", None, f"http://localhost:{server.server_port}/200/", None)
    assert server.seen == []


def test_a_redirect_must_be_allowed_too(serve):
    first, second = serve(), serve()
    with pytest.raises(ExternalServiceException, match="egress"):
        call("Get", (f"127.0.0.1:{first.server_port}",), f"{first.url}/302/{second.url}/200/", None)
    assert (len(first.seen), second.seen) == (1, [])


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", b""), (307, "POST", b"x")])
def test_a_redirect_to_another_origin_drops_the_callers_headers(serve, status, method, body):
    first, second = serve(), serve()
    call("Post", LOCAL, f"{first.url}/{status}/{second.url}/200/", "x", "text/plain", {"X-Key": "k"})
    [seen] = second.seen
    assert (seen.method, seen.body, seen.headers["X-Key"]) == (method, body, None)


def test_redirects_end(serve):
    with pytest.raises(ExternalServiceException, match="more than 10 times"):
        call("Get", LOCAL, serve().url + "/302/", None)


@pytest.mark.parametrize("headers", [{"A": "b\r\nC: d"}, {"A\n": "b"}, {"A": None}, {"Content-Length": "1"}])
def test_a_header_stays_one_header(serve, headers):
    server = serve()
    with pytest.raises(ArgumentException, match="header"):
        call("Get", LOCAL, server.url + "/200/", headers)
    assert server.seen == []


@pytest.mark.parametrize(
    ("path", "limit", "message"),
    [("endless", {"max_body": 100_000}, "larger than"), ("trickle", {"timeout": 0.2}, "timed out")],
)
def test_a_response_that_never_ends_is_cut_off(serve, path, limit, message):
    url = transport.permitted(f"{serve().url}/200/{path}", LOCAL)
    with pytest.raises(ExternalServiceException, match=message):
        transport.send("GET", url, {}, None, LOCAL, **limit)


@pytest.mark.parametrize("url", ["", "shop.test/a", "ftp://shop.test/", "http://", "http://shop.test:x/"])
def test_only_http_urls_are_permitted(url):
    with pytest.raises(ExternalServiceException, match="needs a URL"):
        transport.permitted(url, None)


def test_wildcards_cover_subdomains_only():
    hosts = ["a.shop.test", "A.B.Shop.test.", "shop.test", "myshop.test", "a.shop.test.other.test"]
    assert [egress.is_listed(host, 443, ("*.shop.test",)) for host in hosts] == [True, True, False, False, False]


def test_addresses_are_classified():
    private = (
        "127.8.0.1 10.1.2.3 172.20.0.1 192.168.0.9 169.254.3.4 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fe80::1%lo fd00::1"
    )
    wrapped = "::ffff:10.0.0.1 64:ff9b::7f00:1 2002:a00:1:: ::10.0.0.1 fec0::1"
    assert [address for address in f"{private} {wrapped}".split() if egress.is_public(address)] == []
    assert all(map(egress.is_public, ["93.184.216.34", "2606:4700::1", "::ffff:93.184.216.34"]))
