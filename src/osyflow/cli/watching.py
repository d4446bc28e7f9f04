"""Waiting for a project's files to be saved."""

import threading
from collections.abc import Iterator
from pathlib import Path

lazy import watchfiles

from osyflow.project.externs import EXTERNS

_QUIET_MILLISECONDS = 500


def saves(path: str, stop: threading.Event | None = None) -> Iterator[set[str]]:
    """The names of the files in each burst of changes that may concern the project, until `stop` is set.

    The first set comes as soon as the watch has begun, and may be empty. Nothing saved after it is missed.
    """

    def matters(_: watchfiles.Change, changed: str) -> bool:
        # A folder that is moved is reported without its files.
        name = Path(changed).name
        return name.lower().endswith(".osy") or name == EXTERNS or "." not in name

    is_folder = Path(path).is_dir()
    # The folder is watched even for one file, since editors save by replacing it.
    batches = watchfiles.watch(
        path if is_folder else Path(path).parent,
        watch_filter=matters,
        stop_event=stop,
        recursive=is_folder,
        rust_timeout=_QUIET_MILLISECONDS,
        yield_on_timeout=True,
    )
    for number, changes in enumerate(batches):
        if changes or number == 0:
            yield {Path(changed).name for _, changed in changes}
