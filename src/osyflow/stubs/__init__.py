"""Writes a Python module that gives a program's entities, events and functions to type checkers and editors.

The module only annotates: its `open` gives the ordinary app. Making it needs no database.
"""

from osyflow.stubs.module import HEADER, generate

__all__ = ["HEADER", "generate"]
