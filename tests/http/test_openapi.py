import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import data
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
UNRULY = ("/api/fn/Fail", "/api/fn/File", "/api/fn/NoteTwice", "/api/Claim")
"""They throw on purpose, or sleep for as long as they are told."""


def test_the_document_lists_only_what_is_open(anonymous):
    document = anonymous.get("/openapi.json").json()
    paths = document["paths"]
    events = {path.rpartition("/")[2] for path in paths if "/events/" in path}
    assert events == {"Submit", "Add", "Ponder", "Approve"}
    assert {"/api/Ledger", "/api/fn/Purge", "/api/Note/{id}"}.isdisjoint(paths)
    assert set(paths["/api/Member/{id}"]) == {"get"}
    creation = document["components"]["schemas"]["Order.Create"]
    assert creation["required"] == ["Customer"]
    assert creation["properties"]["Quantity"]["minimum"] == 1
    assert "Stage" not in creation["properties"]


def test_generated_requests_get_documented_responses(server, staff):
    schema = schemathesis.openapi.from_dict(staff.get("/openapi.json").json())
    schema.validate()
    rows = {"Order": staff.post("/api/fn/Place").json()["Id"], "Article": staff.post("/api/Article").json()["Id"]}
    operations = [each.ok() for each in schema.get_all_operations()]
    for operation in (each for each in operations if each.path not in UNRULY):
        fuzz(server, staff, operation, rows)


def fuzz(server, client, operation, rows):
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(
        max_examples=6, derandomize=True, database=None, deadline=None, phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )  # fmt: skip
    @given(data())
    def call(drawn):
        case = drawn.draw(valid | invalid)
        row = rows.get(operation.path.split("/")[2]) if "{id}" in operation.path else None
        if row and operation.method.upper() != "DELETE" and "Ponder" not in operation.path:
            case.path_parameters["id"] = row
        headers = {"Authorization": client.headers["Authorization"]}
        case.call_and_validate(base_url=server.url, headers=headers, checks=CHECKS)

    call()
