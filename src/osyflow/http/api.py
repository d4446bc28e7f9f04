"""The ASGI application."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from osyflow.console import Console
from osyflow.engine import caller
from osyflow.http import links, operations
from osyflow.http.admission import Admission, Disconnected
from osyflow.http.idempotency import Ledger
from osyflow.http.identity import Authenticator, caller_of
from osyflow.http.messages import Asgi, Receive, Request, Response, Scope, Send
from osyflow.http.operations import Operation
from osyflow.http.problems import Problem, respond_to, unauthenticated
from osyflow.http.settings import HttpSettings
from osyflow.http.tokens import NOBODY, Identity, Tokens
from osyflow.library.errors import NotAuthorized, NotFoundException, OsyException
from osyflow.model.program import Program
from osyflow.observability.metrics import CONTENT_TYPE, Metrics
from osyflow.project import ProjectError
lazy from osyflow.http import openapi

if TYPE_CHECKING:
    from osyflow.app import App

Methods = dict[str, type[Operation]]

_FUNCTION: Methods = {"POST": operations.CallFunction}
_INBOX: Methods = {"GET": operations.ListInbox}
_ROWS: Methods = {"GET": operations.ListRows, "POST": operations.CreateRow}
_ROW: Methods = {"GET": operations.GetRow, "PATCH": operations.UpdateRow, "DELETE": operations.DeleteRow}
_EVENT: Methods = {"POST": operations.RaiseEvent}
_LINK: Methods = {"GET": links.ShowLink, "POST": links.AnswerLink}
_PAGES = (["healthz"], ["openapi.json"], ["metrics"])


def _route(parts: list[str]) -> Methods:
    match parts:
        case ["api", "fn", _]:
            return _FUNCTION
        case ["api", "inbox"]:
            return _INBOX
        case ["api", _]:
            return _ROWS
        case ["api", _, _]:
            return _ROW
        case ["api", _, _, "events", _]:
            return _EVENT
        case ["callback", _]:
            return _LINK
    raise NotFoundException("There is no such route. /openapi.json lists them.")


def _not_allowed(*methods: str) -> Problem:
    return Problem(405, "MethodNotAllowed", f"This route takes {', '.join(methods)}.", (("allow", ", ".join(methods)),))


class Api:
    """Serves an app, and never closes it. Use it from one event loop at a time."""

    def __init__(self, app: App, **settings: Any) -> None:
        self._app = app
        self.tokens = Tokens(app.engine.link_secret)
        try:
            self._settings = HttpSettings.load(**settings)
            self._authenticator = Authenticator(self.tokens, self._settings, app.program.schema)
        except ValueError as error:
            raise ProjectError(str(error)) from None
        self._admission = Admission(self._settings)
        self._ledger = Ledger()
        self._metrics = Metrics(app)
        self._described: tuple[Program, str, Response] | None = None
        self._console = Console(app, self.tokens.verify, Problem)
        self.mounts: dict[str, Asgi] = {"console": self._console}
        """Other apps, by the first segment of their paths. They authenticate their own requests."""

    def close(self) -> None:
        self._console.close()
        self._metrics.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await _decline(scope, receive, send)
            return
        request = Request(scope)
        if request.parts and (mounted := self.mounts.get(request.parts[0])):
            await mounted({**scope, "root_path": f"{request.root}/{request.parts[0]}"}, receive, send)
            return
        try:
            response = await (self._page(request) if request.parts in _PAGES else self._operate(request, receive))
        except Disconnected:
            return
        except Exception as error:
            response = respond_to(error, self._app.engine)
        await response.send(send)

    async def _operate(self, request: Request, receive: Receive) -> Response:
        methods = _route(request.parts)
        operation = methods.get("GET" if request.method == "HEAD" else request.method)
        if operation is None:
            raise _not_allowed(*methods)
        self._admission.enter()
        try:
            # A link is its own credential, and whoever calls back may send an Authorization that is not for us.
            authorization = None if methods is _LINK else request.header("authorization")
            identity = NOBODY if authorization is None else await self._authenticator.identify(authorization)
            if request.method in ("POST", "PATCH"):
                await self._admission.read_body(request, receive)
            work = partial(self._perform, operation(request, self._settings), identity)
            response: Response = await self._app.submit_to_loop(work, asyncio.get_running_loop())
            return response
        except OsyException as error:
            return respond_to(error, self._app.engine, from_arm=operation.raises_event)
        finally:
            self._admission.leave(request)

    def _perform(self, operation: Operation, identity: Identity) -> Response:
        engine, request = self._app.engine, operation.request
        user = caller_of(engine, identity)
        key = request.header("idempotency-key") if request.method == "POST" else None
        if key is not None:
            return self._ledger.perform(engine, user, key, operation)
        return caller.call(engine, user, operation.perform, operation.respond)

    async def _page(self, request: Request) -> Response:
        """These need nothing of the engine's thread, so they answer however busy that is."""
        if request.method not in ("GET", "HEAD"):
            raise _not_allowed("GET")
        if request.parts == ["healthz"]:
            return Response(200, '{"status":"ok"}')
        if request.parts == ["openapi.json"]:
            return self._describe(request.root)
        authorization = request.header("authorization")
        if authorization is None:
            raise unauthenticated("This needs an operator's token, which `osy token --operator` prints.")
        if not (await self._authenticator.identify(authorization)).is_operator:
            raise NotAuthorized("This needs an operator's token.")
        return Response(200, (await asyncio.to_thread(self._metrics.render)).decode(), CONTENT_TYPE)

    def _describe(self, root: str) -> Response:
        program = self._app.program
        if self._described is None or self._described[:2] != (program, root):
            self._described = (program, root, Response(200, openapi.describe(program, root, self._settings)))
        return self._described[2]


async def _decline(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
        return
    for event in ("startup", "shutdown"):
        await receive()
        await send({"type": f"lifespan.{event}.complete"})
