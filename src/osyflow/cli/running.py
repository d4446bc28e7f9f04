"""`osy call`, `worker` and `doctor`: the commands that open the application's database."""

import logging
import signal
import sys
import threading
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

import msgspec

import osyflow
from osyflow import project
from osyflow.cli.arguments import UsageError
from osyflow.cli.output import counted, show_json
lazy from osyflow.diagnostics import suggest
lazy from osyflow.observability import logs

if TYPE_CHECKING:
    from osyflow.app import App
    from osyflow.engine.engine import StepListener

logger = logging.getLogger("osyflow")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def json_object(text: str) -> str:
    """The text of `--args`, once it is known to be an object."""
    try:
        msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f'--args must be a JSON object, such as {{"name": "value"}}: {error}') from error
    return text


def call(arguments: Namespace) -> int:
    json_object(arguments.args)
    compiled = project.load(arguments.path)
    if arguments.function not in compiled.program.functions:
        nearest = suggest(arguments.function, compiled.program.functions)
        advice = f" Did you mean '{nearest}'?" if nearest else ""
        raise project.ProjectError(f"the program has no function '{arguments.function}'.{advice}")
    output = sys.stdout
    # What an extern prints must not end up in the JSON.
    with redirect_stdout(sys.stderr), open_app(compiled, arguments, dispatcher=False) as app:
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
        logger.info("stopping once the steps in flight have finished. Signal again to stop at once.")

    for number in _STOP_SIGNALS:
        signal.signal(number, ask_to_stop)
    with open_app(project.load(arguments.path), arguments, dispatcher=True) as app:
        if not arguments.until_idle:
            logger.info("the worker is running. Press Ctrl-C to stop it.")
        app.work(until_idle=arguments.until_idle, stop=stop)
    return 0


def doctor(arguments: Namespace) -> int:
    with open_stored(arguments.path, arguments) as app:
        breaches = app.doctor()
    if arguments.json:
        show_json({"ok": not breaches, "breaches": breaches})
    else:
        print(*breaches, f"Found {counted(len(breaches), 'problem')}." if breaches else "No problems found.", sep="\n")
    return 1 if breaches else 0


def open_app(compiled: project.Compiled, arguments: Namespace, dispatcher: bool, **settings: Any) -> App:
    """With the project's externs, and with the logs and spans that the options of `add_observability` ask for."""
    logs.configure(arguments.log_format, arguments.log_level)
    listeners: list[StepListener] = [logs.log_step] * (arguments.log_level == "debug")
    if arguments.trace:
        try:
            from osyflow.observability import tracing

            listeners.append(tracing.span_maker(tracing.otlp_provider(compiled.program.name)))
        except ImportError as error:
            raise project.ProjectError("--trace needs OpenTelemetry: pip install 'osyflow[otel]'") from error
    return osyflow.open(
        compiled,
        db=arguments.db,
        externs=project.load_externs(compiled.folder),
        dispatcher=dispatcher,
        deploy=arguments.deploy,
        step_listeners=listeners,
        **settings,
    )


def open_stored(path: str, arguments: Namespace, *, runs_code: bool = False) -> App:
    """The database's own version, whatever the source on disk says. It deploys nothing, and does no due work."""
    project_path = Path(path)
    if not project_path.exists():
        raise project.ProjectError(f"{path}: there is no such file or folder")
    logs.configure()
    externs = project.load_externs(project_path if project_path.is_dir() else project_path.parent) if runs_code else {}
    return osyflow.open(path, db=arguments.db, externs=externs, dispatcher=False, stored=True)
