"""Browsing an entity's rows, and creating one."""

from starlette.responses import Response

from osyflow.app import requests
from osyflow.console import forms, rows, statements
from osyflow.console.reading import Answer
from osyflow.console.searching import row_conditions
from osyflow.console.visit import Visit, is_id
from osyflow.library.errors import NotFoundException, OsyException, ValidationException
from osyflow.model.program import Workflow
from osyflow.model.schema import Entity
from osyflow.operations import RunSummary, listing
from osyflow.store import run_queries
from osyflow.store.protocol import Row

PAGE = 50
_MOST_COLUMNS = 7


def _tracking(visit: Visit, entity: Entity) -> list[Workflow]:
    return [each for each in visit.program.workflows.values() if each.entity in entity.lineage()]


def list_entities(visit: Visit) -> Response:
    schema, listed = visit.program.schema, []
    for entity in schema.entities.values():
        table, types = schema.tables[entity.table], rows.types_of(entity)
        counted = visit.ask_sql(run_queries.row_count(visit.reader.dialect, table, types)).value
        listed.append((entity, counted[0][0] if counted else None, _tracking(visit, entity)))
    return visit.render("entities", entities=listed)


def list_rows(visit: Visit, name: str) -> Response:
    entity, text = requests.entity_named(visit.program, name), visit.query.get("q", "").strip()
    before = visit.query.get("before", "")
    if before and not (before.isascii() and before.isdecimal() and len(before) < len(str(rows.NEWEST))):
        raise ValidationException("'before' must be the number that the link to older rows gives.")
    answer: Answer[list[Row]] = Answer([])
    problem = ""
    try:
        conditions = [each for _, each in row_conditions(visit, [entity], text)] if text else []
        table, scope = visit.program.schema.tables[entity.table], rows.scope_of(visit, entity)
        newest = statements.row_list_newest(table, scope, conditions, int(before or rows.NEWEST), PAGE + 1)
        answer = visit.ask_sql(*newest)
    except ValidationException as error:
        problem = str(error)
    found = rows.decode(visit, entity, answer.value or [])
    naming = rows.naming_field(entity)
    others = [field for field in list(entity.fields.values())[1:] if field is not naming]
    return visit.render(
        "rows",
        400 if problem else 200,
        entity=entity,
        text=text,
        problem=problem,
        answer=answer,
        naming=naming,
        columns=sorted(others, key=lambda field: not field.tracked_by)[:_MOST_COLUMNS],
        found=found[:PAGE],
        rows=rows.referred_to(visit, found[:PAGE]),
        older=found[PAGE - 1].order if found[PAGE:] else None,
    )


def _row(visit: Visit, name: str, row_id: str) -> rows.StoredRow:
    entity = requests.entity_named(visit.program, name)
    row = rows.load(visit, [(entity, row_id.lower())]).get(row_id.lower()) if is_id(row_id) else None
    if row is None:
        raise NotFoundException(f"There is no {name} with the id {row_id}. It may have been deleted.")
    return row


def show_row(visit: Visit, name: str, row_id: str) -> Response:
    row = _row(visit, name, row_id)
    runs = [_run_of(visit, row.id, workflow) for workflow in _tracking(visit, row.entity)]
    lineage = {each.name for each in row.entity.lineage()}
    referrers = [
        (entity, field)
        for entity in visit.program.schema.entities.values()
        for field in entity.fields.values()
        if field.target in lineage and field.owner == entity.name
    ]
    return visit.render("row", row=row, runs=runs, referrers=referrers, rows=rows.referred_to(visit, [row]))


def _run_of(visit: Visit, row_id: str, workflow: Workflow) -> RunSummary:
    key = (row_id, workflow.name)
    return next(map(listing.summarise, visit.reader.read(run_queries.RUN_GET_SUMMARY, key)), RunSummary(*key))


def start_run(visit: Visit, name: str, row_id: str) -> Response:
    row = _row(visit, name, row_id)
    run = visit.app.start(row.id, visit.form.get("workflow"))
    visit.reader.expire()
    return visit.go_to(visit.url("runs", run.workflow, row.id), f"Started {run.workflow}.")


def show_form(visit: Visit, name: str, problem: str = "") -> Response:
    entity = requests.entity_named(visit.program, name)
    inputs, tracking = forms.of_entity(visit, entity), _tracking(visit, entity)
    return visit.render(
        "new_row", 400 if problem else 200, entity=entity, inputs=inputs, tracking=tracking, problem=problem
    )


def create_row(visit: Visit, name: str) -> Response:
    entity = requests.entity_named(visit.program, name)
    try:
        values = forms.read(forms.of_entity(visit, entity), visit.form)
        row_id = visit.app.submit_work(lambda context: requests.create(context, name, values).id).result()
    except OsyException as error:
        return show_form(visit, name, str(error))
    visit.reader.expire()
    started = [each.name for each in _tracking(visit, entity) if _run_of(visit, row_id, each).status]
    if len(started) == 1:
        return visit.go_to(visit.url("runs", started[0], row_id), f"Created the {name}, and started {started[0]}.")
    return visit.go_to(visit.url("data", name, row_id), f"Created the {name}.")
