"""Who gets in, and which forms count."""

import re
import subprocess
import sys
from uuid import uuid4

import httpx
import pytest

from osyflow.console import site
from tests.console.conftest import SHOP

on_one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def stranger(shop):
    with httpx.Client(base_url=shop.url) as client:
        yield client


@on_one_database
def test_every_page_needs_an_operator(shop, stranger):
    order = shop.app.create("Order", Reference="a secret")
    tokens = {
        "nonsense": 401,
        shop.tokens.issue(user=None, operator=True, seconds=-5): 401,
        shop.tokens.issue(user=str(uuid4()), operator=False, seconds=60): 403,
    }
    for method, pattern, _ in site.PAGES:
        path = pattern.format(name="Order", row_id=order.Id)
        refused = stranger.request(method, path)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer"), path
        assert "a secret" not in refused.text
        assert "Ordering" not in refused.text
    for token, status in tokens.items():
        assert stranger.get("/runs", headers={"authorization": f"Bearer {token}"}).status_code == status
        assert stranger.get("/runs", params={"token": token}).status_code == status
    assert not stranger.cookies
    assert httpx.get(shop.url, headers=shop.client.headers).status_code == 200


@on_one_database
def test_a_form_needs_proof_that_it_came_from_the_console(shop, stranger):
    cookie = stranger.get("/", params={"token": shop.token}).headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "SameSite=lax", "Path=/console"))
    proof = re.search(r'name="proof" value="(\w+)"', stranger.get("/data/Customer/new").text)[1]

    def create(given, **headers):
        return stranger.post("/data/Customer/new", data={"value.Name": "Ada", "proof": given}, headers=headers)

    assert create("").status_code == create("é").status_code == 400
    assert create(proof, **{"sec-fetch-site": "same-site"}).status_code == 400
    assert shop.app.find("Customer") == []
    assert create(proof).status_code == 303
    assert len(shop.app.find("Customer")) == 1


@on_one_database
def test_signing_in_leads_only_into_the_console(shop, stranger):
    response = stranger.post("/sign-in", data={"token": shop.token, "next": "//elsewhere.invalid"})
    assert response.headers["location"] == "/console/elsewhere.invalid"


@on_one_database
def test_row_text_stays_text_under_a_strict_policy(shop):
    order = shop.app.create("Order", Reference='"><script>x()</script>', Note="<script>y()</script>")
    shop.app.raise_event(order, "Refuse", "<script>z()</script>")
    for path in ("/runs", "/data/Order", f"/data/Order/{order.Id}", f"/runs/Ordering/{order.Id}", "/data/Parcel/new"):
        response = shop.client.get(path)
        assert "&lt;script&gt;x()" in response.text
        assert "<script>" not in response.text
        assert response.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


@on_one_database
def test_an_oversized_form_is_refused(shop):
    assert shop.client.post("/act", content=b"x" * (site.LARGEST_FORM + 1)).status_code == 413


def test_the_link_that_serve_prints_signs_in(tmp_path):
    program = SHOP.with_name("claims.osy")
    command = [sys.executable, "-m", "osyflow", "serve", program, "--port", "0", "--db", f"sqlite:///{tmp_path}/a.db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = next(found[0] for line in server.stderr if (found := re.search(r"http\S+token=\S+", line)))
            assert "Nothing has run yet" in httpx.get(link, follow_redirects=True).text
        finally:
            server.terminate()
            server.communicate()
    assert server.returncode == 0
