"""`Idempotency-Key`: a request's effects happen once, and every repeat gets the first response.

A key's record is inserted by the same commit as the request's first change, so the database lets only one attempt
land, whichever server makes it. The result is saved by the same commit as the last change, and the response just after.
If the server dies between those two, a repeat builds the response from the saved result. A request that fails having
changed nothing leaves no record.

An event or a link is answered by a workflow's step. There the run's own record of used keys does the guarding, and
only the response is kept here.
"""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from osyflow.engine import caller
from osyflow.engine.caller import Caller
from osyflow.engine.records import to_json
from osyflow.engine.signals import Outage
from osyflow.http.messages import Response
from osyflow.http.operations import Operation
from osyflow.http.problems import RETRY_SOON, Problem, respond_to
from osyflow.library.errors import OsyException, ValidationException
from osyflow.store.engine_tables import REQUEST
from osyflow.store.writes import Insert, Update, Write

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

LONGEST_KEY = 255
_MICROSECONDS = 1_000_000
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 1.0
_KEYS_BETWEEN_SWEEPS = 100

_GET = "SELECT fingerprint, created_at, response FROM osy_request WHERE id = ?1"
_DELETE_ONE = "DELETE FROM osy_request WHERE id = ?1 AND created_at = ?2"
_DELETE_EXPIRED = (
    "DELETE FROM osy_request WHERE created_at < ?1"
    " AND id IN (SELECT id FROM osy_request WHERE created_at < ?1 ORDER BY created_at LIMIT 1000)"
)


class _Outcome(msgspec.Struct, omit_defaults=True):
    result: Any = None
    """The operation's result, packed."""
    response: Response | None = None


class _Record(msgspec.Struct):
    fingerprint: str
    created_at: int
    outcome: _Outcome


class _Taken(BaseException):
    """Another server's attempt has landed."""


class Ledger:
    """One server's way to the records. Only use it on a fiber."""

    def __init__(self) -> None:
        self._keys = 0

    def perform(self, engine: Engine, user: str, key: str, operation: Operation) -> Response:
        if not 0 < len(key) <= LONGEST_KEY:
            raise ValidationException(f"An Idempotency-Key must have from 1 to {LONGEST_KEY} characters.")
        attempt = _Attempt(engine, user, key, operation)
        self._keys += 1
        if self._keys % _KEYS_BETWEEN_SWEEPS == 1:
            engine.database.transact([(_DELETE_EXPIRED, (attempt.expired_before,))])
        turn = (REQUEST.name, attempt.id)
        if not engine.contests.take(turn, attempt.deadline):
            raise _in_progress()
        try:
            return attempt.respond()
        finally:
            engine.contests.give_back(turn)


class _Attempt:
    def __init__(self, engine: Engine, user: str, key: str, operation: Operation) -> None:
        self._engine = engine
        self._user = user
        self._operation = operation
        request = operation.request
        self.id = operation.key = hashlib.sha256(msgspec.json.encode([user, request.parts, key])).hexdigest()
        self._fingerprint = hashlib.sha256(request.body).hexdigest()
        self._patience = engine.settings.wait_seconds + _GRACE_SECONDS
        self.deadline = engine.scheduler.monotonic() + self._patience
        self._now = engine.world.now()
        self.expired_before = self._now - int(operation.settings.idempotency_seconds * _MICROSECONDS)
        self._context: Caller | None = None

    def respond(self) -> Response:
        while True:
            record = self._read()
            if record is None:
                with suppress(_Taken):
                    return self._perform()
            elif record.fingerprint != self._fingerprint:
                raise Problem(409, "IdempotencyKeyReused", "This Idempotency-Key was used with a different body.")
            elif (response := record.outcome.response) is not None:
                caller.call(self._engine, self._user, self._operation.open, bool)
                return msgspec.structs.replace(response, headers=(*response.headers, ("idempotent-replayed", "true")))
            elif self._may_yet_finish(record):
                self._engine.scheduler.sleep(_POLL_SECONDS)
            elif record.outcome.result is not None:
                return self._recover(record)
            else:
                raise _in_progress()

    def _read(self) -> _Record | None:
        for fingerprint, created_at, outcome in self._engine.database.read(_GET, (self.id,)):
            if created_at >= self.expired_before:
                return _Record(fingerprint, created_at, msgspec.json.decode(outcome or "{}", type=_Outcome))
            self._engine.database.transact([(_DELETE_ONE, (self.id, created_at))])
        return None

    def _may_yet_finish(self, record: _Record) -> bool:
        age = (self._engine.world.now() - record.created_at) / _MICROSECONDS
        return age < self._patience and self._engine.scheduler.monotonic() < self.deadline

    def _perform(self) -> Response:
        operation = self._operation
        work = operation.perform if operation.guards_itself else self._claim_and_run
        try:
            response = caller.call(self._engine, self._user, work, operation.respond)
        except OsyException as error:
            # Writes are cleared when they land, and the claim is the first of them.
            if self._context is None or any(isinstance(write, Insert) for write in self._context.writes):
                if self._read() is not None:
                    raise _Taken from None
                raise
            response = respond_to(error, self._engine)
        outcome = _Outcome(response=response)
        with suppress(Outage):  # the work is done, and its caller should hear so
            self._engine.database.commit([self._insert(outcome) if operation.guards_itself else self._update(outcome)])
        return response

    def _claim_and_run(self, context: Caller) -> Any:
        if self._context is not None and self._read() is not None:
            raise _Taken
        self._context = context
        context.writes.append(self._insert(_Outcome()))
        result = self._operation.perform(context)
        with suppress(OsyException):  # what cannot be saved is only lost if the server dies in the next moment
            context.writes.append(self._update(_Outcome(result=context.pack([result]))))
        return result

    def _recover(self, record: _Record) -> Response:
        def unpack(context: Caller) -> Any:
            self._operation.open(context)
            return context.unpack(record.outcome.result)[0]

        return caller.call(self._engine, self._user, unpack, self._operation.respond)

    def _insert(self, outcome: _Outcome) -> Write:
        return Insert(REQUEST, (self.id, self._fingerprint, self._now, to_json(outcome).decode()))

    def _update(self, outcome: _Outcome) -> Write:
        return Update(REQUEST, (self.id,), {"response": to_json(outcome).decode()})


def _in_progress() -> Problem:
    detail = "A request with this Idempotency-Key is still running, or was cut short after committing part of its work."
    return Problem(409, "RequestInProgress", detail, RETRY_SOON)
