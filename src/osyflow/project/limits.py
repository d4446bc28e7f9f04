"""The limits on source text. Each is raised by an environment variable."""

import os

from osyflow.project.errors import ProjectError

SOURCE_BYTES = "OSY_MAX_SOURCE_BYTES"
NESTING = "OSY_MAX_NESTING"

_DEFAULTS = {SOURCE_BYTES: 10 * 1024 * 1024, NESTING: 200}


def limit(name: str) -> int:
    text = os.environ.get(name)
    if not text:
        return _DEFAULTS[name]
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 0):
        raise ProjectError(f"{name} must be a whole number greater than zero, and is {text!r}")
    return int(text)
