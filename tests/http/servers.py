"""Real `osy serve` processes, and callers of them."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import httpx

import osyflow
from osyflow.http.tokens import Tokens

SHOP = Path(__file__).with_name("shop")
HOOK_SECRET = "whisper-9f2c"


def eventually(probe, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def problem(response, status):
    """The detail of a problem document that has this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def osy(*words):
    return subprocess.run([sys.executable, "-m", "osyflow", *map(str, words)], capture_output=True, text=True)


class Shop:
    """One database, an app that looks into it as the system, and the servers that run on it."""

    def __init__(self, url, folder):
        self.url = url
        self.folder = folder
        self.app = osyflow.open(SHOP, db=url, dispatcher=False)
        self.tokens = Tokens(self.app.engine.link_secret)
        self._servers = []
        (folder / "calls").touch()

    def serve(self, **settings):
        self._servers.append(Server(self, settings))
        return self._servers[-1]

    def member(self, **fields):
        return str(self.app.create("Member", Name=uuid4().hex, **fields).Id)

    def calls(self, label):
        return (self.folder / "calls").read_text(encoding="utf-8").splitlines().count(label)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.kill()
        self.app.close()


class Server:
    def __init__(self, shop, settings):
        self._shop = shop
        self._clients = []
        self._log = shop.folder / f"{uuid4().hex}.log"
        environment = {"SHOP_CALLS": str(shop.folder / "calls"), "OSY_SECRET_HOOK": HOOK_SECRET}
        environment |= {f"OSY_{name.upper()}": str(value) for name, value in settings.items()}
        command = [sys.executable, "-m", "osyflow", "serve", SHOP, "--db", shop.url, "--port", "0"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        self.url, self.port = eventually(self._address).groups()
        self.anonymous = self.client()

    def _address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"(http://127.0.0.1:(\d+)) ", self.log)

    @property
    def log(self):
        return self._log.read_text()

    def client(self, token=None):
        headers = {} if token is None else {"Authorization": f"Bearer {token}"}
        # No TLS is spoken, and loading the certificates would take longer than most tests.
        self._clients.append(
            httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)
        )
        return self._clients[-1]

    def signed_in(self, member=None, *, operator=False):
        client = self.client(self._shop.tokens.issue(user=member, operator=operator, seconds=3600))
        client.id = member
        return client

    def kill(self):
        self.process.kill()
        self.process.wait()
        for client in self._clients:
            client.close()
