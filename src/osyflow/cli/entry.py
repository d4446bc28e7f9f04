"""Runs a command, and turns whatever stops it into a message and an exit status."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
lazy import traceback

from osyflow.cli.arguments import UsageError, parse
from osyflow.cli.output import complain, show_diagnostics
lazy from osyflow.library.errors import OsyException, name_of, stack_trace
lazy from osyflow.observability.logs import environment_secrets
lazy from osyflow.project import CompileError, ProjectError
lazy from osyflow.store.errors import StoreError

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_MOST_CALLS_SHOWN = 20


def main(words: Sequence[str] | None = None) -> int:
    """`words` defaults to the process's arguments."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Collecting while modules load, and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    arguments = parse(sys.argv[1:] if words is None else words)
    try:
        module, function = arguments.handler
        status: int = getattr(importlib.import_module(f"osyflow.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except UsageError as error:
        arguments.parser.error(str(error))
    except KeyboardInterrupt:
        complain("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout again at exit, and would report the same error there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("OSY_TRACEBACK"):
            raise
        _report(error)
        return 1
    return status


def _report(error: Exception) -> None:
    if isinstance(error, CompileError):
        show_diagnostics(error.diagnostics, sys.stderr)
    elif isinstance(error, OsyException):
        calls = stack_trace(error).splitlines()
        if len(calls) > _MOST_CALLS_SHOWN:
            calls[_MOST_CALLS_SHOWN:] = [f"   and {len(calls) - _MOST_CALLS_SHOWN} more calls"]
        complain(environment_secrets().printable("\n".join([f"{name_of(type(error))}: {error}", *calls])))
    elif isinstance(error, OSError) and error.filename and error.strerror:
        complain(f"{error.filename}: {error.strerror.lower()}")
    elif isinstance(error, ProjectError | StoreError | OSError):
        complain(str(error))
    else:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        complain(
            f"a fault in osyflow itself: {type(error).__name__}: {error} ({frame.filename}:{frame.lineno})\n"
            "Please report it, with the output of the same command under OSY_TRACEBACK=1."
        )
