"""A program's OpenAPI 3.1 document. It lists only what some caller could do."""

from collections.abc import Iterator, Sequence
from typing import Any

from osyflow.http import listing
from osyflow.http.idempotency import LONGEST_KEY
from osyflow.http.messages import JSON
from osyflow.http.operations import open_overloads
from osyflow.http.problems import PROBLEM
from osyflow.http.schemas import GUID, INSTANT, TEXT, JsonSchema, Schemas, or_null, record
from osyflow.http.settings import HttpSettings
from osyflow.library import json
from osyflow.model.program import Event, Program, Workflow
from osyflow.model.schema import Entity

Part = dict[str, Any]

_FAILURES = {
    "400": "The request is not valid.",
    "401": "The token is not valid.",
    "403": "The caller may not do this.",
    "404": "It is absent, or the caller may not read it.",
    "409": "A conflict, or an event that nothing hears.",
    "413": "The body is too large.",
    "503": "The server is overloaded, or its database is away.",
}
_ID: Part = {"name": "id", "in": "path", "required": True, "schema": GUID}
_IDEMPOTENCY_KEY: Part = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key and body does nothing, and gets the first response.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
}


def describe(program: Program, root: str, settings: HttpSettings) -> str:
    """`root` is the path at which the API is mounted."""
    return json.to_json(_Writer(program, settings).document(root))


def _content(schema: JsonSchema, media_type: str = JSON) -> Part:
    return {"content": {media_type: {"schema": schema}}}


def _in_query(name: str, schema: JsonSchema, **more: Any) -> Part:
    return {"name": name, "in": "query", "schema": schema, **more}


def _operation(
    name: str,
    tag: str,
    summary: str,
    successes: dict[str, JsonSchema | None],
    parameters: Sequence[Part] = (),
    body: JsonSchema | None = None,
) -> Part:
    responses: Part = {
        status: {"description": "Stored, for a run that is busy." if status == "202" else "Done."}
        | ({} if schema is None else _content(schema))
        for status, schema in successes.items()
    }
    responses |= {status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES}
    operation = {
        "operationId": name,
        "tags": [tag],
        "summary": summary,
        "parameters": parameters,
        "responses": responses,
    }
    return operation if body is None else operation | {"requestBody": {"required": True, **_content(body)}}


def _allows(entity: Entity, verb: str) -> bool:
    members = [entity] if verb == "create" else entity.family()
    return any(rule.allow and verb in rule.verbs for member in members for rule in member.rules)


def _is_open(workflow: Workflow, event: Event) -> bool:
    slots = (slot for state in workflow.states.values() for slot in state.slots if slot.event == event.name)
    return bool(event.authorize) or any(slot.candidates is not None for slot in slots)


