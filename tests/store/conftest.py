import contextlib

import pytest

import osyflow.store
from tests import postgres
from tests.store.shop import TABLES


@pytest.fixture
def opened():
    """Opens and prepares stores, and closes them after the test."""
    with contextlib.ExitStack() as stack:

        def open_store(url, tables=TABLES, triggers=(), **options):
            store = stack.enter_context(contextlib.closing(osyflow.store.open(url, **options)))
            store.prepare(tables, triggers)
            return store

        yield open_store


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "pgbouncer"])
def throwaway(request):
    with contextlib.ExitStack() as stack:
        url = None if request.param == "sqlite" else request.getfixturevalue("postgres_server_url")
        if request.param == "pgbouncer":
            if postgres.find_pgbouncer() is None:
                pytest.skip("PgBouncer is not installed")
            url = stack.enter_context(postgres.PgBouncer(url)).url
        store = stack.enter_context(contextlib.closing(osyflow.store.open_throwaway(url)))
        store.prepare(TABLES)
        yield store


@pytest.fixture
def store(throwaway):
    """An empty store that has the shop's tables."""
    throwaway.hook = None
    throwaway.reset()
    return throwaway
