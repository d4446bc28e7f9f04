"""Who may see the console, and the proof that a form came from one of its own pages."""

import hmac
from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response


class Gate:
    def __init__(self, verify: Callable[[str], Any], refusal: type[Exception]) -> None:
        self._verify = verify
        self._refusal = refusal

    def admit(self, token: str) -> str:
        """Gives the token back if it is an operator's. Otherwise it raises a 401, or a 403 for a mere user's."""
        try:
            is_operator = self._verify(token).is_operator
        except self._refusal:
            raise HTTPException(401, "That token has expired, or is not this application's." if token else "") from None
        if not is_operator:
            raise HTTPException(403, "That token is a user's. The console needs an operator's.")
        return token


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def cookie_name(request: Request, purpose: str) -> str:
    """Browsers share cookies between ports, and two servers on one machine would sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"osy_{purpose}_{port}" if port.isascii() and port.isdecimal() else f"osy_{purpose}"


def set_cookie(request: Request, response: Response, purpose: str, value: str) -> None:
    """An empty value removes it."""
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    path = request.scope.get("root_path") or "/"
    name, age = cookie_name(request, purpose), None if value else 0
    response.set_cookie(name, value, max_age=age, path=path, secure=secure, httponly=True, samesite="lax")


def form_proof(token: str) -> str:
    """Another site can make a browser send the cookie, but cannot read it, and so cannot work this out."""
    return hmac.digest(token.encode(), b"osyflow console form", "sha256").hex()


def refuse_other_sites(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HTTPException(400, "That form was sent from another site, so nothing was done.")


def require_proof(token: str, given: str) -> None:
    if not hmac.compare_digest(form_proof(token).encode(), given.encode()):
        raise HTTPException(400, "That form is from an earlier sign-in, so nothing was done. Reload it and try again.")
