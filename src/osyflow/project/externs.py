"""The Python functions that a project supplies for its `extern` declarations."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import traceback

from osyflow.project.errors import ProjectError

EXTERNS = "externs.py"


def load_externs(folder: Path) -> dict[str, Callable[..., Any]]:
    """Run the folder's `externs.py`, if it has one, and give its public callables by name.

    As for a script, the folder goes on `sys.path`, so the file can import the modules beside it.
    """
    path = folder.absolute() / EXTERNS
    if not path.is_file():
        return {}
    specification = importlib.util.spec_from_file_location("externs", path)
    assert specification is not None
    assert specification.loader is not None
    module = sys.modules["externs"] = importlib.util.module_from_spec(specification)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        specification.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        place = f"{folder / EXTERNS}{_line_in(path, error)}"
        raise ProjectError(f"{place}: loading it failed with {type(error).__name__}: {error}") from error
    return {name: value for name, value in vars(module).items() if callable(value) and not name.startswith("_")}


def _line_in(path: Path, error: BaseException) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return f":{lines[-1]}" if lines else ""
