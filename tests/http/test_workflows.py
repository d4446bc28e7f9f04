import hmac
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

import osyflow
from tests.http.servers import HOOK_SECRET, eventually, problem


def test_an_event_is_closed_unless_it_says_who_may_raise_it(order, customer, neighbour, staff, anonymous):
    for caller in (customer, staff):
        assert "not open to HTTP" in problem(caller.post(f"{order}/events/Send"), 403)
        # Its slot has Candidates, but in this state an arm hears it.
        assert "not open to HTTP" in problem(caller.post(f"{order}/events/Approve", json={"remark": "x"}), 403)
    problem(staff.post(f"{order}/events/Submit"), 403)
    for outsider in (neighbour, anonymous):
        problem(outsider.post(f"{order}/events/Submit"), 404)
    assert customer.post(f"{order}/events/Ordering.Submit").json()["Stage"] == "Checking"
    assert "'Checking'" in problem(customer.post(f"{order}/events/Submit"), 409)


def test_an_events_arguments_and_throws_reach_the_caller(order, customer):
    assert "'count'" in problem(customer.post(f"{order}/events/Add"), 400)
    assert problem(customer.post(f"{order}/events/Add", json={"count": 101}), 400) == "Too many."
    assert "Did you mean 'Add'" in problem(customer.post(f"{order}/events/add"), 404)
    assert customer.post(f"{order}/events/Add", json={"count": 2}).json()["Quantity"] == 3


def test_an_event_for_a_busy_run_is_stored(shop, order, customer):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(customer.post, f"{order}/events/Ponder", json={"milliseconds": 1500})
        eventually(lambda: shop.calls(order.rpartition("/")[2]))
        assert customer.post(f"{order}/events/Add", json={"count": 1}).status_code == 202
        assert slow.result().json()["Remark"] == "assessed"
    eventually(lambda: customer.get(order).json()["Quantity"] == 2)


def inbox(client):
    entries, parameters = [], {"limit": 1}
    while True:
        page = client.get("/api/inbox", params=parameters).json()
        entries += page["items"]
        if page["next"] is None:
            return entries
        parameters["cursor"] = page["next"]


def test_a_slot_is_in_the_inbox_of_its_candidates(customer, staff, anonymous):
    ids = [customer.post("/api/fn/Place").json()["Id"] for _ in range(3)]
    for each in ids:
        customer.post(f"/api/Order/{each}/events/Submit")
    assert inbox(customer) == inbox(anonymous) == []
    entries = [entry for entry in inbox(staff) if entry["Item"]["Customer"] == customer.id]
    assert [(each["Item"]["Id"], each["Slot"], each["Event"]) for each in entries] == [
        (each, "Review", "Approve") for each in ids
    ]
    path = f"/api/{entries[0]['Entity']}/{ids[0]}/events/Approve"
    problem(customer.post(path, json={"remark": "mine"}), 403)
    assert staff.post(path, json={"remark": "fine"}).json()["Stage"] == "Approved"
    assert ids[0] not in [entry["Item"]["Id"] for entry in inbox(staff)]


@pytest.mark.parametrize(
    "answer", [{"json": {"remark": "<ok>", "urgent": True}}, {"data": {"remark": "<ok>", "urgent": "true"}}]
)
def test_a_link_shows_a_form_and_works_once(server, order, customer, anonymous, answer):
    link = customer.post(f"{order}/events/Submit").json()["Link"]
    assert link.startswith(f"{server.url}/callback/")
    form = anonymous.get(link)
    assert 'name="remark"' in form.text
    assert form.headers["referrer-policy"] == "no-referrer"
    problem(anonymous.post(link, json={"urgent": "very"}), 400)
    problem(anonymous.post(link[:-2], **answer), 404)
    assert customer.get(order).json()["Stage"] == "Checking"
    assert anonymous.post(link, headers={"Authorization": "Basic eDp5"}, **answer).status_code == 200
    assert customer.get(order).json()["Remark"] == "<ok>!"
    problem(anonymous.post(link, **answer), 404)


def test_a_function_is_closed_unless_it_says_who_may_call_it(customer, staff, anonymous, operator):
    for caller in (staff, anonymous, operator):
        assert "not open to HTTP" in problem(caller.post("/api/fn/Purge"), 403)
    assert "Purge" not in problem(staff.post("/api/fn/Purgee"), 404).replace("Purgee", "")
    problem(staff.post("/api/fn/Assess", json={"label": "x", "milliseconds": 0}), 404)
    problem(anonymous.post("/api/fn/Place"), 403)
    problem(customer.post("/api/fn/Members"), 403)
    assert customer.id in [member["Id"] for member in staff.post("/api/fn/Members").json()]


def test_a_function_takes_and_gives_json(order, customer, neighbour, anonymous):
    quote = anonymous.post("/api/fn/Price", content='{"each": 0.30, "size": "Large", "lines": ["a"]}')
    assert quote.text == '{"Total":0.30,"Lines":["a"]}'
    assert "'quantity'" in problem(customer.post("/api/fn/Place", json={"quantty": 1}), 400)
    assert customer.post("/api/fn/Place").json()["Starts"] == 1
    argument = {"order": order.rpartition("/")[2]}
    assert customer.post("/api/fn/QuantityOf", json=argument).json() == 1
    problem(neighbour.post("/api/fn/QuantityOf", json=argument), 404)


def test_a_failure_tells_the_caller_no_more_than_it_should(shop, server, anonymous):
    sold = anonymous.post("/api/fn/Fail", json={"how": "sold"})
    assert (problem(sold, 400), sold.json()["code"]) == ("None left, says [secret Hook]", "SoldOut")
    how = uuid4().hex
    assert "crooked" not in problem(anonymous.post("/api/fn/Fail", json={"how": how}), 500)
    assert "The shelf is crooked." in server.log
    assert shop.app.find("Note", Text=how) == []


def test_a_webhook_checks_the_signature_of_the_raw_body(anonymous):
    body = "amount=5 &who=Zoë\n".encode()
    signature = {"x-signature": hmac.new(HOOK_SECRET.encode(), body, "sha256").hexdigest()}
    assert anonymous.post("/api/fn/PaymentHook", content=body, headers=signature).json() == body.decode()
    problem(anonymous.post("/api/fn/PaymentHook", content=body + b" ", headers=signature), 403)
    problem(anonymous.post("/api/fn/PaymentHook", content=body), 403)


def test_there_is_no_request_outside_http(shop, monkeypatch):
    monkeypatch.setenv("OSY_SECRET_HOOK", HOOK_SECRET)
    with pytest.raises(osyflow.InvalidOperationException, match="called over HTTP"):
        shop.app.call("PaymentHook")
