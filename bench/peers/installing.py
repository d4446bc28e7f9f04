"""Finding the peers, or installing them into a cache folder with pip, npm and micromamba."""

import os
import shutil
import sys
from pathlib import Path

import platformdirs

from bench.processes import run

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
RESTATE = "@restatedev/restate-server@1.8.1"
TEMPORAL = "temporalio-cli=1.7.0"
VARIABLES = """environment:
  BENCH_CACHE    where the peers are installed (default: osyflow-bench in the user's cache folder)
  BENCH_PYTHON   a Python that already has bench/peers/requirements.txt
  RESTATE_BIN    an existing restate-server
  TEMPORAL_BIN   an existing temporal (default: the one on PATH)"""


class Unavailable(Exception):
    """A peer cannot be had on this machine."""


def _cache() -> Path:
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_path("osyflow-bench")).resolve()


def _install(name: str, wanted: str, *commands: list[object]) -> None:
    """Run the commands, unless they have already succeeded for what is `wanted`."""
    receipt = _cache() / f"{name}.installed"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    if not shutil.which(str(commands[0][0])):
        raise Unavailable(f"installing it needs {commands[0][0]}, which is not on PATH")
    print(f"  installing {name} into {_cache()}", flush=True)
    _cache().mkdir(parents=True, exist_ok=True)
    for command in commands:
        run(*command)
    receipt.write_text(wanted)


def python() -> str:
    if given := os.environ.get("BENCH_PYTHON"):
        return given
    folder = _cache() / "python"
    interpreter = folder / "bin" / "python"
    create: list[object] = [sys.executable, "-m", "venv", "--clear", folder]
    _install("python", REQUIREMENTS.read_text(), create, [interpreter, "-m", "pip", "install", "-r", REQUIREMENTS])
    return str(interpreter)


def restate() -> str:
    if given := os.environ.get("RESTATE_BIN"):
        return given
    folder = _cache() / "restate"
    # The package's install script only reports the install to its makers.
    _install("restate", RESTATE, ["npm", "install", "--ignore-scripts", "--prefix", folder, RESTATE])
    for binary in folder.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"):
        return str(binary)
    raise Unavailable("its package has no server for this platform")


def temporal() -> str:
    if given := os.environ.get("TEMPORAL_BIN") or shutil.which("temporal"):
        return given
    folder = _cache() / "temporal"
    create: list[object] = ["micromamba", "create", "--yes", "--root-prefix", _cache() / "mamba", "--prefix", folder]
    _install("temporal", TEMPORAL, [*create, "--override-channels", "--channel", "conda-forge", TEMPORAL])
    return str(folder / "bin" / "temporal")
