"""Signing in and out. The session is the operator's token itself, in a cookie, so it ends when that expires."""

from urllib.parse import quote

from starlette.datastructures import QueryParams
from starlette.responses import Response

from osyflow.console import access
from osyflow.console.visit import Visit


def ask_for_token(visit: Visit, status: int, problem: str) -> Response:
    wanted = visit.form.get("next", "") if visit.request.method == "POST" else _here(visit)
    response = visit.render("sign_in", status, problem=problem, wanted=wanted)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def follow_link(visit: Visit) -> Response:
    """The redirect takes the token out of the address bar."""
    return _begin(visit, visit.query["token"], _here(visit))


def sign_in(visit: Visit) -> Response:
    return _begin(visit, visit.form.get("token", "").strip(), visit.form.get("next", ""))


def sign_out(visit: Visit) -> Response:
    response = visit.go_to(visit.url())
    access.set_cookie(visit.request, response, "session", "")
    return response


def _here(visit: Visit) -> str:
    """The page's address within the console, less any token."""
    scope = visit.request.scope
    path = quote(scope["path"].removeprefix(scope.get("root_path", "")).strip("/"))
    query = QueryParams([pair for pair in visit.query.multi_items() if pair[0] != "token"])
    return f"{path}?{query}" if query else path


def _begin(visit: Visit, token: str, wanted: str) -> Response:
    visit.site.gate.admit(token)
    # It is put after the console's own path, so it cannot lead to another host.
    response = visit.go_to(f"{visit.url('')}{wanted.lstrip('/')}" if wanted else visit.url())
    access.set_cookie(visit.request, response, "session", token)
    return response
