"""`osy serve` and `osy token`."""

import os
import sys
from argparse import Namespace
from contextlib import closing, nullcontext
from ipaddress import ip_address
from typing import TYPE_CHECKING

import osyflow
from osyflow import project
from osyflow.cli.arguments import UsageError
from osyflow.cli.output import complain
from osyflow.cli.running import open_app
from osyflow.library.errors import FormatException, NotFoundException
from osyflow.library.parsing import parse_guid
lazy from osyflow.cli.deploying import reloading
lazy from osyflow.http import server
lazy from osyflow.http.tokens import Tokens

if TYPE_CHECKING:
    from socket import socket

    from osyflow.app import App
    from osyflow.http.api import Api

_SIGN_IN_SECONDS = 12 * 3600
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(arguments: Namespace) -> int:
    arguments.deploy |= arguments.reload
    compiled = project.load(arguments.path)
    try:
        listener = server.listen(arguments.host, arguments.port)
    except (OSError, UnicodeError) as error:
        raise project.ProjectError(f"cannot listen on {arguments.host}, port {arguments.port}: {error}") from None
    host, port = listener.getsockname()[:2]
    host = _LOOPBACK_OF.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with (
        listener,
        open_app(compiled, arguments, dispatcher=True, base_url=os.environ.get("OSY_BASE_URL") or url) as app,
        closing(app.asgi()) as api,
        reloading(app, arguments.path, compiled) if arguments.reload else nullcontext(),
    ):
        greeting = f"serving at {url} (Ctrl-C stops it)\n     the console: {url}/console{_sign_in(api, listener)}"
        server.run(api, listener, lambda: complain(greeting))
        complain("stopping once the steps in flight have finished. Signal again to stop at once.")
    return 0


def _sign_in(api: Api, listener: socket) -> str:
    """What follows the console's address. Logs get passed around, so a token that works from afar stays out of them."""
    if sys.stderr.isatty() or ip_address(listener.getsockname()[0]).is_loopback:
        return f"?token={api.tokens.issue(user=None, operator=True, seconds=_SIGN_IN_SECONDS)}"
    return " (sign in with `osy token --operator`)"


def token(arguments: Namespace) -> int:
    if arguments.user is None and not arguments.operator:
        raise UsageError("say whom the token is for, with --user ID, --operator or both")
    try:
        user = None if arguments.user is None else parse_guid(arguments.user)
    except FormatException:
        raise UsageError("--user must be the id of a principal row, which is a Guid") from None
    with _open_for_its_key(arguments) as app:
        if user is not None:
            _check_user(app, user)
        print(Tokens(app.engine.link_secret).issue(user=user, operator=arguments.operator, seconds=arguments.expires))
    return 0


def _open_for_its_key(arguments: Namespace) -> App:
    """A token must be had while the source differs from what is deployed, and also before the first start."""
    try:
        return osyflow.open(arguments.path, db=arguments.db, dispatcher=False, stored=True)
    except project.ProjectError:
        return osyflow.open(arguments.path, db=arguments.db, dispatcher=False)


def _check_user(app: App, user: str) -> None:
    principal = app.program.schema.principal
    if principal is None:
        raise project.ProjectError("the program has no users, since no entity is marked [Principal]")
    try:
        app.get(principal.name, user)
    except NotFoundException:
        complain(f"there is no {principal.name} {user}, so the server will refuse this token until there is")
