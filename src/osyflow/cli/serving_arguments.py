"""The options of `osy serve` and `osy token`."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

Option = Callable[[ArgumentParser], None]

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise ArgumentTypeError("it must be a number from 0 to 65535")
    return int(text)


def _lifetime(text: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,8})([smhd]?)", text)
    if found is None:
        raise ArgumentTypeError("it must be like 90s, 15m, 12h or 30d")
    return int(found[1]) * _SECONDS[found[2]]


def add_serving(command: Callable[[str, str, str], ArgumentParser], add_database: Option, add_logs: Option) -> None:
    serve = command("serve", "serving", "serve the HTTP API, and do the workflows' due work")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=_port, default=8000, help="0 takes any free one (default: 8000)")
    serve.add_argument("--deploy", action="store_true", help="first bring the database up to this program")
    serve.add_argument("--reload", action="store_true", help="deploy at the start, and whenever the source is saved")
    add_database(serve)
    add_logs(serve)
    token = command("token", "serving", "print a bearer token for the HTTP API")
    token.add_argument("--user", metavar="ID", help="the principal row that it acts as")
    token.add_argument("--operator", action="store_true", help="let it open /console and /metrics")
    token.add_argument("--expires", type=_lifetime, default="12h", metavar="TIME", help="such as 30d (default: 12h)")
    add_database(token)
