from contextlib import ExitStack

import pytest

from tests import postgres
from tests.http.servers import Shop


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def shop(request, tmp_path_factory):
    """Shared, so a test makes members and rows of its own."""
    folder = tmp_path_factory.mktemp("shop")
    with ExitStack() as stack:
        url = f"sqlite:///{folder / 'shop.db'}"
        if request.param == "postgresql":
            url = stack.enter_context(postgres.fresh_database(request.getfixturevalue("postgres_server_url")))
        yield stack.enter_context(Shop(url, folder))


@pytest.fixture
def own_shop(tmp_path):
    with Shop(f"sqlite:///{tmp_path / 'shop.db'}", tmp_path) as shop:
        yield shop


@pytest.fixture(scope="package")
def server(shop):
    return shop.serve(wait_seconds=0.5)


@pytest.fixture
def anonymous(server):
    return server.anonymous


@pytest.fixture
def customer(shop, server):
    return server.signed_in(shop.member())


@pytest.fixture
def neighbour(shop, server):
    return server.signed_in(shop.member())


@pytest.fixture
def staff(shop, server):
    return server.signed_in(shop.member(IsStaff=True))


@pytest.fixture
def operator(server):
    return server.signed_in(operator=True)


@pytest.fixture
def order(customer):
    """The path of one of the customer's orders."""
    return f"/api/Order/{customer.post('/api/fn/Place').json()['Id']}"
