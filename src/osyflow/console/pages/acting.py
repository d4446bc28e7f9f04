"""Retrying, stopping and terminating runs, and raising their events: the question first, and then the deed."""

from itertools import islice

from msgspec import Struct
from starlette.datastructures import QueryParams
from starlette.responses import Response

from osyflow.console import forms, rows, wording
from osyflow.console.pages.overview import workflow_named
from osyflow.console.pages.runs import to_key
from osyflow.console.searching import RunSearch
from osyflow.console.visit import Visit
from osyflow.engine.records import RunKey
from osyflow.library.errors import OsyException, ValidationException
from osyflow.operations import Outcome, jobs
from osyflow.operations.filters import spelled

MOST_RUNS = 2000
"""In one action. The question names each run, so that the answer cannot reach one that came later."""
_NAMED = 8
_MOST_REPORTED = 100


class Action(Struct, frozen=True):
    verb: str
    done: str
    consequence: str
    is_destructive: bool = False


ACTIONS = {
    "retry": Action("Retry", "Retried", "Each failed step runs again now, with all of its attempts."),
    "stop": Action(
        "Stop",
        "Stopped",
        "A stopped run leaves its state, cleans up, undoes its saga and ends as cancelled. It cannot be started again.",
        is_destructive=True,
    ),
    "terminate": Action(
        "Terminate",
        "Terminated",
        "A terminated run ends where it stands. None of its code runs, so nothing is cleaned up or undone."
        " It cannot be started again.",
        is_destructive=True,
    ),
    "raise": Action("Raise", "Raised", "The event is raised as the system, so no security rule applies."),
}


class Plan(Struct, frozen=True):
    """`event` is `Workflow.Event`. `has_more` says that the filter matched more runs than one action takes."""

    name: str
    keys: list[RunKey]
    search: RunSearch
    from_list: bool
    has_more: bool
    event: str
    inputs: list[forms.Input]

    @property
    def action(self) -> Action:
        return ACTIONS[self.name]

    @property
    def event_name(self) -> str:
        return self.event.rpartition(".")[2]


def _plan(visit: Visit, given: QueryParams) -> Plan:
    name, search = spelled("action", given.get("action", ""), ACTIONS), RunSearch.of(given)
    if given.get("everything"):
        with visit.reader.connection() as store:
            found = (run.key for run in search.runs(visit, store, live=True) if run.fault or name != "retry")
            keys = list(islice(found, MOST_RUNS + 1))
    else:
        keys = list(dict.fromkeys(map(to_key, given.getlist("run"))))
    event, inputs = "", []
    if name == "raise":
        qualifier, _, event = given.get("event", "").rpartition(".")
        workflow = workflow_named(visit, qualifier)
        declared = workflow.events[spelled("event", event, workflow.events)]
        event, inputs = f"{workflow.name}.{declared.name}", forms.of_event(visit, declared)
    return Plan(name, keys[:MOST_RUNS], search, "from_list" in given, len(keys) > MOST_RUNS, event, inputs)


def _origin(visit: Visit, plan: Plan) -> str:
    if plan.from_list or len(plan.keys) != 1:
        return visit.url("runs", **plan.search.given)
    return visit.url("runs", plan.keys[0][1], plan.keys[0][0])


def _question(visit: Visit, plan: Plan, problem: str = "") -> Response:
    if not plan.keys:
        return visit.go_to(_origin(visit, plan), "No run that this applies to was selected.")
    named = plan.keys[:_NAMED]
    values = {"plan": plan, "named": named, "rows": rows.of_runs(visit, named), "origin": _origin(visit, plan)}
    return visit.render("confirm", 400 if problem else 200, problem=problem, **values)


def ask(visit: Visit) -> Response:
    return _question(visit, _plan(visit, visit.query))


def act(visit: Visit) -> Response:
    plan = _plan(visit, visit.form)
    if not plan.keys or "confirmed" not in visit.form:
        return _question(visit, plan)
    try:
        outcomes = _perform(visit, plan)
    except OsyException as error:
        return _question(visit, plan, str(error))
    visit.reader.expire()
    left = [each for each in outcomes if each.error or each.skipped]
    if len(outcomes) == len(left) == 1 and left[0].error:
        return _question(visit, plan, left[0].error)
    subject = f"{plan.event_name} on " if plan.event else ""
    summary = f"{plan.action.done} {subject}{wording.counted(len(outcomes) - len(left), 'run')}."
    if not left:
        return visit.go_to(_origin(visit, plan), summary)
    shown = left[:_MOST_REPORTED]
    known = rows.of_runs(visit, (each.run.key for each in shown))
    return visit.render(
        "outcome", summary=summary, left=len(left), shown=shown, rows=known, origin=_origin(visit, plan)
    )


def _perform(visit: Visit, plan: Plan) -> list[Outcome]:
    operations = visit.site.operations
    if plan.name == "raise":
        return list(operations.raise_event(plan.keys, plan.event, forms.read(plan.inputs, visit.form)))
    action = {"retry": operations.retry, "stop": operations.stop, "terminate": operations.terminate}[plan.name]
    return list(action(plan.keys))


def retry_job(visit: Visit) -> Response:
    wanted = visit.form.get("job")
    job = next((each for each in jobs.failed_jobs(visit.reader.read) if each.id == wanted), None)
    if job is None or not visit.site.operations.retry_job(job):
        raise ValidationException("That job is no longer waiting: it has been done, or a worker has taken it.")
    visit.reader.expire()
    return visit.go_to(visit.url(), f"Retried {job.name}.")
