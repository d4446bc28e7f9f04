"""An entity's rows to and from CSV, JSON and JSON Lines, as the system and in bounded memory.

An import writes every row or none, and never guesses at a value that can be read in two ways. An export imports back to
the same rows. Both use a connection of their own, so the app goes on working meanwhile.
"""

from osyflow.transfer.exporting import export_rows
from osyflow.transfer.importing import import_rows
from osyflow.transfer.options import Options, Progress, format_of
from osyflow.transfer.problems import ImportRefused, Problem

__all__ = ["ImportRefused", "Options", "Problem", "Progress", "export_rows", "format_of", "import_rows"]
