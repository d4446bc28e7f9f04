"""Callback links. A token names a slot's visit and is signed, so nothing is stored until it is used."""

import base64
import hmac
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from osyflow.engine import renaming
from osyflow.engine.records import Details, RunKey
from osyflow.library.errors import ConflictException, JsonException, NotFoundException, ValidationException
from osyflow.model.program import Event
lazy from osyflow.library import json

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity
    from osyflow.engine.step import Step

_SIGNATURE_BYTES = 16


def _token(activity: Activity, claim: bytes) -> str:
    signature = hmac.digest(activity.engine.link_secret.encode(), claim, "sha256")[:_SIGNATURE_BYTES]
    return base64.urlsafe_b64encode(signature + claim).decode().rstrip("=")


def make_link(step: Step, slot: str) -> str:
    claim = "/".join((*step.key, str(step.run.visit), step.state.name, slot)).encode()
    return f"{step.engine.settings.base_url.rstrip('/')}/callback/{_token(step, claim)}"


def read_link(activity: Activity, token: str | None, body: str | None) -> tuple[RunKey, Details]:
    """The run that a token belongs to, and the event that it raises there."""
    key, event, details = open_link(activity, token)
    values = activity.pack(_arguments(activity, key, event, body))
    names = tuple(each.name for each in event.parameters)
    return key, replace(details, values=values, parameters=names)


def open_link(activity: Activity, token: str | None) -> tuple[RunKey, Event, Details]:
    """What a token is for. Whether it has been used, or its visit has ended, is not looked at."""
    try:
        claim = base64.urlsafe_b64decode(f"{token}==")[_SIGNATURE_BYTES:]
        is_ours = hmac.compare_digest(_token(activity, claim), str(token))
    except ValueError:
        is_ours = False
    if not is_ours:
        raise NotFoundException("The link is not known.")
    row_id, name, visit, state, slot = claim.decode().split("/")
    renames = activity.engine.versions.renames
    key = renaming.run_key(renames, (row_id, name))
    if key[1] not in activity.program.workflows:
        raise ConflictException("The link is no longer valid: its workflow is gone.")
    workflow = activity.workflow_of(key, activity.peek_run(key))
    state = renames.members.get(workflow.enum.__qualname__, {}).get(state, state)
    used, slot = f"link/{visit}/{slot}", renaming.event(renames, key[1], slot)
    slots = workflow.states[state].slots if state in workflow.states else ()
    event = next((workflow.events[each.event] for each in slots if each.name == slot), None)
    if event is None:
        raise ConflictException("The link is no longer valid: its slot is gone.")
    return key, event, Details(event.name, trusted=True, key=used, link=(int(visit), state, slot))


def _arguments(activity: Activity, key: RunKey, event: Event, body: str | None) -> list[Any]:
    """A link stands for its own row only. Any other that the answer names must be readable by the caller."""

    def find_row(kind: Any, row_id: str) -> Any:
        with activity.as_system() if row_id == key[0] else nullcontext():
            return activity.unit.find(kind.cls.entity, row_id)

    try:
        members = json.parse(body) if body and body.strip() else {}
        if not isinstance(members, dict):
            raise ValidationException(f"The answer to '{event.name}' must be a JSON object.")
        given = {name.casefold(): value for name, value in members.items()}
        arguments = []
        for parameter in event.parameters:
            if parameter.name.casefold() in given:
                arguments.append(
                    json.from_data(given[parameter.name.casefold()], parameter.type, find_row, parameter.name)
                )
            elif parameter.default is not None or parameter.type.takes_null:
                arguments.append(parameter.default() if parameter.default else None)
            else:
                raise ValidationException(f"The answer to '{event.name}' needs '{parameter.name}'.")
    except (JsonException, msgspec.DecodeError) as error:
        raise ValidationException(f"The answer to '{event.name}' is not valid: {error}") from None
    return arguments
