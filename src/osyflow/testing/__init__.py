"""Runs a program's `[Test]` functions on the production engine, with coverage or crashes if asked, and reports on them.

Each test starts from an empty database in a throwaway store. It never touches the data of the database that it is
pointed at, and never makes an outside call.
"""

from osyflow.testing.results import Failure, Result, Timeline
from osyflow.testing.runner import run_tests

__all__ = ["Failure", "Result", "Timeline", "run_tests"]
