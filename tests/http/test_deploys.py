from contextlib import closing

from fastapi.testclient import TestClient

import osyflow
from tests.http.servers import eventually, problem

# The entity shadows the library's `Request`.
FIRST = "entity Request { string Text; security { allow read, create when IsAnonymous; } }"
SECOND = FIRST.replace("string Text;", "string Text; int Votes = 3;") + "[AllowAnonymous] int All() => Request.Count();"


def test_routes_and_their_document_follow_a_deploy(database_url, tmp_path):
    source = tmp_path / "app.osy"
    source.write_text(FIRST)
    with osyflow.open(source, db=database_url) as app, closing(app.asgi()) as api, TestClient(api) as client:
        path = client.post("/api/Request", json={"Text": "a"}).headers["location"]
        problem(client.post("/api/fn/All"), 404)
        assert "/api/fn/All" not in client.get("/openapi.json").json()["paths"]
        source.write_text(SECOND)
        osyflow.open(source, db=database_url, deploy=True).close()
        assert client.post("/api/Request", json={"Text": "b"}).json()["Votes"] == 3
        eventually(lambda: "/api/fn/All" in client.get("/openapi.json").json()["paths"])
        assert (client.get(path).json()["Votes"], client.post("/api/fn/All").json()) == (3, 2)
