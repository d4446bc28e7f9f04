"""Durable workflows written in Osy#.

`open` runs a program on a database. Each Osy# exception is here under its own name, and `OsyException` is their base.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from osyflow.app import App as App
    from osyflow.app import HistoryEntry as HistoryEntry
    from osyflow.app import Record as Record
    from osyflow.app import Reference as Reference
    from osyflow.app import Run as Run
    from osyflow.app import Snapshot as Snapshot
    from osyflow.app import open as open

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "osyflow.app": ("open", "App", "Run", "HistoryEntry", "Snapshot", "Reference", "Record"),
    "osyflow.app.worker": ("AppClosed",),
    "osyflow.data": ("ANONYMOUS",),
    "osyflow.project": ("ProjectError", "CompileError"),
    "osyflow.store.errors": ("StoreError", "StoreUnavailable"),
}


def __getattr__(name: str) -> Any:
    home = next((module for module, names in _HOMES.items() if name in names), None)
    if home is not None:
        return getattr(import_module(home), name)
    if name[0].isupper() and isinstance(found := getattr(import_module("osyflow.library.errors"), name, None), type):
        return found
    raise AttributeError(f"module 'osyflow' has no attribute '{name}'")
