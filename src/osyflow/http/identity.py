"""Who is calling: from a request's header to a principal row."""

import time
from typing import TYPE_CHECKING

from osyflow import data, query
from osyflow.data.constraints import is_storable
from osyflow.engine import caller
from osyflow.http.problems import Problem, unauthenticated
from osyflow.http.settings import HttpSettings
from osyflow.http.tokens import ALGORITHM, Identity, Tokens, header_of
from osyflow.library.errors import FormatException
from osyflow.library.parsing import parse_guid
from osyflow.model.schema import Schema
lazy from osyflow.http import oidc

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine
    from osyflow.http.oidc import Issuer

_MOST_REMEMBERED = 4096


class Authenticator:
    """Checks `Authorization` headers, and remembers the good ones, since a signature costs as much as a small step."""

    def __init__(self, tokens: Tokens, settings: HttpSettings, schema: Schema) -> None:
        self._tokens = tokens
        self._issuer: Issuer | None = None
        self._verified: dict[str, Identity] = {}
        if settings.oidc_issuer:
            self._issuer = oidc.Issuer(settings)
        if settings.oidc_subject_field and not _is_text_field(schema, settings.oidc_subject_field):
            raise ValueError("the setting 'oidc_subject_field' must name a string field of the [Principal] entity")

    async def identify(self, authorization: str) -> Identity:
        identity = self._verified.get(authorization)
        if identity is None or identity.trusted_until <= time.time():
            identity = await self._verify(authorization)
            if len(self._verified) >= _MOST_REMEMBERED:
                self._verified.clear()
            self._verified[authorization] = identity
        return identity

    async def _verify(self, authorization: str) -> Identity:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise unauthenticated("The Authorization header must be 'Bearer' and a token.")
        header = header_of(token := token.strip())
        if self._issuer is None or header.get("alg") == ALGORITHM:
            return self._tokens.verify(token)
        return await self._issuer.verify(token, header.get("kid"))


def _is_text_field(schema: Schema, name: str) -> bool:
    field = schema.principal.fields.get(name) if schema.principal else None
    return field is not None and field.kind == "string"


def caller_of(engine: Engine, identity: Identity) -> str:
    """`data.ANONYMOUS` or an id, and never the system. Only call this on a fiber."""
    subject = identity.subject
    if subject is None:
        return data.ANONYMOUS
    if identity.field == "Id":
        try:
            return parse_guid(subject)
        except FormatException:
            raise unknown_user() from None

    def look_up(context: caller.Caller) -> str:
        principal = context.unit.schema.principal
        if principal is not None and subject and is_storable(subject):
            rows = query.search(principal, [(identity.field, "==", subject)], take=2).to_list(context.unit)
            if len(rows) == 1:
                return str(rows[0].id)
        raise unknown_user()

    return caller.call(engine, data.SYSTEM, look_up, str)


def unknown_user() -> Problem:
    return unauthenticated("The token names no user of this application.")
