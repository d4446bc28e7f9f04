"""The options of `osy runs`, `import`, `export` and `stubs`."""

import argparse
import codecs
from collections.abc import Callable, Sequence
from datetime import timedelta, tzinfo
from typing import Any
lazy from zoneinfo import ZoneInfo

lazy from osyflow.operations.filters import parse_duration

ACTIONS = {
    "list": "list runs, newest first",
    "show": "show a run's history and what it is waiting for",
    "raise": "raise an event on runs",
    "retry": "make failed steps, handlers and schedules due now",
    "stop": "stop runs, letting them clean up",
    "terminate": "end runs where they stand, running none of their code",
    "prune": "drop the history of runs that have ended",
}
_FORMATS = ("csv", "json", "jsonl")
_DATE_STYLES = ("day-first", "month-first", "excel")

Command = Callable[[str, str, str], argparse.ArgumentParser]


def action_first(words: Sequence[str]) -> list[str]:
    """So that `osy runs PATH list` and `osy runs --db URL list` work too."""
    ordered = list(words)
    if ordered[:1] == ["runs"] and (action := next((word for word in ordered if word in ACTIONS), None)):
        ordered.remove(action)
        ordered.insert(1, action)
    return ordered


def _duration(text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and lowest <= int(text) < 2**31 - 1):
            raise argparse.ArgumentTypeError(f"it must be a whole number, from {lowest} to about two billion")
        return int(text)

    return number


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError, UnicodeError:
        raise argparse.ArgumentTypeError(f"'{name}' is no encoding. Try utf-8, cp1252 or utf-16") from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    sign = "\t" if text in ("tab", "\\t") else text
    if len(sign) != 1 or sign in '" \r\n':
        raise argparse.ArgumentTypeError("it must be one character, such as ';', or the word tab")
    return sign


def _dates(text: str) -> str:
    if text not in _DATE_STYLES and "%" not in text:
        raise argparse.ArgumentTypeError(f"it must be {', '.join(_DATE_STYLES)}, or a pattern such as %d/%m/%y")
    return text


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise argparse.ArgumentTypeError(f"'{name}' is no time zone. Name one such as Europe/Oslo") from None


def add_runs(commands: Any, add_database: Callable[[argparse.ArgumentParser], None]) -> None:
    runs = commands.add_parser("runs", help="list, show and act on runs", description="List, show and act on runs.")
    actions = runs.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, purpose in ACTIONS.items():
        words = {"list": "[PATH]", "show": "[PATH] ID", "raise": "[PATH] [ID ...] EVENT"}.get(name, "[PATH] [ID ...]")
        each = actions.add_parser(
            name, help=purpose, description=f"{purpose.capitalize()}.", prog=f"osy runs {name}",
            usage=f"%(prog)s {words} [options]",
        )  # fmt: skip
        each.set_defaults(handler=("runs", "runs"), action=name, parser=each)
        each.add_argument("words", nargs="*", metavar="PATH, ID", help="the project (default: here), and rows' ids")
        add_database(each)
        each.add_argument("--json", action="store_true", help="print JSON")
        each.add_argument("--workflow", metavar="NAME", help="only the runs of this workflow")
        if name != "show":
            _add_filters(each, name)


def _add_filters(to: argparse.ArgumentParser, action: str) -> None:
    to.add_argument("--state", metavar="NAME", help="only runs in this state")
    to.add_argument("--status", action="append", help="Running, Faulted, Succeeded, Failed or Cancelled; may repeat")
    since = "ended (default: 30d)" if action == "prune" else "started"
    to.add_argument("--older-than", metavar="AGE", type=_duration, help=f"such as 90s, 12h or 30d, since it {since}")
    if action != "prune":
        to.add_argument("--newer-than", metavar="AGE", type=_duration, help="since it started")
        to.add_argument("--idle-for", metavar="AGE", type=_duration, help="since it last changed")
        to.add_argument("--failing", action="store_true", help="only runs with a failed step, even one being retried")
    if action == "list":
        to.add_argument("--limit", metavar="N", type=_at_least(0), help="0 for all (default: 50, or 1000 with --json)")
        to.add_argument("--after", metavar="RUN", help="go on from this run, as the previous page names it")
        to.add_argument("--count", action="store_true", help="print only how many there are")
        to.add_argument("--jobs", action="store_true", help="list failed handlers and schedules instead")
    else:
        to.add_argument("--all", action="store_true", help="act on every run that the action applies to")
        to.add_argument("--dry-run", action="store_true", help="only say what would be acted on")
    if action == "raise":
        to.add_argument("--event", metavar="EVENT", help="the event, unless it is the last argument")
        to.add_argument("--args", metavar="JSON", default="{}", help="an object that holds its arguments by name")
        to.add_argument("--key", metavar="TEXT", help="a run that has had this key does nothing")
    if action == "retry":
        to.add_argument("--job", metavar="NAME", help="the failed jobs of this handler or schedule")
        to.add_argument("--jobs", action="store_true", help="every failed handler and schedule")


def add_transfer(command: Command, add_database: Callable[[argparse.ArgumentParser], None]) -> None:
    importing = command("import", "transferring", "add an entity's rows from a file: all of them, or none")
    exporting = command("export", "transferring", "write an entity's rows as CSV, JSON or JSON Lines")
    for each, function in ((importing, "import_file"), (exporting, "export_file")):
        each.set_defaults(handler=("transferring", function))
        each.add_argument("entity", metavar="ENTITY")
        add_database(each)
        each.add_argument("--format", choices=_FORMATS, help="default: by the file's name, or else csv")
        each.add_argument("--encoding", type=_encoding, default="utf-8", help="default: utf-8")
    exporting.add_argument("file", nargs="?", metavar="FILE", help="default: standard output")
    exporting.add_argument("-o", "--output", metavar="FILE", help="the same as FILE")
    exporting.add_argument("--json", dest="format", action="store_const", const="json", help="as --format json")
    add = importing.add_argument
    add("file", metavar="FILE", help="or - for standard input")
    add("--delimiter", type=_delimiter, help="default: what the header uses of , ; | and tab")
    add("--decimal", choices=("point", "comma"), help="the numbers' decimal mark")
    add("--dates", metavar="STYLE", type=_dates, help=f"{', '.join(_DATE_STYLES)}, or a strptime pattern")
    add("--zone", type=_zone, help="the time zone of times that name none (default: UTC)")
    add("--skip", metavar="N", type=_at_least(0), help="pass over this many lines at the top")
    add("--ignore", metavar="COLUMN", action="append", default=[], help="leave a column out; may repeat")
    add("--keep-total", action="store_true", help="import a last row that looks like a row of totals")
    add("--max-problems", metavar="N", type=_at_least(1), help="how many to list (default: 100)")
    add("--max-row", metavar="N", type=_at_least(1), help="the most characters in a row (default: 16,777,216)")
    add("--dry-run", action="store_true", help="check everything, and write nothing")
    add("--deploy", action="store_true", help="first bring the database up to this program")
    add("--json", action="store_true", help="print the result as JSON")


def add_stubs(command: Command) -> None:
    stubs = command("stubs", "stubbing", "write Python types for the app's entities, events and functions")
    stubs.add_argument("-o", "--output", metavar="FILE", help="or - to print (default: osy_app.py in the project)")
