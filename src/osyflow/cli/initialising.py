"""`osy init`."""

import os
import shlex
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from osyflow.project import ProjectError

_SOURCES = ("app.osy", "tests.osy")


def init(arguments: Namespace) -> int:
    folder = Path(arguments.path)
    if os.path.lexists(folder) and not folder.is_dir():
        raise ProjectError(f"{folder} is not a folder. Name a folder, new or old, for the project.")
    for name in _SOURCES:
        if os.path.lexists(folder / name):
            raise ProjectError(f"{folder / name} already exists, so nothing was written. Name another folder.")
    templates = {name: name for name in _SOURCES}
    if not os.path.lexists(folder / ".gitignore"):
        templates[".gitignore"] = "gitignore"
    folder.mkdir(parents=True, exist_ok=True)
    for name, template in templates.items():
        with (folder / name).open("xb") as file:
            file.write((files("osyflow.cli") / "template" / template).read_bytes())
        print(f"Wrote {folder / name}")
    print("\nNext:")
    if folder != Path():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  osy check            # compile, lint and test\n  osy serve --reload   # the HTTP API and the console")
    return 0
