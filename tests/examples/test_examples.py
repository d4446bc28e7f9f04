import hashlib
import hmac
import json
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

import osyflow
from tests.http.servers import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["approvals", "fastapi", "fulfilment", "webhooks"])
def test_an_example_is_clean_covered_and_survives_crashes(osy, name):
    status, output, _ = osy("check", str(EXAMPLES / name), "--coverage", "--chaos", "--json")
    report = json.loads(output)
    assert (status, report["diagnostics"], report["failed"]) == (0, [], 0)
    assert [part["name"] for part in report["coverage"] if not part["reached"]] == []
    assert report["chaos"]["crashes"] > report["passed"]


def test_the_fulfilment_demo_compensates_after_a_kill(environment):
    command = [sys.executable, EXAMPLES / "fulfilment/demo.py"]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "refunded receipt-1" in output
    assert "5 of 5 kettles" in output


@contextmanager
def stopped_afterwards(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def client_of(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


@pytest.fixture
def subscriber():
    """Its URL, and the requests that it has had. It fails the first."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(503 if len(requests) == 1 else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", requests
        server.shutdown()


def signature(secret, body):
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def test_a_signed_webhook_reaches_a_subscriber_that_fails_at_first(osy, subscriber, tmp_path):
    url, requests = subscriber
    folder, database = str(EXAMPLES / "webhooks"), f"sqlite:///{tmp_path / 'app.db'}"
    secrets = {"OSY_SECRET_INBOUND": "from-provider", "OSY_SECRET_OUTBOUND": "to-subscriber"}
    body = b'{"Id": "evt-1", "Invoice": "A-1"}'
    with osyflow.open(folder, db=database, dispatcher=False) as app:
        app.call("Bill", "A-1", 40)
        app.call("Subscribe", url)
        with stopped_afterwards(osy.start("serve", folder, "--db", database, "--port", "0", **secrets)) as server:
            address = next(found for line in server.stderr if (found := re.search(r"serving at (\S+)", line)))[1]
            with client_of(address) as client:
                statuses = [
                    client.post(
                        "/api/fn/PaymentWebhook", content=body, headers={"X-Signature": signature(secret, body)}
                    ).status_code
                    for secret in ("a guess", "from-provider", "from-provider")
                ]
            assert statuses == [403, 200, 200]
            [message] = app.find("Message")
            assert app.run(message).wait(timeout=60).state == "Delivered"
    [(first, _), (second, sent)] = requests
    assert json.loads(sent) == {"Invoice": "A-1", "Amount": 40}
    assert second["X-Signature"] == signature("to-subscriber", sent)
    assert first["Idempotency-Key"] == second["Idempotency-Key"] is not None


def test_the_fastapi_site_screens_holds_and_publishes(environment, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "main:site", "--app-dir", EXAMPLES / "fastapi"]
        server = subprocess.Popen(
            [*command, "--fd", str(listener.fileno())],
            env=environment | {"OSY_DB": f"sqlite:///{tmp_path / 'app.db'}"},
            pass_fds=[listener.fileno()],
        )
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with stopped_afterwards(server), client_of(address) as client:

        def checked(text, status):
            path = f"/articles/{client.post('/articles', json={'title': 'Tides', 'text': text}).json()['id']}"
            eventually(lambda: client.get(path).json()["status"] == status)
            return path, client.get(path).json()

        _, clean = checked("The moon pulls the sea. " * 10, "Published")
        assert clean["summary"] == "The moon pulls the sea. The moon pulls the sea. The moon..."
        path, held = checked("See https://spam.example", "Held")
        assert held["concern"] == "It links to https://spam.example"
        assert [row["Id"] for row in client.get("/osy/api/Article").json()["items"]] == [clean["id"]]
        assert client.post(f"{path}/review?publish=true").json()["status"] == "Published"
        assert client.post(f"{path}/review?publish=false").status_code == 409
        assert client.get(f"/articles/{uuid4()}").status_code == 404
        server.terminate()
        server.wait(timeout=60)
