"""Deploys: what making a program the database's current version would do, and doing it.

`plan` only reads. `apply` changes the schema and records the version in one transaction, or changes nothing. It moves
no run itself: workers do that, once they have loaded the version. `ensure` is what opening a database does.

No workflow's code is ever run here, only invariants and the defaults of new fields.
"""

from osyflow.deploys.applying import apply, ensure, plan
from osyflow.deploys.plans import DeployRefused, Plan

__all__ = ["DeployRefused", "Plan", "apply", "ensure", "plan"]
