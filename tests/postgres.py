"""A throwaway PostgreSQL on loopback, from the system's binaries.

`python -m tests.postgres COMMAND...` runs a command with such a server's URL in OSY_TEST_POSTGRES.
"""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

URL_VARIABLE = "OSY_TEST_POSTGRES"


def find_binaries():
    """The folder of the newest PostgreSQL server that is installed, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def execute(url, sql, parameters=None):
    """Run SQL as another tool would, and give the rows if there are any."""
    import psycopg

    with psycopg.connect(url, autocommit=True, connect_timeout=5) as connection:
        cursor = connection.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def fresh_database(server_url):
    """The URL of a new database on the server, which is dropped afterwards."""
    name = f"osy_{uuid.uuid4().hex}"
    execute(server_url, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        execute(server_url, f"DROP DATABASE {name} WITH (FORCE)")


class _Daemon:
    """A server in a folder of its own. Neither kind will run as root, so root runs them as `nobody`."""

    _AT_ONCE = signal.SIGQUIT

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="osy-postgres-"))
        self._options = {"cwd": self.folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._process = None

    def _launch(self, command):
        import psycopg

        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output, **self._options)
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(psycopg.OperationalError):
                execute(self.url, "SELECT 1")
                return
            time.sleep(0.02)
        raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")

    def _end(self, how):
        if self._process is not None:
            self._process.send_signal(how)
            self._process.wait()
            self._process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._end(self._AT_ONCE)
        shutil.rmtree(self.folder)


class Postgres(_Daemon):
    """`with Postgres() as server:` gives `server.url`. It keeps its data and port across `stop` and `start`.

    Unless `durable`, it skips fsync, which only a power cut could tell. Its time zone is far from UTC on purpose.
    """

    def __init__(self, *, durable=False):
        self._binaries = find_binaries()
        if self._binaries is None:
            raise RuntimeError("PostgreSQL's server binaries are not installed")
        super().__init__()
        self._durable = durable

    def start(self):
        data = self.folder / "data"
        if not data.exists():
            options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            subprocess.run(
                [self._binaries / "initdb", data, *options], check=True, capture_output=True, **self._options
            )
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": self._durable,
            "timezone": "Pacific/Chatham",
        }
        self._launch([self._binaries / "postgres", "-D", data, *(f"--{k}={v}" for k, v in settings.items())])

    def stop(self, *, crash=False):
        """With `crash` there is no checkpoint, and the next start recovers from the log."""
        self._end(signal.SIGQUIT if crash else signal.SIGINT)

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()


class PgBouncer(_Daemon):
    """PgBouncer in transaction mode. `url` reaches the database of `database_url` through it."""

    _AT_ONCE = signal.SIGKILL  # started from a shell's background job, it would ignore SIGQUIT

    def __init__(self, database_url):
        super().__init__()
        self._target = urlsplit(database_url)

    def start(self):
        target = self._target
        password = f" password={target.password}" if target.password else ""
        configuration = self.folder / "pgbouncer.ini"
        configuration.write_text(
            f"[databases]\npostgres = host={target.hostname} port={target.port or 5432} dbname={target.path[1:]}"
            f" user={target.username}{password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            # Wiping the session after each transaction shows up any reliance on it.
            "pool_mode = transaction\nserver_round_robin = 1\nserver_reset_query_always = 1\n"
        )
        configuration.chmod(0o644)
        self._launch([find_pgbouncer(), configuration])


def main(command):
    if not command:
        sys.exit("usage: python -m tests.postgres COMMAND...")
    if find_binaries() is None:
        sys.exit("PostgreSQL's server binaries are not installed")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with Postgres() as server:
        return subprocess.run(command, env={**os.environ, URL_VARIABLE: server.url}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
