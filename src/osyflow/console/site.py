"""Routes each request to its page, once it has been let in, and turns failures into pages too."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from osyflow import diagram
from osyflow.app import App
from osyflow.app.worker import AppClosed
from osyflow.console import access, wording
from osyflow.console.pages import acting, data, overview, run, runs, signing
from osyflow.console.reading import Reader
from osyflow.console.visit import Visit
from osyflow.diagram.svg import Picture
from osyflow.library.errors import NotFoundException, OsyException
from osyflow.model.program import Workflow
from osyflow.operations import Operations
from osyflow.store.errors import StoreError

logger = logging.getLogger("osyflow")

Page = Callable[..., Response]

LARGEST_FORM = 1024 * 1024
_FORM_SECONDS = 30
_PAGE_THREADS = 4
_FOLDER = Path(__file__).parent
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {"content-security-policy": _POLICY, "x-content-type-options": "nosniff", "referrer-policy": "no-referrer"}
_FILES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
PAGES: tuple[tuple[str, str, Page], ...] = (
    ("GET", "/", overview.show_overview),
    ("GET", "/workflows/{name}", overview.show_workflow),
    ("GET", "/runs", runs.list_runs),
    ("GET", "/runs/{name}/{row_id}", run.show_run),
    ("GET", "/act", acting.ask),
    ("POST", "/act", acting.act),
    ("POST", "/jobs/retry", acting.retry_job),
    ("GET", "/data", data.list_entities),
    ("GET", "/data/{name}", data.list_rows),
    ("GET", "/data/{name}/new", data.show_form),
    ("POST", "/data/{name}/new", data.create_row),
    ("GET", "/data/{name}/{row_id}", data.show_row),
    ("POST", "/data/{name}/{row_id}/start", data.start_run),
    ("POST", "/sign-in", signing.sign_in),
    ("POST", "/sign-out", signing.sign_out),
)


class Site:
    patience = 0.08
    """How many seconds a page waits for its searches, before it says that they are still going on."""

    def __init__(self, app: App, verify: Callable[[str], Any], refusal: type[Exception]) -> None:
        self.app = app
        self.gate = access.Gate(verify, refusal)
        self.templates = _templates()
        self.picture: Callable[..., Picture] = lru_cache(256)(_picture)
        self._lock = Lock()
        self._reader: Reader | None = None
        self._operations: Operations | None = None
        # Actions wait for outside calls, so they must not use up the threads that draw pages.
        self._threads = {each: ThreadPoolExecutor(_PAGE_THREADS, "osyflow-console") for each in ("GET", "POST")}
        routes = [Route(path, self._endpoint(page), methods=[method]) for method, path, page in PAGES]
        routes += [Route(f"/static/{name}", partial(_file, name)) for name in _FILES]
        routes.append(Route("/{rest:path}", self._endpoint(_no_page), methods=["GET", "POST"]))
        self._router = Router(routes, redirect_slashes=False)

    @property
    def reader(self) -> Reader:
        with self._lock:
            self._reader = self._reader or Reader(self.app.connect)
            return self._reader

    @property
    def operations(self) -> Operations:
        with self._lock:
            self._operations = self._operations or Operations(self.app)
            return self._operations

    def close(self) -> None:
        for threads in self._threads.values():
            threads.shutdown(cancel_futures=True)
        for connected in (self._reader, self._operations):
            if connected is not None:
                connected.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
            await send(message)

        root = scope.get("root_path", "")
        path = f"{root}/{scope['path'].removeprefix(root).strip('/')}"
        await self._router({**scope, "path": path}, receive, send_guarded)

    def _endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            visit, posted = Visit(self, request), request.method == "POST"
            try:
                if not posted and "token" in visit.query:
                    return signing.follow_link(visit)
                await self._let_in(visit, is_open=page is signing.sign_in)
                if any("\0" in value for value in (*visit.query.values(), *visit.form.values())):
                    raise HTTPException(400, "Text cannot hold the character U+0000.")
                threads, answer = (
                    self._threads["POST" if posted else "GET"],
                    partial(page, visit, **request.path_params),
                )
                return await asyncio.get_running_loop().run_in_executor(threads, answer)
            except Exception as error:
                return _explain(visit, error)

        return respond

    async def _let_in(self, visit: Visit, *, is_open: bool) -> None:
        request = visit.request
        bearer = access.bearer_token(request)
        if not is_open:
            visit.token = self.gate.admit(bearer or request.cookies.get(access.cookie_name(request, "session"), ""))
        if request.method == "POST":
            access.refuse_other_sites(request)
            visit.form = await _read_form(request)
            if not is_open and not bearer:  # a browser sends a cookie unasked, but never that header
                access.require_proof(visit.token, visit.form.get("proof", ""))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    helpers = ("compact", "counted", "duration", "number", "relative", "short_id", "shortened", "value_text")
    templates.filters.update({name: getattr(wording, name) for name in helpers})
    for name in templates.list_templates():  # now, so that no page waits for its own to be compiled
        templates.get_template(name)
    return templates


def _picture(workflow: Workflow, *, with_notes: bool = False) -> Picture:
    return Picture(diagram.describe(workflow), with_notes=with_notes)


async def _file(name: str, request: Request) -> Response:
    return FileResponse(_FOLDER / "static" / name, media_type=_FILES[name], headers={"cache-control": "max-age=300"})


def _no_page(visit: Visit, rest: str) -> Response:
    raise NotFoundException("The console has no page at this address.")


async def _read_form(request: Request) -> QueryParams:
    body = bytearray()
    try:
        async with asyncio.timeout(_FORM_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > LARGEST_FORM:
                    raise HTTPException(413, f"A form may have at most {LARGEST_FORM:,} bytes.")
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, "The form did not arrive whole, so nothing was done.") from None
    return QueryParams(bytes(body))


def _explain(visit: Visit, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code in (401, 403):
        return signing.ask_for_token(visit, error.status_code, error.detail)
    if isinstance(error, HTTPException):
        status, title, detail = error.status_code, "That did not work", error.detail
    elif isinstance(error, NotFoundException):
        status, title, detail = 404, "Not found", str(error)
    elif isinstance(error, OsyException):
        status, title, detail = 400, "That did not work", str(error)
    elif isinstance(error, StoreError | AppClosed):
        status, title, detail = 503, "The database is not answering", str(error)
    else:
        logger.error("a page of the console failed", exc_info=error)
        status, title, detail = 500, "Something went wrong", "This is a fault in Osyflow. The server's log has more."
    return visit.render("error", status, title=title, detail=detail, code=status)
