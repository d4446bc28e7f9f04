"""The `osy` command and its server, as a user runs them."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from bench.harness import ROOT, WrongResult, wait_until

_OSY = (sys.executable, "-m", "osyflow")
# A process's peak memory starts from its parent's size, so a small process has to stand between us and the command.
_PEAK_OF = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""
_exact_json = partial(json.loads, parse_float=Decimal)


def environment(**extra: str) -> dict[str, str]:
    """Ours, but with Python's bytecode cache on, and none of Osyflow's settings changed."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OSY_") or name == "OSY_CACHE_DIR"}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | extra


def run(*command: object, **variables: str) -> str:
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment(**variables), cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        raise WrongResult(f"{' '.join(words)} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def osy(*arguments: object, **variables: str) -> str:
    return run(*_OSY, *arguments, **variables)


def osy_call(program: Path, url: str, function: str, *options: object, **arguments: object) -> Any:
    return _exact_json(osy("call", program, function, "--db", url, "--args", json.dumps(arguments), *options))


def osy_with_peak(*arguments: object) -> tuple[str, float]:
    """The output, and the most megabytes that were resident."""
    output, _, peak = run(sys.executable, "-S", "-c", _PEAK_OF, *_OSY, *arguments).rstrip().rpartition("\n")
    return output, int(peak) / 1e6


class Server(NamedTuple):
    address: str
    pid: int


@contextmanager
def serve(program: Path, url: str) -> Iterator[Server]:
    """`osy serve` on a free loopback port. It is killed afterwards, as by a crash."""
    with tempfile.NamedTemporaryFile() as log:
        command = [*_OSY, "serve", str(program), "--db", url, "--port", "0"]
        process = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)

        def addresses() -> list[str]:
            said = Path(log.name).read_text()
            if process.poll() is not None:
                raise WrongResult(f"the server stopped:\n{said}")
            return re.findall(r"serving at (\S+) ", said)

        try:
            wait_until("the server listens", addresses, pause=0.002)
            yield Server(addresses()[0], process.pid)
        finally:
            process.kill()
            process.wait()


class Client:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def request(self, method: str, path: str, **options: Any) -> Any:
        async with self._session.request(method, path, **options) as reply:
            if reply.status >= 300:
                raise WrongResult(f"{method} {path} answered {reply.status}: {await reply.text()}")
            return await reply.json(loads=_exact_json)

    async def acall(self, function: str, /, **arguments: object) -> Any:
        return await self.request("POST", f"/api/fn/{function}", json=arguments)


@asynccontextmanager
async def client_of(server: Server, token: str | None = None) -> AsyncIterator[Client]:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.ClientSession(server.address, headers=headers) as session:
        yield Client(session)
