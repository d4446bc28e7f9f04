"""The `osy` command.

Its exit status is 0 for success, 1 when the user's program or data is at fault, and 2 for wrong usage. It holds no
logic that the Python API lacks, never ends in a Python traceback, and imports only what the chosen command needs.
"""

from osyflow.cli.entry import main

__all__ = ["main"]
