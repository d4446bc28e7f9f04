"""What unwinds running Osy# code without any `catch` or `finally` seeing it."""

from osyflow.store.errors import StoreError


class Rerun(BaseException):
    """The code has built on changes that did not land, and must start again on fresh data."""


class Shutdown(BaseException):
    """The engine is closing, and will not wait for this computation."""


class Outage(BaseException):
    """The database cannot be used just now."""

    def __init__(self, cause: StoreError) -> None:
        super().__init__(str(cause))
        self.cause = cause
