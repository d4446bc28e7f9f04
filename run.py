"""Installs Osyflow into .venv beside this file, and runs one task there. It needs nothing but Python.

python run.py example     an order that waits, survives a kill, and compensates
python run.py test ...    the tests; further words go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {  # the extras that each needs, and its arguments to Python
    "example": ("", ["examples/fulfilment/demo.py"]),
    "test": ("[dev]", ["-m", "pytest"]),
}


def install(extras):
    """Does nothing if these extras were installed from the present pyproject.toml."""
    stamp, wanted = ENVIRONMENT / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing osyflow{extras} into .venv", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}"]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed.")
    stamp.write_bytes(wanted)


def main(task="", *more):
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("Osyflow needs Python 3.15 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    extras, arguments = TASKS[task]
    install(extras)
    return subprocess.call([PYTHON, *arguments, *more], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
