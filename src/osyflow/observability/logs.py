"""Log lines for people or for machines. Each that arises in a step names its run."""

import json
import logging
import os
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from osyflow.engine.secrets import Secrets
from osyflow.library.context import current

if TYPE_CHECKING:
    from osyflow.engine.records import RunKey

_SECRET_PREFIX = "OSY_SECRET_"
_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "color_message"}

step_logger = logging.getLogger("osyflow.steps")


def run_id(key: RunKey) -> str:
    """The name by which logs, spans and `osy runs` know a run."""
    return f"{key[1]}:{key[0]}"


def environment_secrets() -> Secrets:
    """Every `OSY_SECRET_*`, whether or not a program declares it."""
    names = [name.removeprefix(_SECRET_PREFIX) for name in os.environ if name.startswith(_SECRET_PREFIX)]
    return Secrets(names, lambda name: os.environ.get(_SECRET_PREFIX + name))


class Formatter(logging.Formatter):
    """Hides the value of every `OSY_SECRET_*`, whoever logs it. Format on the thread that logs, to get the run."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._printable = environment_secrets().printable

    def format(self, record: logging.LogRecord) -> str:
        extras = {name: value for name, value in vars(record).items() if name not in _STANDARD and value is not None}
        key = getattr(current.get(None), "key", None)
        if "row_id" in extras and "workflow" in extras:
            key = (extras["row_id"], extras["workflow"])
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        fields: dict[str, Any] = {
            "time": moment,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().rstrip(),
        }
        if key is not None:
            fields |= {"run_id": run_id(key), "workflow": key[1], "row_id": key[0]}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        fields = {
            name: value if isinstance(value, int | float) else self._printable(str(value))
            for name, value in (fields | extras | fields).items()
        }
        if self._as_json:
            return json.dumps(fields)
        run = f" [{fields['run_id']}]" if key else ""
        # Indented, so that text with a line break in it cannot pass for an entry of its own.
        text = "\n    ".join([*fields["message"].splitlines(), *fields.get("exception", "").splitlines()])
        return f"{moment} {record.levelname}{run} {text}"


def configure(format: str = "text", level: str = "info") -> None:
    """Send all logging to standard error, unless the application has set up logging of its own."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(as_json=format == "json"))
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, logging.getLevelName(level.upper())))
    logging.getLogger("osyflow").setLevel(level.upper())


def log_step(key: RunKey, kind: str, began_at: int, seconds: float, error: str | None) -> None:
    """A step listener that logs at the level `debug`."""
    extra = {"row_id": key[0], "workflow": key[1], "kind": kind, "seconds": seconds, "error": error}
    step_logger.debug("%s step %s after %.1f ms", kind, "failed" if error else "ended", seconds * 1000, extra=extra)
