"""Databases for every test folder.

PostgreSQL is the server at OSY_TEST_POSTGRES, or else one that is started when first needed. Without either, its cases
are skipped, or fail if OSY_REQUIRE_POSTGRES=1.
"""

import importlib.util
import os

import pytest

from tests import postgres


def _need_postgres(*, binaries):
    missing = None
    if importlib.util.find_spec("psycopg") is None:
        missing = "the PostgreSQL driver is not installed: pip install 'osyflow[postgres]'"
    elif binaries and postgres.find_binaries() is None:
        missing = "PostgreSQL's server binaries are not installed"
    if missing and os.environ.get("OSY_REQUIRE_POSTGRES") == "1":
        pytest.fail(missing, pytrace=False)
    if missing:
        pytest.skip(missing)


@pytest.fixture(scope="session")
def postgres_server_url():
    """The shared server, which no test may stop."""
    given = os.environ.get(postgres.URL_VARIABLE)
    _need_postgres(binaries=not given)
    if given:
        yield given
    else:
        with postgres.Postgres() as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_server_url):
    """A fresh database on the shared server."""
    with postgres.fresh_database(postgres_server_url) as url:
        yield url


@pytest.fixture
def own_postgres():
    """A server that the test may stop and restart."""
    _need_postgres(binaries=True)
    with postgres.Postgres() as server:
        yield server


@pytest.fixture
def pgbouncer_url(postgres_url):
    """A fresh database, behind PgBouncer in transaction mode."""
    if postgres.find_pgbouncer() is None:
        pytest.skip("PgBouncer is not installed")
    with postgres.PgBouncer(postgres_url) as pooler:
        yield pooler.url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A fresh database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'app.db'}"
    return request.getfixturevalue("postgres_url")
