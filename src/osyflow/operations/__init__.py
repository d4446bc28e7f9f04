"""What an operator does: find runs, see why one is waiting, act on them, and prune those that have ended.

It acts as the system, and changes a live run only through the engine. Searches use a connection of their own, so they
never hold up a step. Every result is plain data that `msgspec.to_builtins` can turn into JSON.
"""

from osyflow.operations.details import RunDetail
from osyflow.operations.filters import STATUSES, Filter, parse_duration
from osyflow.operations.jobs import FailedJob
from osyflow.operations.listing import RunSummary
from osyflow.operations.operations import Operations, Outcome

__all__ = ["STATUSES", "FailedJob", "Filter", "Operations", "Outcome", "RunDetail", "RunSummary", "parse_duration"]
