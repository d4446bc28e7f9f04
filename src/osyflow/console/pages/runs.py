"""The list of runs."""

from itertools import islice

from starlette.responses import Response

from osyflow.console import rows
from osyflow.console.reading import Answer
from osyflow.console.searching import CONCERNS, NO_STATE, RunSearch
from osyflow.console.visit import Visit, is_id
from osyflow.engine.records import RunKey
from osyflow.library.errors import OsyException, ValidationException
from osyflow.operations import RunSummary, listing

PAGE = 50


def to_key(text: str) -> RunKey:
    """From `workflow/id`, as addresses and forms name a run."""
    workflow, _, row_id = text.rpartition("/")
    if not workflow or not is_id(row_id):
        raise ValidationException("A run is named by its workflow and its row's id, with a slash between them.")
    return row_id.lower(), workflow


def list_runs(visit: Visit) -> Response:
    search = RunSearch.of(visit.query)
    after = to_key(visit.query["after"]) if visit.query.get("after") else listing.TOP
    answer: Answer[list[RunSummary]] = Answer([])
    problem = ""
    try:
        answer = visit.ask((search, after), lambda store: list(islice(search.runs(visit, store, after), PAGE + 1)))
    except OsyException as error:
        problem = str(error)
    found = answer.value or []
    shown = found[:PAGE]
    if is_id(search.q) and len(search.given) == len(shown) == 1:
        return visit.go_to(visit.url("runs", shown[0].workflow, shown[0].id))
    return visit.render(
        "runs",
        400 if problem else 200,
        search=search,
        workflow=visit.program.workflows.get(search.workflow),
        concerns=CONCERNS,
        starting=NO_STATE,
        problem=problem,
        answer=answer,
        runs=shown,
        rows=rows.of_runs(visit, (run.key for run in shown)),
        older=f"{shown[-1].workflow}/{shown[-1].id}" if found[PAGE:] else "",
    )
