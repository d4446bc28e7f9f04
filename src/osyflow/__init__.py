"""Durable workflows written in Osy#.

`open` runs a program on a database. Each Osy# exception is here under its own name, and `OsyException` is their base.
"""

from typing import Any

lazy from osyflow.app import App, HistoryEntry, Record, Reference, Run, Snapshot, open
lazy from osyflow.app.worker import AppClosed
lazy from osyflow.data import ANONYMOUS
lazy from osyflow.library import errors as _errors
lazy from osyflow.project import CompileError, ProjectError
lazy from osyflow.store.errors import StoreError, StoreUnavailable

__all__ = [
    "ANONYMOUS",
    "App",
    "AppClosed",
    "CompileError",
    "HistoryEntry",
    "ProjectError",
    "Record",
    "Reference",
    "Run",
    "Snapshot",
    "StoreError",
    "StoreUnavailable",
    "open",
]


def __getattr__(name: str) -> Any:
    if name[0].isupper() and isinstance(found := getattr(_errors, name, None), type):
        return found
    raise AttributeError(f"module 'osyflow' has no attribute '{name}'")
