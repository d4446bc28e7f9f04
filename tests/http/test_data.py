import json
from decimal import Decimal
from uuid import uuid4

import pytest

from tests.http.servers import eventually, problem


def test_a_row_starts_by_its_job_and_can_be_changed_and_deleted(customer):
    created = customer.post("/api/Order", json={"Customer": customer.id, "Quantity": 2})
    assert created.status_code == 201
    assert (created.json()["Stage"], created.json()["Starts"]) == ("Placed", 0)
    path = created.headers["location"]
    eventually(lambda: customer.get(path).json()["Starts"] == 1)
    assert customer.patch(path, json={"Quantity": 3}).json()["Quantity"] == 3
    assert customer.delete(path).status_code == 204
    problem(customer.get(path), 404)


def test_each_caller_sees_what_the_rules_allow(order, customer, neighbour, staff, anonymous, operator):
    for outsider in (neighbour, anonymous, operator):
        problem(outsider.get(order), 404)
        problem(outsider.patch(order, json={"Quantity": 9}), 404)
        problem(outsider.delete(order), 404)
        assert outsider.get("/api/Order").json() == {"items": [], "next": None}
    assert staff.get(order).json() == customer.get(order).json()
    problem(staff.patch(order, json={"Quantity": 9}), 403)
    problem(staff.delete(order), 403)
    assert customer.get(order).json()["Quantity"] == 1


def test_an_entity_without_rules_is_closed(shop, staff):
    line = shop.app.create("Ledger", Line="x")
    assert staff.get("/api/Ledger").json()["items"] == []
    problem(staff.get(f"/api/Ledger/{line.Id}"), 404)
    problem(staff.post("/api/Ledger", json={}), 403)


def test_a_reference_must_be_readable(customer, neighbour):
    problem(customer.post("/api/Order", json={"Customer": neighbour.id}), 404)


def test_a_row_that_its_creator_may_not_read_shows_only_its_id(anonymous):
    assert list(anonymous.post("/api/Note", json={"Text": "hello"}).json()) == ["Id"]


def test_a_tracked_field_takes_only_its_present_value(order, customer):
    assert "owned by workflow 'Ordering'" in problem(customer.patch(order, json={"Stage": "Sent"}), 403)
    problem(customer.post("/api/Order", json={"Customer": customer.id, "Stage": "Sent"}), 403)
    changed = customer.get(order).json() | {"Remark": "soon"}
    assert customer.patch(order, json=changed).json() == changed


def test_every_kind_of_value_comes_back_exactly(staff, anonymous):
    text = (
        '{"Title":"caf\\u00e9 \\ud83d\\ude00","Price":12345678901234567890.120,"Cost":0.1,"Rank":null,'
        '"Stock":9007199254740993,"Weight":0.25,"Listed":true,"Size":"Large","Since":"2030-01-02T03:04:05.5Z",'
        '"Day":"2030-01-02","Opens":"09:30:00","Keeps":"1.02:03:04","Picture":"AAEC",'
        f'"Batch":"{uuid4()}","Buyer":"{staff.id}"}}'
    )
    path = staff.post("/api/Article", content=text).headers["location"]
    sent, got = json.loads(text, parse_float=Decimal), staff.get(path)
    assert got.json(parse_float=Decimal) == sent | {"Id": path.rpartition("/")[2]}
    assert "12345678901234567890.120" in got.text
    shown = anonymous.get(path).json()
    assert (shown["Cost"], shown["Buyer"]) == (None, None)


def test_a_subtype_names_itself(customer):
    lorry = customer.post("/api/Lorry", json={"Axles": 3}).json()
    assert customer.get(f"/api/Vehicle/{lorry['Id']}").json() == lorry
    assert lorry["$type"] == "Lorry"
    assert customer.patch(f"/api/Vehicle/{lorry['Id']}", json=lorry | {"Axles": 4}).json()["Axles"] == 4
    problem(customer.get(f"/api/Lorry/{customer.post('/api/Vehicle').json()['Id']}"), 404)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"Titel": "x"}', "Did you mean 'Title'"),
        (b'{"Stock": -1}', "Article.Stock must be at least 0"),
        (b'{"Stock": "many"}', "'Stock'"),
        (b'{"Price": 1e999999}', "'Price'"),
        (b'{"Size": "Huge"}', "Small, Medium, Large"),
        (b'{"Title": "\\u0000"}', "NUL"),
        (b'{"Id": "00000000-0000-0000-0000-000000000001"}', "chosen by the server"),
        (b"[]", "JSON object"),
        (b'{"Title": ', "line 1"),
        (b"\xff", "UTF-8"),
        pytest.param(b"[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_body_is_explained(staff, body, named):
    assert named in problem(staff.post("/api/Article", content=body), 400)


def test_wrong_routes_are_problems(anonymous):
    assert "Did you mean 'Article'" in problem(anonymous.get("/api/article"), 404)
    problem(anonymous.get("/api/Article/7"), 404)
    problem(anonymous.get("/"), 404)
    refused = anonymous.put("/api/Article")
    problem(refused, 405)
    assert refused.headers["allow"] == "GET, POST"
