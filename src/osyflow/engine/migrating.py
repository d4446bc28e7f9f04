"""A step that moves one run to the current version, if it fits there."""

from typing import TYPE_CHECKING

from osyflow.engine import clocks, moves
from osyflow.engine.records import ENDED
lazy from osyflow.engine.fitting import refit  # most processes never see a deploy

if TYPE_CHECKING:
    from osyflow.engine.step import Step


def migrate(step: Step) -> None:
    """The step runs the current version's code. If the run does not fit, nothing changes."""
    run, versions, name = step.run, step.engine.versions, step.key[1]
    if step.base is None or run.code == step.current.number or run.status in ENDED:
        return
    old = versions.get(run.code).program
    parts = step.draft.parts(step.key) if run.strands else {}
    fit = refit(old, step.program, versions.renames, name, run, parts)
    if fit.reason is not None or (any(fault.kind == "rescue" for fault in run.faults) and not step.on_faulted):
        return
    step.note(
        "Migrated", source=run.state, target=run.state, message=f"From version {run.code} to {step.current.number}."
    )
    step.former, step.rewritten, run.code = old.workflows[name], fit.parts, step.current.number
    if run.state is not None:
        clocks.carry_over(step, old.workflows[name])
        if moves.is_complete(step):
            step.send("check", step.key)
