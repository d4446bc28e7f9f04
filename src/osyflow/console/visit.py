"""One request for a page, and all that a page needs to answer it."""

import re
import time
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from osyflow.console import access
from osyflow.console.reading import Answer, Reader
from osyflow.engine.world import to_datetime
from osyflow.store.protocol import Row, Store

if TYPE_CHECKING:
    from osyflow.console.site import Site

is_id = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE).fullmatch


class Visit:
    """`program` and `version` stay the same for the whole page, even if a deploy lands meanwhile."""

    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.app = site.app
        self.request = request
        self.query = request.query_params
        self.form = QueryParams()
        self.token = ""
        """The operator's, once it has been checked."""
        current = site.app.engine.versions.current
        self.program, self.version = current.program, current.number
        self.now = site.app.engine.world.now()
        self._deadline = time.monotonic() + site.patience

    @property
    def reader(self) -> Reader:
        return self.site.reader

    def ask[Value](self, question: Hashable, search: Callable[[Store], Value]) -> Answer[Value]:
        """As `Reader.ask`. All of a page's searches share the site's patience."""
        return self.reader.ask((self.version, question), search, self._deadline)

    def ask_sql(self, sql: str, parameters: Sequence[Any] = ()) -> Answer[list[Row]]:
        return self.ask((sql, *map(repr, parameters)), lambda store: store.read(sql, parameters))

    def url(self, *segments: str, **query: Any) -> str:
        """Of a page of the console. Empty values are left out of the query."""
        path = "".join(f"/{quote(segment, safe='')}" for segment in segments)
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{quote(self.request.scope.get('root_path', '')) + path or '/'}{given and f'?{given}'}"

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        notice = unquote(self.request.cookies.get(access.cookie_name(self.request, "notice"), ""))
        page = self.site.templates.get_template(f"{template}.html").render(
            visit=self,
            url=self.url,
            program=self.program,
            now=to_datetime(self.now),
            proof=access.form_proof(self.token),
            notice=notice,
            **values,
        )
        # Osy# text can hold half of a surrogate pair.
        response = HTMLResponse(page.encode(errors="replace"), status)
        if notice:
            access.set_cookie(self.request, response, "notice", "")
        return response

    def go_to(self, url: str, notice: str = "") -> Response:
        """The notice is shown once, on that page."""
        response = RedirectResponse(url, 303)
        if notice:
            access.set_cookie(self.request, response, "notice", quote(notice))
        return response
