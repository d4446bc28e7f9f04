"""Bearer tokens that an OpenID Connect issuer signs."""

import asyncio
import logging
import time
from typing import Any
from urllib.parse import urlsplit

import jwt
import msgspec
import urllib3

from osyflow.engine.settings import MEGABYTE
from osyflow.http.problems import unauthenticated, unavailable
from osyflow.http.settings import HttpSettings
from osyflow.http.tokens import Identity, decode

logger = logging.getLogger("osyflow.http")

KEYS_FRESH_SECONDS = 300.0
"""How long a key that the issuer has withdrawn may still be trusted."""
_FETCH_SECONDS = 5.0
_PUBLIC_KEY_TYPES = ("RSA", "EC", "OKP")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class Issuer:
    """Its keys are fetched when first needed, when they are old, and when a token names one that is not known."""

    def __init__(self, settings: HttpSettings) -> None:
        _require_tls(settings.oidc_issuer)
        self._settings = settings
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = float("-inf")
        self._fetching = asyncio.Lock()

    async def verify(self, token: str, key_id: str | None) -> Identity:
        settings, key = self._settings, await self._key(key_id)
        claims = decode(
            token,
            key,
            algorithms=[key.algorithm_name],
            issuer=settings.oidc_issuer,
            audience=settings.oidc_audience,
            # A fresh token is "issued in the future" whenever the issuer's clock is a little ahead.
            options={"require": ["exp", "sub"], "verify_iat": False},
        )
        trusted_until = min(float(claims["exp"]), time.time() + settings.oidc_refresh_seconds)
        return Identity(claims["sub"], False, trusted_until, settings.oidc_subject_field or "Id")

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        if self._is_stale() or self._find(key_id) is None:
            async with self._fetching:
                if time.monotonic() - self._tried_at >= self._settings.oidc_refresh_seconds:
                    await self._refresh()
        if self._is_stale():
            raise unavailable("IssuerUnavailable", "The token cannot be checked, because its issuer did not answer.")
        key = self._find(key_id)
        if key is None:
            raise unauthenticated("The token is not signed with one of the issuer's keys.")
        return key

    def _is_stale(self) -> bool:
        return time.monotonic() - self._fetched_at > max(KEYS_FRESH_SECONDS, self._settings.oidc_refresh_seconds)

    def _find(self, key_id: str | None) -> jwt.PyJWK | None:
        fitting = [key for key in self._keys if key_id in (None, key.key_id)]
        return fitting[0] if len(fitting) == 1 else None

    async def _refresh(self) -> None:
        try:
            self._keys = await asyncio.to_thread(_fetch_keys, self._settings.oidc_issuer)
            self._fetched_at = time.monotonic()
        except (urllib3.exceptions.HTTPError, jwt.PyJWTError, msgspec.MsgspecError, ValueError) as error:
            logger.warning("could not fetch the keys of %s: %s", self._settings.oidc_issuer, error)
        self._tried_at = time.monotonic()


def _require_tls(url: str) -> None:
    parts = urlsplit(url)
    if not (parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)):
        raise ValueError(f"an OIDC issuer's URLs must start with https://, and one is '{url}'")


def _fetch_keys(issuer: str) -> list[jwt.PyJWK]:
    discovery = msgspec.json.decode(_fetch(f"{issuer.rstrip('/')}/.well-known/openid-configuration"), type=_Discovery)
    if discovery.issuer != issuer:
        raise ValueError(f"it calls itself '{discovery.issuer}'")
    _require_tls(discovery.jwks_uri)
    keys = jwt.PyJWKSet.from_dict(msgspec.json.decode(_fetch(discovery.jwks_uri), type=dict[str, Any])).keys
    return [key for key in keys if key.key_type in _PUBLIC_KEY_TYPES and key.public_key_use in (None, "sig")]


def _fetch(url: str) -> bytes:
    with (
        urllib3.PoolManager(timeout=_FETCH_SECONDS, retries=False) as pool,
        pool.request("GET", url, preload_content=False) as response,
    ):
        if response.status != 200:
            raise ValueError(f"{url} gave the status {response.status}")
        return response.read(MEGABYTE)
