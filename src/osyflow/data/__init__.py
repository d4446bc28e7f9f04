"""Rows, the unit of work, constraints and write rules.

`bind` makes a compiled schema usable. A `UnitOfWork` then holds one caller's rows and pending changes, reading through
the engine's `Source`. `prepare` turns what is pending into `Changes`, `coalesce` turns those into the store's writes,
and `explain` words a commit that the store refused.

It never writes to a database, never builds SQL, and never reads a clock of its own.
"""

from osyflow.data.binding import bind
from osyflow.data.changes import Change, Changes, coalesce
from osyflow.data.failures import explain
from osyflow.data.rows import Row, create
from osyflow.data.source import ANONYMOUS, SYSTEM, RowKey, Source
from osyflow.data.unit import UnitOfWork

__all__ = [
    "ANONYMOUS",
    "SYSTEM",
    "Change",
    "Changes",
    "Row",
    "RowKey",
    "Source",
    "UnitOfWork",
    "bind",
    "coalesce",
    "create",
    "explain",
]
