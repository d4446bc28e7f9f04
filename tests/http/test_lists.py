from random import Random
from uuid import uuid4

import pytest

from tests.http.servers import problem

SIZES = ["Small", "Medium", "Large"]


@pytest.fixture(scope="module")
def batch(shop):
    """Articles with many ties and nulls, in the order of their creation."""
    random, batch = Random(1), str(uuid4())
    rows = [
        {
            "Title": random.choice([None, "a", "B", "é"]),
            "Price": random.choice([2, 10, 9.5]),
            "Cost": random.choice([None, 1, 2]),
            "Rank": random.choice([None, -1, 0, 7]),
            "Listed": random.random() < 0.5,
            "Size": random.choice(SIZES),
            "Since": random.choice([None, "2030-01-01T00:00:00Z", "2031-01-01T00:00:00Z"]),
        }
        for _ in range(30)
    ]
    return batch, [row | {"Id": str(shop.app.create("Article", Batch=batch, **row).Id)} for row in rows]


def walk(client, **parameters):
    ids = []
    while True:
        page = client.get("/api/Article", params=parameters).json()
        ids += [item["Id"] for item in page["items"]]
        if page["next"] is None:
            return ids
        parameters["cursor"] = page["next"]


@pytest.mark.parametrize(
    "sort", ["", "-Id", "Title", "-Rank", "Price", "-Size", "Listed,-Since", "-Rank,Size,Title", "Size,-Listed,-Cost"]
)
def test_pages_give_each_row_once_and_in_order(customer, batch, sort):
    keys = sort.split(",") if sort else []
    expected = batch[1][::-1] if keys and keys[-1].startswith("-") else batch[1][:]
    for key in reversed(keys):
        name = key.removeprefix("-")
        rank = SIZES.index if name == "Size" else lambda value: (value is not None, value or 0)
        expected.sort(key=lambda row: rank(row[name]), reverse=key != name)
    assert walk(customer, Batch=batch[0], sort=sort, limit=4) == [row["Id"] for row in expected]


@pytest.mark.parametrize(
    ("filters", "holds"),
    [
        ({"Title": "é"}, lambda row: row["Title"] == "é"),
        ({"Title.ne": "a"}, lambda row: row["Title"] != "a"),
        ({"Title.gt": "B"}, lambda row: (row["Title"] or "") > "B"),
        ({"Price.gte": "9.5", "Listed": "true"}, lambda row: row["Price"] >= 9.5 and row["Listed"]),
        ({"Rank.null": "true"}, lambda row: row["Rank"] is None),
        ({"Size.in": "Small,Large"}, lambda row: row["Size"] != "Medium"),
        ({"Size.lt": "Large"}, lambda row: row["Size"] != "Large"),
        ({"Since.lte": "2030-06-01T02:00:00+02:00"}, lambda row: row["Since"] == "2030-01-01T00:00:00Z"),
    ],
)
def test_filters(anonymous, batch, filters, holds):
    assert walk(anonymous, Batch=batch[0], limit=7, **filters) == [row["Id"] for row in batch[1] if holds(row)]


def test_a_masked_field_cannot_be_learnt_by_filtering_or_sorting(anonymous, batch):
    assert walk(anonymous, Batch=batch[0], Cost=1) == []
    assert walk(anonymous, Batch=batch[0], sort="Cost", limit=7) == [row["Id"] for row in batch[1]]


def test_a_cursor_outlives_its_row(staff):
    batch = str(uuid4())
    ids = [staff.post("/api/Article", json={"Batch": batch}).json()["Id"] for _ in range(3)]
    cursor = staff.get("/api/Article", params={"Batch": batch, "limit": 1}).json()["next"]
    staff.delete(f"/api/Article/{ids[0]}")
    assert walk(staff, Batch=batch, cursor=cursor) == ids[1:]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("Prize=1", "Did you mean 'Price'"),
        ("Price.like=1", "gte"),
        ("Rank=first", "'Rank'"),
        ("Rank=null", "Rank.null=true"),
        ("Title=%00", "NUL"),
        ("Title=%ff", "UTF-8"),
        ("sort=Picture", "bytes"),
        ("limit=1001", "max_page_rows"),
        ("limit=1&limit=2", "twice"),
        ("cursor=e30", "'cursor'"),
    ],
)
def test_a_bad_query_is_explained(anonymous, query, named):
    assert named in problem(anonymous.get(f"/api/Article?{query}"), 400)


def test_a_cursor_belongs_to_its_order(anonymous, batch):
    cursor = anonymous.get("/api/Article?limit=1&sort=Rank").json()["next"]
    problem(anonymous.get("/api/Article", params={"sort": "Stock", "cursor": cursor}), 400)
