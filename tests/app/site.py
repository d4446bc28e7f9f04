"""One program on one database, and the ways in which a user reaches them: Python, `osy`, SQL and the shells."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw

import osyflow
from tests import postgres
from tests.app.outside import FOLDER_VARIABLE, Outside

ROOT = Path(__file__).parents[2]
FULL_SIZE = os.environ.get("OSY_TEST_FULL_SIZE") == "1"
PATIENCE = 600 if FULL_SIZE else 30
"""Seconds after which something that should have happened is taken never to happen."""

_EXTERNS = f"""\
import os

from tests.app.outside import Outside

Call = Outside(os.environ["{FOLDER_VARIABLE}"]).call
"""


def size(usual, full):
    """The largest cases are scaled down, unless OSY_TEST_FULL_SIZE=1."""
    return full if FULL_SIZE else usual


def eventually(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def together(actions):
    """Start them at the same moment, a thread each, and give what each returned or threw."""
    barrier = threading.Barrier(len(actions))

    def perform(action):
        barrier.wait()
        try:
            return action()
        except Exception as error:
            return error

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(perform, actions))


def entries(run, kind):
    return [entry for entry in run.history if entry.Kind == kind]


def write_project(parent, source):
    """The same source always gets the same folder, so it is compiled once."""
    folder = parent / hashlib.sha256(source.encode()).hexdigest()[:12]
    if not folder.exists():
        folder.mkdir()
        (folder / "model.osy").write_text(source)
        (folder / "externs.py").write_text(_EXTERNS)
    return folder


class Process(subprocess.Popen):
    """Python with these arguments. `lines` grows with each whole line that it prints."""

    def __init__(self, arguments, environment):
        command = [sys.executable, *map(str, arguments)]
        super().__init__(
            command, cwd=ROOT, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.stdout:
            for line in self.stdout:
                if line.endswith("\n"):
                    self.lines.append(line[:-1])

    @property
    def output(self):
        return "\n".join(self.lines)

    def finish(self):
        """Its exit status, once all of its output has been read."""
        status = self.wait(PATIENCE)
        self._reader.join()
        return status

    def crash(self):
        self.kill()
        self.finish()

    def wait_for(self, text):
        eventually(lambda: text in self.output or self.poll() is not None)
        if text not in self.output:
            self.finish()
        assert text in self.output


class Site:
    """Leaving it ends each process and closes each app that it started. `settings` apply to all of those."""

    def __init__(self, project, url, folder):
        self.project = project
        self.url = url
        self.file = Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite") else None
        self.outside = Outside(folder)
        self.settings = {"poll_seconds": 0.1}
        self.processes = []
        self._opened = contextlib.ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.crash()
        self._opened.close()

    def open(self, externs=None, **options):
        externs = {"Call": self.outside.call, **(externs or {})}
        app = osyflow.open(self.project, db=self.url, externs=externs, **(self.settings | options))
        self._opened.callback(app.close, 2)
        return app

    def python(self, *arguments):
        environment = os.environ | {f"OSY_{name.upper()}": str(value) for name, value in self.settings.items()}
        environment |= {"OSY_DB": self.url, FOLDER_VARIABLE: str(self.outside.folder)}
        self.processes.append(Process(arguments, environment))
        return self.processes[-1]

    def osy(self, command, *arguments):
        return self.python("-m", "osyflow", command, self.project, *arguments)

    def worker(self):
        worker = self.osy("worker")
        worker.wait_for("the worker is running")
        return worker

    def settle(self):
        """Do all that is due in a new app, and check the invariants."""
        with self.open() as app:
            app.work(until_idle=True)
            assert app.doctor() == []

    def sql(self, text):
        """Run SQL as another tool would."""
        if self.file is None:
            return postgres.execute(self.url, text)
        with contextlib.closing(self.connect()) as connection:
            return connection.execute(text).fetchall()

    def value(self, text):
        [(value,)] = self.sql(text)
        return value

    def connect(self):
        """A connection that opens no transaction by itself."""
        if self.file is None:
            import psycopg

            return psycopg.connect(self.url, autocommit=True)
        connection = apsw.Connection(str(self.file))
        connection.set_busy_timeout(PATIENCE * 1000)
        return connection

    def shell(self, text):
        """Run SQL in the database's own shell."""
        if self.file is None:
            psql = shutil.which("psql") or postgres.find_binaries() / "psql"
            command = [psql, "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=1", self.url, "--command", text]
        else:
            command = ["sqlite3", "-bail", "-cmd", f".timeout {PATIENCE * 1000}", self.file, text]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)

    def dump(self):
        """All that the engine's own tables hold about runs, as text."""
        tables = ("osy_run", "osy_job", "osy_part", "osy_history", "osy_key", "osy_slot")
        return repr([self.sql(f"SELECT * FROM {table}") for table in tables])
