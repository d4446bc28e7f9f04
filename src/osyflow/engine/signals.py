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
        self.cut_a_commit = False
        """What was being committed may or may not have landed, so it is not safe just to run the code again."""
