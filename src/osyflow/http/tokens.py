"""Bearer tokens that the application signs itself."""

import hmac
import time
from typing import Any

import jwt
from msgspec import Struct

from osyflow.http.problems import Problem, unauthenticated

ALGORITHM = "HS256"
_ISSUER = "osyflow"
_KEY_LABEL = b"osyflow bearer tokens"


class Identity(Struct, frozen=True):
    """Whom a verified token names."""

    subject: str | None = None
    is_operator: bool = False
    trusted_until: float = 0.0
    """Seconds since 1970."""
    field: str = "Id"
    """The principal's field that holds `subject`."""


NOBODY = Identity()


class Tokens:
    """All servers of one database have the same `secret`, and so take each other's tokens."""

    def __init__(self, secret: str) -> None:
        # The secret also signs callback links, so it is the HMAC's message here: no link can then equal this key.
        self._key = jwt.Key.from_secret(hmac.digest(_KEY_LABEL, secret.encode(), "sha256"), ALGORITHM)

    def issue(self, *, user: str | None, operator: bool, seconds: float) -> str:
        claims: dict[str, Any] = {"iss": _ISSUER, "exp": int(time.time() + seconds)}
        if user is not None:
            claims["sub"] = user
        if operator:
            claims["operator"] = True
        return jwt.encode(claims, self._key, ALGORITHM)

    def verify(self, token: str) -> Identity:
        """Raises a 401 `Problem` unless the token is ours and still valid."""
        claims = decode(token, self._key, algorithms=[ALGORITHM], issuer=_ISSUER, options={"require": ["exp"]})
        return Identity(claims.get("sub"), claims.get("operator") is True, claims["exp"])

    def is_operator(self, token: str) -> bool:
        try:
            return self.verify(token).is_operator
        except Problem:
            return False


def header_of(token: str) -> dict[str, Any]:
    """What the token claims about its own signature."""
    try:
        return jwt.get_unverified_header(token)
    except jwt.PyJWTError, UnicodeError:
        raise unauthenticated("The token is not a JWT.") from None


def decode(token: str, key: jwt.Key | jwt.PyJWK, **checks: Any) -> dict[str, Any]:
    try:
        return jwt.decode(token, key, **checks)
    except jwt.ExpiredSignatureError:
        raise unauthenticated("The token has expired.") from None
    except (jwt.PyJWTError, UnicodeError) as error:
        raise unauthenticated(f"The token is not valid: {str(error).rstrip('.')}.") from None
