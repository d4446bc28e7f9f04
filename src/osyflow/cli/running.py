"""`osy call`, `worker` and `doctor`: the commands that open the application's database."""

from __future__ import annotations

import logging
import signal
import sys
import threading
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import msgspec

import osyflow
from osyflow import project
from osyflow.cli.arguments import SQLITE, UsageError
from osyflow.cli.output import complain, counted, show_json

if TYPE_CHECKING:
    from osyflow.app import App

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def call(arguments: Namespace) -> int:
    try:
        msgspec.json.decode(arguments.args, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f'--args must be a JSON object, such as {{"name": "value"}}: {error}') from error
    compiled = project.load(arguments.path)
    if arguments.function not in compiled.program.functions:
        from osyflow.diagnostics import suggest

        nearest = suggest(arguments.function, compiled.program.functions)
        advice = f" Did you mean '{nearest}'?" if nearest else ""
        raise project.ProjectError(f"the program has no function '{arguments.function}'.{advice}")
    output = sys.stdout
    # What an extern prints must not end up in the JSON.
    with redirect_stdout(sys.stderr), _open(compiled, arguments, dispatcher=False) as app:
        print(app.call_json(arguments.function, arguments.args, user=arguments.user), file=output, flush=True)
    return 0


def worker(arguments: Namespace) -> int:
    stop = threading.Event()

    def ask_to_stop(number: int, frame: FrameType | None) -> None:
        for each in _STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        # Setting the event here could deadlock: the interrupted code may hold its lock.
        threading.Thread(target=announce_stop, daemon=True).start()

    def announce_stop() -> None:
        stop.set()
        complain("stopping once the steps in flight have finished. Signal again to stop at once.")

    for number in _STOP_SIGNALS:
        signal.signal(number, ask_to_stop)
    with _open(project.load(arguments.path), arguments, dispatcher=True) as app:
        if not arguments.until_idle:
            complain("the worker is running. Press Ctrl-C to stop it.")
        app.work(until_idle=arguments.until_idle, stop=stop)
    return 0


def doctor(arguments: Namespace) -> int:
    compiled = project.load(arguments.path)
    url = arguments.db or project.default_database(compiled.folder)
    # Opening would make an empty database, and a mistyped name would then get a clean bill of health.
    if url.startswith(SQLITE) and not Path(file := url.removeprefix(SQLITE)).exists():
        raise project.ProjectError(f"there is no database at {file}")
    with _open(compiled, arguments, dispatcher=False, runs_code=False) as app:
        breaches = app.doctor()
    if arguments.json:
        show_json({"ok": not breaches, "breaches": breaches})
    else:
        print(*breaches, f"Found {counted(len(breaches), 'problem')}." if breaches else "No problems found.", sep="\n")
    return 1 if breaches else 0


def _open(compiled: project.Compiled, arguments: Namespace, dispatcher: bool, runs_code: bool = True) -> App:
    externs = project.load_externs(compiled.folder) if runs_code else {}
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("osyflow").setLevel(logging.INFO)
    return osyflow.open(
        compiled,
        db=arguments.db,
        externs={name: externs[name] for name in compiled.program.externs if name in externs},
        dispatcher=dispatcher,
        deploy=runs_code and arguments.deploy,
    )
