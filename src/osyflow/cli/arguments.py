"""The commands and their options."""

import argparse
import os
from collections.abc import Sequence
from typing import Any
lazy from importlib.metadata import version

from osyflow.cli import operating_arguments, serving_arguments

STAGES = ("syntax", "typed", "python")

SQLITE = "sqlite:///"
_DATABASE = "sqlite:///FILE or postgresql://... (default: OSY_DB, or .osy/app.db in the project)"
_URL_STARTS = (SQLITE, "postgresql://", "postgres://")


class UsageError(Exception):
    """The command line is wrong in a way that only the command can see."""


class _ShowVersion(argparse.Action):
    """argparse's own action needs the version up front, and looking it up is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"osy {version('osyflow')}")
        parser.exit()


def _database_url(text: str) -> str:
    if not text.startswith(_URL_STARTS):
        # The text is not repeated, because it may hold a password.
        raise argparse.ArgumentTypeError("it, or OSY_DB, must be sqlite:///FILE or postgresql://USER@HOST/DATABASE")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def add_observability(to: argparse.ArgumentParser) -> None:
    """The options that `running.open_app` reads."""

    def add(option: str, choices: tuple[str, ...], default: str) -> None:
        variable = f"OSY_{option[2:].replace('-', '_').upper()}"

        def choice(text: str) -> str:
            if text.lower() not in choices:
                raise argparse.ArgumentTypeError(f"it, or {variable}, must be one of {', '.join(choices)}")
            return text.lower()

        purpose = f"{', '.join(choices)} (default: {variable}, or {default})"
        to.add_argument(option, type=choice, default=os.environ.get(variable) or default, help=purpose)

    add("--log-format", ("text", "json"), "text")
    add("--log-level", ("debug", "info", "warning", "error"), "info")
    to.add_argument("--trace", action="store_true", help="send a span for each step, as the OTEL_* variables say")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The result has `handler`, the module of this package and the function in it that run the command."""
    words = operating_arguments.action_first(words)
    chosen, _ = _build_parser().parse_known_args(words)
    rest = list(words)
    for name in chosen.parser.prog.split()[1:]:
        rest.remove(name)
    # Only a second pass, by the command's own parser, allows options between the optional PATH and what follows it.
    arguments: argparse.Namespace = chosen.parser.parse_intermixed_args(rest)
    return arguments


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="osy", description="Compile, test and run durable workflows written in Osy#.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        added.set_defaults(handler=(module, name), parser=added)
        added.add_argument(
            "path", nargs="?", default=".", metavar="PATH", help="a project's folder or one file (default: here)"
        )
        return added

    def add_database(to: argparse.ArgumentParser, purpose: str = _DATABASE) -> None:
        default = os.environ.get("OSY_DB") or None
        to.add_argument("--db", metavar="URL", type=_database_url, default=default, help=purpose)

    command("init", "initialising", "make a small project with a workflow and tests")
    validate = command("validate", "checking", "compile, and report every error")
    lint = command("lint", "checking", "report errors and warnings, and fail if there are any")
    test = command("test", "checking", "run the [Test] functions")
    check = command("check", "checking", "validate, lint and test")
    call = command("call", "running", "call a function, and print its result as JSON")
    worker = command("worker", "running", "do the workflows' due work until stopped")
    serving_arguments.add_serving(command, add_database, add_observability)
    deploy = command("deploy", "deploying", "make this program the database's version, and move its runs")
    deploy.add_argument("--plan", action="store_true", help="only report; exit with 1 if the deploy would be refused")
    deploy.add_argument("--allow-data-loss", action="store_true", help="let entities and fields with data be dropped")
    deploy.add_argument("--start-existing", action="store_true", help="let autostart workflows start existing rows")
    add_database(deploy)
    deploy.add_argument("--json", action="store_true", help="print JSON")
    doctor = command("doctor", "running", "check that a database's runs are consistent")
    graph = command("graph", "graphing", "print a workflow's state diagram")
    operating_arguments.add_runs(commands, add_database)
    operating_arguments.add_transfer(command, add_database)
    operating_arguments.add_stubs(command)
    purpose = "explain an error or a warning, or list them all"
    explain = commands.add_parser("explain", help=purpose, description=f"{purpose.capitalize()}.")
    explain.set_defaults(handler=("explaining", "explain"), parser=explain)
    explain.add_argument("code", nargs="?", metavar="CODE", help="as in brackets in the message: unknown-name")
    explain.add_argument("--json", action="store_true", help="print JSON")
    purpose = "serve an editor, over standard input and output"
    lsp = commands.add_parser("lsp", help=purpose, description=f"{purpose.capitalize()}.")
    lsp.set_defaults(handler=("editing", "lsp"), parser=lsp)
    lsp.add_argument("--stdio", action="store_true", help="changes nothing; some editors add it")
    inspect = command("inspect", "inspecting", "print a stage of the compiler's work")

    for each in (test, check):
        add_database(each, "test on this kind of database, without touching its data (default: OSY_DB, or SQLite)")
        each.add_argument("-k", metavar="TEXT", default="", help="run only the tests whose names contain TEXT")
        each.add_argument("--junit", metavar="FILE", help="also write a JUnit XML report")
        each.add_argument("--coverage", action="store_true", help="list the states, arms and clocks never reached")
        each.add_argument("--chaos", action="store_true", help="run each test again with a crash at each checkpoint")
        each.add_argument(
            "--max-crashes", type=_positive, default=200, metavar="N", help="for one test, with --chaos (default: 200)"
        )
    test.add_argument("--watch", action="store_true", help="run again whenever the source is saved")
    call.add_argument("function", metavar="FUNCTION")
    call.add_argument("--args", metavar="JSON", default="{}", help="an object that holds the arguments by name")
    call.add_argument("--as", dest="user", metavar="USER_ID", help="act as this principal (default: the system)")
    worker.add_argument("--until-idle", action="store_true", help="exit once nothing is due or held by another worker")
    for each in (call, worker, doctor):
        add_database(each)
    for each in (call, worker):
        each.add_argument("--deploy", action="store_true", help="first bring the database up to this program")
    graph.add_argument("workflow", nargs="?", metavar="WORKFLOW", help="needed if the program has several")
    graph.add_argument("--format", choices=("mermaid", "dot", "svg"), default="mermaid", help="default: mermaid")
    for each in (call, worker):
        add_observability(each)
    inspect.add_argument("--stage", choices=STAGES, default="python", help="what to print (default: python)")
    for each in (validate, lint, test, check, call, doctor):
        each.add_argument("--json", action="store_true", help="print JSON")
    return parser
