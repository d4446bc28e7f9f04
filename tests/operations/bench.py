"""A project on a database, reached through Python and through the `osy` command, all in this process."""

import contextlib
import json
import logging

import pytest

import osyflow
from osyflow.cli import main
from tests.operations.depot import TOKEN

__all__ = ["bench", "make_bench", "sqlite_bench"]


class Bench:
    def __init__(self, folder, url, capsys, closing):
        self.folder = folder
        self.url = url
        self._capsys = capsys
        self._closing = closing

    def open(self, **options):
        return self._closing.enter_context(osyflow.open(self.folder, db=self.url, **({"dispatcher": False} | options)))

    def settle(self):
        with self.open() as app:
            app.work(until_idle=True)
            assert app.doctor() == []

    def osy(self, *words):
        """The exit status, the output and the error output."""
        self._capsys.readouterr()
        try:
            status = main([*map(str, words), "--db", self.url])
        except SystemExit as stop:
            status = stop.code
        output, errors = self._capsys.readouterr()
        assert "osyflow itself" not in errors
        return status, output, errors

    def json(self, *words):
        status, output, errors = self.osy(*words, "--json")
        assert status == 0, errors
        return json.loads(output)


@pytest.fixture
def make_bench(request, tmp_path, tmp_path_factory, monkeypatch, capsys):
    """Runs the test module's `PROGRAM`, from the project's folder."""
    monkeypatch.setenv("OSY_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "compiled"))
    monkeypatch.setenv("OSY_SECRET_TOKEN", TOKEN)
    monkeypatch.delenv("OSY_DB", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.osy").write_text(request.module.PROGRAM, encoding="utf-8")
    logger = logging.getLogger("osyflow")
    level = logger.level
    with contextlib.ExitStack() as closing:
        yield lambda url: Bench(".", url, capsys, closing)
    logger.setLevel(level)


@pytest.fixture
def bench(make_bench, database_url):
    return make_bench(database_url)


@pytest.fixture
def sqlite_bench(make_bench, tmp_path):
    """For what does not depend on the database."""
    return make_bench(f"sqlite:///{tmp_path / 'app.db'}")
