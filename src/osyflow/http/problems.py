"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus
from typing import TYPE_CHECKING

import msgspec

from osyflow.app.worker import AppClosed
from osyflow.http.messages import Response
from osyflow.library import errors
from osyflow.store.errors import StoreError

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow.http")

PROBLEM = "application/problem+json"
RETRY_SOON = (("retry-after", "1"),)
_LONGEST_DETAIL = 2000

_STATUSES: dict[type, int] = {
    errors.ValidationException: 400,
    errors.RequirementsNotMet: 400,
    errors.ArgumentException: 400,
    errors.FormatException: 400,
    errors.JsonException: 400,
    errors.OverflowException: 400,
    errors.NotAuthorized: 403,
    errors.UnauthorizedAccessException: 403,
    errors.NotFoundException: 404,
    errors.ConflictException: 409,
}
_GENERAL = (errors.OsyException, errors.InvalidOperationException, errors.NotSupportedException)


class Problem(errors.OsyException):
    """A refusal that only HTTP has. It is an Osy# exception so that it passes through the engine as it is."""

    def __init__(self, status: int, code: str, detail: str, headers: tuple[tuple[str, str], ...] = ()) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.headers = headers


def unauthenticated(detail: str) -> Problem:
    return Problem(401, "Unauthenticated", detail, (("www-authenticate", "Bearer"),))


def unavailable(code: str, detail: str) -> Problem:
    return Problem(503, code, detail, RETRY_SOON)


def respond_to(error: Exception, engine: Engine, *, from_arm: bool = False) -> Response:
    """The response for what stopped a request. The cause of a 5xx goes to the log, and never to the caller.

    `from_arm` says that the request raised an event, whose arm may refuse it with an exception of a general class.
    """
    problem = _classify(error, engine, from_arm)
    detail = engine.secrets.printable(str(problem))
    if len(detail) > _LONGEST_DETAIL:
        detail = detail[:_LONGEST_DETAIL] + "..."
    title = HTTPStatus(problem.status).phrase
    document = {"type": "about:blank", "title": title, "status": problem.status, "code": problem.code, "detail": detail}
    return Response(problem.status, msgspec.json.encode(document).decode(), PROBLEM, problem.headers)


def _classify(error: Exception, engine: Engine, from_arm: bool) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, AppClosed):
        return unavailable("Closing", "The server is stopping.")
    if isinstance(error, StoreError):
        logger.warning("a request failed: %s", engine.secrets.printable(str(error)))
        return unavailable("DatabaseUnavailable", "The database did not answer. A write may or may not have landed.")
    if not isinstance(error, errors.OsyException):
        logger.error("internal error in a request", exc_info=error)
        return Problem(500, "InternalError", "The server failed. Its log has the cause.")
    name = errors.name_of(type(error))
    status = next((_STATUSES[cls] for cls in type(error).__mro__ if cls in _STATUSES), None)
    if status is not None or type(error) in engine.program.types.values():
        return Problem(status or 400, name, str(error))
    if from_arm and type(error) in _GENERAL and error.__cause__ is None:  # one with a cause is Python's, in disguise
        logger.info("an event was refused: %s", engine.secrets.printable(error.m_ToString()))
        return Problem(400, name, str(error))
    logger.error("a request failed: %s", engine.secrets.printable(error.m_ToString()))
    status = 502 if isinstance(error, errors.ExternalServiceException) else 500
    return Problem(status, name, "The application failed. The server's log has the cause.")