class _Writer:
    def __init__(self, program: Program, settings: HttpSettings) -> None:
        self._program = program
        self._schemas = Schemas(program.schema)
        size = {"type": "integer", "minimum": 1, "maximum": settings.max_page_rows}
        self._paging = [_in_query("limit", size), _in_query("cursor", TEXT, description="The last page's `next`.")]

    def document(self, root: str) -> Part:
        paths: Part = {}
        for entity in self._program.schema.entities.values():
            for path, method, operation in self._entity(entity):
                paths.setdefault(path, {})[method] = operation
        paths |= dict(self._functions()) | self._fixed()
        members = {"type": TEXT, "title": TEXT, "status": {"type": "integer"}, "code": TEXT, "detail": TEXT}
        problem = self._schemas.named(PROBLEM, "Problem", lambda: record(members, list(members)))
        failures = {status: {"description": text, **_content(problem, PROBLEM)} for status, text in _FAILURES.items()}
        return {
            "openapi": "3.1.0",
            "info": {"title": self._program.name or "Osyflow", "version": "1"},
            "servers": [{"url": root or "/"}],
            "security": [{"bearer": []}, {}],
            "paths": paths,
            "components": {
                "schemas": self._schemas.components,
                "responses": failures,
                "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
            },
        }

    def _entity(self, entity: Entity) -> Iterator[tuple[str, str, Part]]:
        name, schemas = entity.name, self._schemas
        rows, one = f"/api/{name}", f"/api/{name}/{{id}}"
        if _allows(entity, "create") and not entity.is_abstract:
            body, created = schemas.writing(entity, creates=True), schemas.row(entity)
            yield rows, "post", _operation(f"create{name}", name, "Create", {"201": created}, [_IDEMPOTENCY_KEY], body)
        if not _allows(entity, "read"):
            return
        row = schemas.row(entity)
        sort = _in_query("sort", TEXT, description="Fields, separated by commas. A leading - descends.")
        offset = _in_query("offset", {"type": "integer", "minimum": 0, "maximum": listing.MOST_SKIPPED})
        parameters = [sort, *self._paging, offset, *self._filters(entity)]
        yield rows, "get", _operation(f"list{name}", name, "List", {"200": _page(row)}, parameters)
        yield one, "get", _operation(f"get{name}", name, "Read", {"200": row}, [_ID])
        if _allows(entity, "update"):
            body = schemas.writing(entity, creates=False)
            yield one, "patch", _operation(f"update{name}", name, "Change some fields", {"200": row}, [_ID], body)
        if _allows(entity, "delete"):
            yield one, "delete", _operation(f"delete{name}", name, "Delete", {"204": None}, [_ID])
        tracking = [each for each in self._program.workflows.values() if each.entity in entity.lineage()]
        for workflow in tracking:
            for event in workflow.events.values():
                if _is_open(workflow, event):
                    is_shared = sum(event.name in each.events for each in tracking) > 1
                    label = f"{workflow.name}.{event.name}" if is_shared else event.name
                    operation = _operation(
                        f"raise{name}.{label}", name, f"Raise {event.name}", {"200": row, "202": row},
                        [_ID, _IDEMPOTENCY_KEY], schemas.arguments(event.parameters),
                    )  # fmt: skip
                    yield f"{one}/events/{label}", "post", operation

    def _filters(self, entity: Entity) -> Iterator[Part]:
        for name, field in entity.fields.items():
            value = self._schemas.present(listing.type_in_queries(field))
            for operator in listing.operators_of(field):
                parameter = name if operator == "eq" and name not in listing.PAGING else f"{name}.{operator}"
                if operator == "in":
                    yield _in_query(parameter, {"type": "array", "items": value, "minItems": 1}, explode=False)
                else:
                    yield _in_query(parameter, {"type": "boolean"} if operator == "null" else value)

    def _functions(self) -> Iterator[tuple[str, Part]]:
        for name in self._program.functions:
            if overloads := open_overloads(self._program, name):
                result = _any_of([self._schemas.result(each.returns) for each in overloads])
                takes_any = any(each.parameters for each in overloads)
                body = _any_of([self._schemas.arguments(each.parameters) for each in overloads]) if takes_any else None
                operation = _operation(f"call{name}", "Functions", name, {"200": result}, [_IDEMPOTENCY_KEY], body)
                yield f"/api/fn/{name}", {"post": operation}

    def _fixed(self) -> Part:
        entry = dict.fromkeys(("Entity", "Workflow", "State", "Slot", "Event"), TEXT)
        entry |= {"Item": record({"Id": GUID}, ["Id"]), "OpenedAt": INSTANT, "DueAt": or_null(INSTANT)}
        slots = _page(record(entry, list(entry)))
        status = record({"status": TEXT}, ["status"])
        link = [{"name": "token", "in": "path", "required": True, "schema": TEXT}, _IDEMPOTENCY_KEY]
        answer = _operation("answerLink", "Slots", "Answer a slot", {"200": status, "202": status}, link, record({}))
        return {
            "/api/inbox": {
                "get": _operation("inbox", "Slots", "The caller's open slots", {"200": slots}, self._paging)
            },
            "/callback/{token}": {"post": answer | {"security": []}},
            "/healthz": {"get": _operation("health", "Server", "Liveness", {"200": status}) | {"security": []}},
        }


def _page(item: JsonSchema) -> JsonSchema:
    return record({"items": {"type": "array", "items": item}, "next": or_null(TEXT)}, ["items", "next"])


def _any_of(schemas: list[JsonSchema]) -> JsonSchema:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
