"""The server's limits, and whom it trusts."""

from osyflow.engine.settings import MEGABYTE, EnvironmentSettings


class HttpSettings(EnvironmentSettings, frozen=True):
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
        super().__post_init__()
        if bool(self.oidc_issuer) != bool(self.oidc_audience):
            raise ValueError("the settings 'oidc_issuer' and 'oidc_audience' must be given together")
