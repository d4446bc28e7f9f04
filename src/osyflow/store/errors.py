"""What a store raises. No message holds a password."""

from collections.abc import Sequence


class StoreError(Exception):
    """The database cannot be used as asked. The message is for the user."""


class StoreUnavailable(StoreError):
    """The database is down, full, read-only or locked for too long. Nothing was written, and a later call may work."""


class OutcomeUnknown(StoreUnavailable):
    """The database went away during a commit and stayed away, so the commit may have landed, whole."""


class TooSlow(StoreUnavailable):
    """A statement was cut short, because it had used up its time."""


class SchemaMismatch(StoreError):
    """The database's tables cannot become the program's by adding to them."""

    def __init__(self, reasons: Sequence[str]) -> None:
        super().__init__("the database does not fit the program:" + "".join(f"\n  - {reason}" for reason in reasons))
        self.reasons = tuple(reasons)


class ConnectionLost(Exception):
    """Raised by a hook to cut the store's connection at that point. It never leaves the store."""


class Superseded(StoreError):
    """A newer version has been deployed than the one that the store is fenced to. Nothing was written."""

    def __init__(self, message: str = "a newer version has been deployed") -> None:
        super().__init__(message)
