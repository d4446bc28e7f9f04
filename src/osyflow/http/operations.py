"""What each route of `/api` does. All of it runs on the engine's thread, as the request's caller."""

from typing import Any, ClassVar
from urllib.parse import quote

from osyflow.app import arguments, requests
from osyflow.data import ANONYMOUS, Row, UnitOfWork
from osyflow.engine import events
from osyflow.engine.caller import Caller
from osyflow.engine.records import Details
from osyflow.http import documents, listing
from osyflow.http.identity import unknown_user
from osyflow.http.messages import Request, Response
from osyflow.http.settings import HttpSettings
from osyflow.library import json
from osyflow.library.errors import FormatException, NotAuthorized, NotFoundException, ValidationException
from osyflow.library.parsing import parse_guid
from osyflow.model.program import Function, Program
from osyflow.model.schema import Entity


class Operation:
    """One request's work. `open`, then `run`, then a commit, then `respond`. After a lost race they run again."""

    guards_itself: ClassVar[bool] = False
    """Its effect is a workflow's step, which the engine keeps from happening twice."""
    raises_event: ClassVar[bool] = False
    """What its arm throws is the answer to the caller."""
    key: str | None = None
    """What stands for the request's `Idempotency-Key`, if it has one."""

    def __init__(self, request: Request, settings: HttpSettings) -> None:
        self.request = request
        self.settings = settings

    def open(self, context: Caller) -> None:
        """Check the caller, and look names up in the program as it is now."""
        context.request = self.request
        unit = context.unit
        if unit.user_id is not None and unit.current_user() is None:
            raise unknown_user()

    def run(self, context: Caller) -> Any:
        raise NotImplementedError

    def respond(self, result: Any) -> Response:
        return Response(200, json.to_json(result))

    def perform(self, context: Caller) -> Any:
        self.open(context)
        return self.run(context)


class ListInbox(Operation):
    def run(self, context: Caller) -> Any:
        program = context.program
        return listing.list_inbox(context.unit, program, self.request.query(), self.settings.max_page_rows)


class _OnEntity(Operation):
    entity: Entity

    def open(self, context: Caller) -> None:
        super().open(context)
        self.entity = requests.entity_named(context.program, self.request.parts[1])
        context.starts_at_once = False

    def row(self, unit: UnitOfWork) -> Any:
        wanted = self.request.parts[2]
        try:
            wanted = parse_guid(wanted)
        except FormatException:
            raise NotFoundException(f"{self.entity.name} {wanted} was not found. An id is a Guid.") from None
        return arguments.find(unit, self.entity, wanted)

    def values(self, unit: UnitOfWork, entity: Entity, row: Row | None) -> dict[str, Any]:
        """The body's fields, less those that only repeat what a GET gave, or that the platform fills in."""
        members = self.request.members()
        if members.pop(documents.TYPE_MEMBER, entity.name) != entity.name:
            raise ValidationException(f"'{documents.TYPE_MEMBER}' must be '{entity.name}', or be left out.")
        if "Id" in members and (row is None or str(members.pop("Id")).lower() != row.id):
            raise ValidationException("A row's Id is chosen by the server, and cannot change.")
        for name, value in list(members.items()):
            field = entity.fields.get(name)
            if field is None:
                raise documents.unknown_member(entity, name)
            # A masked field and a hidden reference both read as null, and sending that back must not clear them.
            if field.stamp or (value is None and row is not None and getattr(row, f"m_{name}") is None):
                del members[name]
        return arguments.field_values(unit, entity, members)

    def respond(self, result: Any) -> Response:
        return Response(200, json.to_json(documents.row_document(result)))


class ListRows(_OnEntity):
    def run(self, context: Caller) -> Any:
        return listing.list_rows(context.unit, self.entity, self.request.query(), self.settings.max_page_rows)

    def respond(self, result: Any) -> Response:
        return Response(200, json.to_json(result))


class CreateRow(_OnEntity):
    def run(self, context: Caller) -> Any:
        if self.entity.is_abstract:
            raise ValidationException(f"{self.entity.name} is abstract. Create one of its subtypes.")
        return context.unit.create(self.entity, self.values(context.unit, self.entity, None))

    def respond(self, result: Any) -> Response:
        location = quote(f"{self.request.root}/api/{self.entity.name}/{result.id}")
        return Response(201, json.to_json(documents.row_document(result)), headers=(("location", location),))


class GetRow(_OnEntity):
    def run(self, context: Caller) -> Any:
        return self.row(context.unit)


class UpdateRow(_OnEntity):
    def run(self, context: Caller) -> Any:
        row = self.row(context.unit)
        requests.assign(row, self.values(context.unit, row.entity, row))
        return row


class DeleteRow(_OnEntity):
    def run(self, context: Caller) -> None:
        self.row(context.unit).delete()

    def respond(self, result: Any) -> Response:
        return Response(204)


class RaiseEvent(_OnEntity):
    guards_itself = True
    raises_event = True

    def run(self, context: Caller) -> tuple[Row, bool]:
        context.starts_at_once = True
        row = self.row(context.unit)
        qualifier, _, name = self.request.parts[4].rpartition(".")
        workflow = requests.workflow_of(context, row.entity, qualifier or None, name)
        try:
            values = arguments.bind(context.unit, name, workflow.events[name].parameters, (), self.request.members())
        except ValidationException, NotFoundException:
            # One who may not raise the event at all is told that, and nothing about its parameters.
            bare = context.new_job("event", (row.id, workflow.name), Details(name, public=True))
            events.authorize(context.unit, workflow, bare, context.unit.user_id or ANONYMOUS)
            raise
        return row, context.deliver(context.event_job(workflow.name, row, name, values, self.key, public=True))

    def respond(self, result: Any) -> Response:
        row, was_heard = result
        return Response(200 if was_heard else 202, json.to_json(documents.row_document(row)))


class CallFunction(Operation):
    function: Function
    members: dict[str, Any]

    def open(self, context: Caller) -> None:
        super().open(context)
        name = self.request.parts[2]
        overloads = open_overloads(context.program, name)
        if not overloads:
            raise _no_such_function(context.program, name)
        # A function without parameters may be a webhook, whose body is not its arguments and need not be JSON.
        self.members = self.request.members() if len(overloads) > 1 or overloads[0].parameters else {}
        if len(overloads) > 1:
            fitting = [each for each in overloads if arguments.mismatch(each.parameters, (), self.members) is None]
            if len(fitting) > 1:
                raise ValidationException(f"The arguments' names fit {len(fitting)} overloads of {name}.")
            overloads = fitting or overloads
        self.function = overloads[0]

    def run(self, context: Caller) -> Any:
        function = self.function
        return function.code(*arguments.bind(context.unit, function.name, function.parameters, (), self.members))

    def respond(self, result: Any) -> Response:
        return Response(200, documents.result_json(result, self.function.returns))


def open_overloads(program: Program, name: str) -> list[Function]:
    return [each for each in program.functions.get(name, ()) if each.open_to_http and not each.only_in_workflows]


def _no_such_function(program: Program, name: str) -> Exception:
    if name in program.functions:
        return NotAuthorized(f"{name} is not open to HTTP. Give it [Authorize(...)] or [AllowAnonymous].")
    known = (each for each in program.functions if open_overloads(program, each))
    return NotFoundException(arguments.unknown("function", name[:100], known))
