"""Each test module has an Osy# `PROGRAM`, which these fixtures run."""

import signal
from datetime import UTC, datetime, timedelta

import pytest

from osyflow.engine.world import World, to_microseconds
from tests.app.site import PATIENCE, Site, write_project

__all__ = ["app", "clock", "make_site", "site", "sqlite_site"]


@pytest.fixture
def make_site(request, tmp_path, tmp_path_factory, monkeypatch, caplog):
    """Gives the site for a URL. A test that hangs fails, and so does one that meets an error of the engine's own."""
    shared = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("OSY_CACHE_DIR", str(shared / "compiled"))
    monkeypatch.delenv("OSY_DB", raising=False)
    sites = []

    def make(url):
        sites.append(Site(write_project(shared, request.module.PROGRAM), url, tmp_path))
        return sites[-1]

    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(2 * PATIENCE)
    yield make
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)
    said = [caplog.handler.format(record) for record in caplog.get_records("call")]
    said += [process.output for each in sites for process in each.processes]
    assert not [text for text in said if "Traceback" in text]


@pytest.fixture
def site(make_site, database_url):
    with make_site(database_url) as made:
        yield made


@pytest.fixture
def sqlite_site(make_site, tmp_path):
    """For what is decided before any database is reached, and for what only SQLite does."""
    with make_site(f"sqlite:///{tmp_path / 'app.db'}") as made:
        yield made


@pytest.fixture
def app(site):
    return site.open()


class Clock:
    def __init__(self):
        self.now = datetime(2040, 1, 1, tzinfo=UTC)

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock(monkeypatch):
    """Stops the time that programs see, in every app of this process."""
    stopped = Clock()
    monkeypatch.setattr(World, "now", lambda _: to_microseconds(stopped.now))
    return stopped
