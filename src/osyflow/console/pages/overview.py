"""All workflows at a glance, and one workflow's diagram."""

from collections import Counter
from itertools import islice

from markupsafe import Markup
from starlette.responses import Response

from osyflow.console import census, wording
from osyflow.console.searching import CONCERNS, NO_STATE
from osyflow.console.visit import Visit
from osyflow.diagram.graph import START
from osyflow.diagram.svg import Mark
from osyflow.engine.world import SECOND, to_datetime
from osyflow.model.program import Workflow
from osyflow.operations import jobs
from osyflow.operations.filters import spelled
from osyflow.store import run_queries

MOST_JOBS = 20
_LATE = 60 * SECOND


def workflow_named(visit: Visit, name: str) -> Workflow:
    return visit.program.workflows[spelled("workflow", name, visit.program.workflows)]


def show_overview(visit: Visit) -> Response:
    late = visit.ask("late", lambda store: store.read(run_queries.JOB_COUNT_DUE, (visit.now - _LATE,))[0]).value
    counts = census.take_census(visit)
    failed = visit.ask("failed jobs", lambda store: list(islice(jobs.failed_jobs(store.read), MOST_JOBS))).value
    return visit.render(
        "overview",
        census=counts,
        concerns=CONCERNS,
        starting=NO_STATE,
        attention=sum((tally.attention for tally in counts.workflows.values()), Counter[str]()),
        statuses=sum((tally.statuses for tally in counts.workflows.values()), Counter[str]()),
        late=(late[0], to_datetime(late[1])) if late and late[0] else None,
        failed_jobs=failed or [],
    )


def show_workflow(visit: Visit, name: str) -> Response:
    workflow = workflow_named(visit, name)
    picture = visit.site.picture(workflow, with_notes=True)
    counts = census.take_census(visit)
    tally, stays = counts.workflows[workflow.name], census.typical_stays(visit, workflow.name)
    marks = {
        state.name: Mark(
            "busy" if tally.live[state.name] else "",
            visit.url("runs", workflow=workflow.name, state=state.name),
            "" if state.terminal else _stay(stays.get(state.name)),
            wording.compact(tally.states[state.name]) if tally.states[state.name] else "",
            f"! {wording.compact(tally.faulted[state.name])}" if tally.faulted[state.name] else "",
        )
        for state in workflow.states.values()
    }
    if tally.live[None]:
        marks[START] = Mark("faulted" if tally.faulted[None] else "", note=f"{tally.live[None]:,} starting")
    return visit.render(
        "workflow",
        workflow=workflow,
        census=counts,
        tally=tally,
        stays=stays,
        concerns=CONCERNS,
        sampled=census.SAMPLED_RUNS,
        picture=Markup(picture.to_svg(marks)),
    )


def _stay(microseconds: int | None) -> str:
    if microseconds is None:
        return "not timed yet"
    return f"typically {wording.duration(microseconds)}" if microseconds else "passed at once"
