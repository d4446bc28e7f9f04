"""The server's limits, and whom it trusts."""

import os
from typing import Any

import msgspec

from osyflow.engine.settings import MEGABYTE


class HttpSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each can be given to `App.asgi`, or set as the environment variable `OSY_<NAME>`."""

    max_body_bytes: int = 10 * MEGABYTE
    max_requests: int = 2048
    """How many requests may be in progress together."""
    max_buffered_bytes: int = 64 * MEGABYTE
    """How much their bodies may hold together. It counts as at least `max_body_bytes`."""
    body_seconds: float = 30.0
    """How long a body may take to arrive."""
    max_page_rows: int = 1000
    idempotency_seconds: float = 24 * 3600.0
    """How long the response to an `Idempotency-Key` is kept."""
    oidc_issuer: str = ""
    oidc_audience: str = ""
    oidc_subject_field: str = ""
    """The principal's field that holds the issuer's `sub`, where that is not the row's id."""
    oidc_refresh_seconds: float = 10.0
    """The shortest time between two fetches of the issuer's keys."""

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if not isinstance(value, str) and not value > 0:
                raise ValueError(f"the setting '{name}' must be greater than zero, and is {value}")
        if bool(self.oidc_issuer) != bool(self.oidc_audience):
            raise ValueError("the settings 'oidc_issuer' and 'oidc_audience' must be given together")


def load_settings(**given: Any) -> HttpSettings:
    """The defaults, overridden by the environment and then by `given`. Raises ValueError for a bad one."""
    names = HttpSettings.__struct_fields__
    environment = {name: value for name in names if (value := os.environ.get(f"OSY_{name.upper()}"))}
    try:
        return msgspec.convert(environment | given, HttpSettings, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad setting: {error}. The HTTP settings are {', '.join(names)}.") from None
