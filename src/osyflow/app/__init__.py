"""The public Python API. It converts values and crosses threads, and leaves all decisions to the engine."""

from osyflow.app.application import App
from osyflow.app.opening import open
from osyflow.app.runs import HistoryEntry, Run
from osyflow.app.snapshots import Record, Reference, Snapshot

__all__ = ["App", "HistoryEntry", "Record", "Reference", "Run", "Snapshot", "open"]
