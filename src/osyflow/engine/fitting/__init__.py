"""Whether a run at rest can move to a new version of the program, and what its saved parts become if it does.

It works on saved text and on the two programs' outlines. It runs none of their code, and touches no database.
"""

from osyflow.engine.fitting.plans import rename_plan
from osyflow.engine.fitting.runs import Fit, refit

__all__ = ["Fit", "refit", "rename_plan"]
