"""`osy stubs`."""

from argparse import Namespace
from pathlib import Path

from osyflow import project
from osyflow.stubs import HEADER, generate


def stubs(arguments: Namespace) -> int:
    compiled = project.load(arguments.path)
    text = generate(compiled.program)
    if arguments.output == "-":
        print(text, end="")
        return 0
    file = Path(arguments.output or compiled.folder / "osy_app.py")
    if file.is_file() and (old := file.read_bytes()) and not old.startswith(HEADER.encode()):
        raise project.ProjectError(f"{file} was not written by osy stubs. Delete it, or name another file with -o.")
    file.write_text(text, encoding="utf-8")
    print(f"Wrote {file}. Open the app with {file.stem}.open(...) to have its calls checked.")
    return 0
