import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from uuid import uuid4

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

import osyflow
from osyflow.http.tokens import Tokens
from tests.http.servers import SHOP, eventually, osy, problem


def test_the_command_prints_tokens_that_the_server_takes(shop, server):
    member = shop.member()
    token = osy("token", SHOP, "--db", shop.url, "--user", member, "--operator", "--expires", "2m").stdout.strip()
    client = server.client(token)
    assert [each["Id"] for each in client.get("/api/Member").json()["items"]] == [member]
    assert client.get("/metrics").status_code == 200
    assert jwt.decode(token, options={"verify_signature": False})["exp"] <= time.time() + 120


def test_each_database_has_a_key_of_its_own(server, tmp_path):
    printed = osy("token", SHOP, "--db", f"sqlite:///{tmp_path / 'other.db'}", "--operator")
    assert printed.returncode == 0
    assert "Signature" in problem(server.client(printed.stdout.strip()).get("/metrics"), 401)


@pytest.mark.parametrize("words", [(), ("--user", "ada"), ("--operator", "--expires", "soon")])
def test_the_command_explains_wrong_usage(words):
    printed = osy("token", SHOP, *words)
    assert (printed.returncode, printed.stdout) == (2, "")


def test_a_bad_token_is_refused_even_where_none_is_needed(shop, server):
    member, later = shop.member(), time.time() + 60
    for token in (
        "nonsense",
        shop.tokens.issue(user=member, operator=False, seconds=-1),
        shop.tokens.issue(user=str(uuid4()), operator=False, seconds=60),
        shop.tokens.issue(user="System", operator=False, seconds=60),
        Tokens("another secret").issue(user=member, operator=False, seconds=60),
        jwt.encode({"iss": "osyflow", "sub": member, "exp": later}, None, "none"),
        jwt.encode({"iss": "osyflow", "sub": member, "exp": later}, jwt.Key.from_secret(shop.app.engine.link_secret)),
    ):
        refused = server.client(token).get("/api/Article")
        problem(refused, 401)
        assert refused.headers["www-authenticate"] == "Bearer"


def test_a_token_that_was_taken_still_expires(shop, server):
    client = server.client(shop.tokens.issue(user=shop.member(), operator=False, seconds=1.5))
    assert client.get("/api/Member").status_code == 200
    eventually(lambda: client.get("/api/Member").status_code == 401)


def test_metrics_need_an_operator(anonymous, staff, operator):
    problem(anonymous.get("/metrics"), 401)
    problem(staff.get("/metrics"), 403)
    assert 'osy_runs{state="Placed"' in operator.get("/metrics").text
    assert anonymous.get("/healthz").json() == {"status": "ok"}


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), IssuerPages)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.keys = {"first": (rsa.generate_private_key(65537, 2048), "RS256")}
        self.is_down = False
        self.fetches = 0

    def sign(self, subject, key_id="first", signer=None, **claims):
        key, algorithm = signer or self.keys[key_id]
        key = key and jwt.Key.load(key, algorithm)
        claims = {"iss": self.url, "aud": "shop", "sub": subject, "exp": time.time() + 60} | claims
        return jwt.encode({name: value for name, value in claims.items() if value}, key, algorithm, {"kid": key_id})


class IssuerPages(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        page = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
        if self.path == "/keys":
            issuer.fetches += 1
            page = {
                "keys": [
                    jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": key_id}
                    for key_id, (key, algorithm) in issuer.keys.items()
                ]
            }
        self.send_response(500 if issuer.is_down else 200)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        Thread(target=issuer.serve_forever, args=(0.01,), daemon=True).start()
        yield issuer
        issuer.shutdown()


def test_an_issuers_tokens_are_checked_in_full(own_shop, issuer):
    server, member = own_shop.serve(oidc_issuer=issuer.url, oidc_audience="shop"), own_shop.member()
    client = server.client(issuer.sign(member, operator=True))
    assert client.post("/api/fn/Place").json()["Customer"] == member
    problem(client.get("/metrics"), 403)
    stranger = (rsa.generate_private_key(65537, 2048), "RS256")
    for token in (
        issuer.sign(member, aud="bank"),
        issuer.sign(member, aud=None),
        issuer.sign(member, iss=f"{issuer.url}/other"),
        issuer.sign(member, exp=time.time() - 5),
        issuer.sign(member, exp=None),
        issuer.sign(member, signer=stranger),
        issuer.sign(member, signer=(ec.generate_private_key(ec.SECP256R1()), "ES256")),
        issuer.sign(member, signer=(None, "none")),
        issuer.sign(member, "unknown", signer=stranger),
        issuer.sign("nobody"),
    ):
        problem(server.client(token).get("/api/Member"), 401)
    assert issuer.fetches == 1
    assert server.signed_in(operator=True).get("/metrics").status_code == 200


def test_an_issuer_may_be_away_change_its_keys_and_name_users_its_own_way(own_shop, issuer):
    settings = {"oidc_audience": "shop", "oidc_subject_field": "Login", "oidc_refresh_seconds": 0.000001}
    server, member = own_shop.serve(oidc_issuer=issuer.url, **settings), own_shop.member(Login="id|7")
    client = server.client(issuer.sign("id|7"))
    issuer.is_down = True
    problem(client.get("/api/Member"), 503)
    issuer.is_down = False
    assert client.post("/api/fn/Place").json()["Customer"] == member
    problem(server.client(issuer.sign(member)).get("/api/Member"), 401)
    issuer.keys = {"second": (ec.generate_private_key(ec.SECP256R1()), "ES256")}
    assert server.client(issuer.sign("id|7", "second")).get("/api/Member").status_code == 200
    problem(client.get("/api/Member"), 401)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"oidc_issuer": "https://issuer.invalid"}, "oidc_audience"),
        ({"oidc_issuer": "http://issuer.invalid", "oidc_audience": "shop"}, "https://"),
        ({"oidc_subject_field": "IsStaff"}, "string field"),
        ({"max_requests": 0}, "greater than zero"),
    ],
)
def test_bad_settings_are_refused_before_serving(shop, settings, named):
    with pytest.raises(osyflow.ProjectError, match=named):
        shop.app.asgi(**settings)
