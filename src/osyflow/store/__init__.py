"""Transactions and SQL, on SQLite and PostgreSQL.

`tables` describes what is stored, `dialects` how values look in each database, `writes` what a commit holds, and
`protocol` what a store does. `open` and `open_throwaway` make one.

This is the only package that imports a database driver, and only once a store of that kind is opened. It never runs
Osy# code, and never holds a lock between two calls.
"""

from osyflow.store.opening import open, open_throwaway
from osyflow.store.protocol import Overlay, Store

__all__ = ["Overlay", "Store", "open", "open_throwaway"]
