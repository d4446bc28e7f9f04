from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest

from tests.http.servers import Shop, eventually, problem


@pytest.fixture
def key():
    return {"Idempotency-Key": uuid4().hex}


@pytest.fixture(scope="module")
def second_server(shop):
    server = shop.serve(wait_seconds=0.5)
    yield server
    server.process.terminate()
    server.process.wait()


def test_a_repeat_gets_the_first_response(shop, customer, key):
    first = customer.post("/api/Order", json={"Customer": customer.id}, headers=key)
    customer.patch(first.headers["location"], json={"Quantity": 5})
    again = customer.post("/api/Order", json={"Customer": customer.id}, headers=key)
    assert (again.status_code, again.text, again.headers["location"]) == (201, first.text, first.headers["location"])
    assert again.headers["idempotent-replayed"] == "true"
    assert "different body" in problem(customer.post("/api/Order", json={}, headers=key), 409)
    assert len(shop.app.find("Order", Customer=customer.id)) == 1


def test_a_key_belongs_to_one_caller_and_one_route(customer, neighbour, key):
    calls = [(customer, "/api/fn/Place"), (neighbour, "/api/fn/Place"), (customer, "/api/Vehicle")]
    assert len({client.post(path, headers=key).json()["Id"] for client, path in calls}) == 3


def test_a_failure_uses_up_its_key_only_if_it_committed(shop, order, customer, key):
    for path, bad, good in [
        ("/api/fn/Place", {"quantity": 0}, {"quantity": 1}),
        (f"{order}/events/Add", {"count": 101}, {"count": 1}),
    ]:
        problem(customer.post(path, json=bad, headers=key), 400)
        assert customer.post(path, json=good, headers=key).status_code == 200
    for _ in range(2):
        assert problem(customer.post("/api/fn/Fail", json={"how": "late"}, headers=key), 409) == "Too late."
    assert len(shop.app.find("Note", Text="late")) == 1


def test_racing_repeats_on_two_servers_act_once(shop, server, second_server, order, customer):
    clients = [each.signed_in(customer.id) for each in (server, second_server)] * 4

    def race(path, body):
        key = {"Idempotency-Key": uuid4().hex}
        responses = list(pool.map(lambda client: client.post(path, json=body, headers=key), clients))
        assert {(each.status_code, each.text) for each in responses} == {(200, responses[0].text)}

    with ThreadPoolExecutor(len(clients)) as pool:
        for _ in range(5):
            race("/api/fn/Place", {})
            race(f"{order}/events/Add", {"count": 1})
    assert len(shop.app.find("Order", Customer=customer.id)) == 6
    assert customer.get(order).json()["Quantity"] == 6


def test_a_link_can_be_retried(order, customer, anonymous, key):
    link = customer.post(f"{order}/events/Submit").json()["Link"]
    assert [anonymous.post(link, json={"remark": "x"}, headers=key).status_code for _ in range(2)] == [200, 200]


def test_a_repeat_after_a_crash_does_nothing_twice(database_url, tmp_path, key):
    calls = {name: {"label": name, "milliseconds": 60_000} for name in ("File", "NoteTwice")}
    with Shop(database_url, tmp_path) as shop, ThreadPoolExecutor() as pool:
        doomed = shop.serve(wait_seconds=60)
        lost = [pool.submit(doomed.client().post, f"/api/fn/{name}", json=calls[name], headers=key) for name in calls]
        eventually(lambda: all(map(shop.calls, calls)))
        doomed.process.kill()
        assert all(isinstance(each.exception(), httpx.TransportError) for each in lost)
        client = shop.serve(wait_seconds=0.01).anonymous
        [claim] = shop.app.find("Claim")
        assert client.post("/api/fn/File", json=calls["File"], headers=key).json()["Id"] == str(claim.Id)
        assert "cut short" in problem(client.post("/api/fn/NoteTwice", json=calls["NoteTwice"], headers=key), 409)
        assert (len(shop.app.find("Claim")), len(shop.app.find("Note"))) == (1, 1)


def test_keys_expire_and_are_swept(own_shop, key):
    client = own_shop.serve(idempotency_seconds=0.000001).anonymous
    assert len({client.post("/api/Note", headers=key).json()["Id"] for _ in range(2)}) == 2
    for number in range(99):
        client.post("/api/Note", headers={"Idempotency-Key": str(number)})
    count = own_shop.app.submit_work(lambda context: context.store.read("SELECT count(*) FROM osy_request"))
    assert count.result() == [(1,)]


def test_a_key_has_a_limit(anonymous):
    assert "255" in problem(anonymous.post("/api/Note", headers={"Idempotency-Key": "k" * 256}), 400)
