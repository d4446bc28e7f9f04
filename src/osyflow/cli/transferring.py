"""`osy import` and `osy export`."""

import io
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import msgspec
lazy from tqdm import tqdm

import osyflow
from osyflow import project, transfer
from osyflow.cli.arguments import UsageError
from osyflow.cli.output import complain, counted, show_json
from osyflow.cli.running import open_stored
from osyflow.transfer.options import no_progress

_BINARY_TABLES = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


@contextmanager
def _progress_bar(size: int | None = None, *, wanted: bool = True) -> Iterator[transfer.Progress]:
    """A bar for each stage, on a terminal only. `size` is the number of bytes to read."""
    if not (wanted and sys.stderr.isatty()):
        yield no_progress
        return
    bars: dict[str, Any] = {}
    with ExitStack() as shown:

        def progress(stage: str, done: int, total: int | None) -> None:
            if stage not in bars:
                shown.close()
                total, unit = (size, "B") if stage == "reading" else (total, " rows")
                bars[stage] = shown.enter_context(
                    tqdm(desc=stage, total=total, unit=unit, unit_scale=True, leave=False)
                )
            bars[stage].update(done - bars[stage].n)

        yield progress


def _format(arguments: Namespace, file: str) -> str:
    if Path(file).suffix.lower() in _BINARY_TABLES:
        raise project.ProjectError(f"{file}: a workbook cannot be used. Use CSV, which Excel saves as 'CSV UTF-8'.")
    return arguments.format or transfer.format_of(file) or "csv"


def import_file(arguments: Namespace) -> int:
    given = {name: getattr(arguments, name) for name in transfer.Options.__struct_fields__}
    given |= {"format": _format(arguments, arguments.file), "ignore": tuple(arguments.ignore)}
    given["encoding"] = "utf-8-sig" if arguments.encoding == "utf-8" else arguments.encoding
    options = transfer.Options(**{name: value for name, value in given.items() if value is not None})
    try:
        with (
            open(sys.stdin.fileno() if arguments.file == "-" else arguments.file, "rb") as source,
            osyflow.open(arguments.path, arguments.db, dispatcher=False, deploy=arguments.deploy) as app,
            _progress_bar(os.fstat(source.fileno()).st_size or None) as progress,
        ):
            count = transfer.import_rows(app, arguments.entity, source, options, progress)
    except transfer.ImportRefused as refused:
        _show_refusal(arguments, refused, options.format)
        return 1
    if arguments.json:
        show_json({"ok": True, "rows": count, "imported": 0 if options.dry_run else count})
    elif options.dry_run:
        print(f"No problems in {counted(count, 'row')}. Nothing was written.")
    else:
        print(f"Imported {counted(count, 'row')} of {arguments.entity}.")
    return 0


def _show_refusal(arguments: Namespace, refused: transfer.ImportRefused, format: str) -> None:
    if arguments.json:
        problems = msgspec.to_builtins(refused.problems)
        show_json({"ok": False, "imported": 0, "problem_count": refused.count, "problems": problems})
        return
    for problem in refused.problems:
        # A JSON array may be all on one line.
        row = f", row {problem.row}" if format == "json" and problem.row else ""
        name = problem.column or ""
        column = f", column {name if name.isprintable() else repr(name)}" if name else ""
        print(f"{arguments.file}: line {problem.line}{row}{column}: {problem.message}", file=sys.stderr)
    rest = f" The first {len(refused.problems)} are shown (--max-problems)." * (refused.count > len(refused.problems))
    complain(f"found {counted(refused.count, 'problem')}, so nothing was imported.{rest}")


def export_file(arguments: Namespace) -> int:
    path, entity, file = arguments.path, arguments.entity, arguments.file
    if file is None and not entity.isidentifier() and path.isidentifier():
        path, entity, file = ".", path, entity  # `osy export Entity FILE`
    if file and arguments.output:
        raise UsageError("give the file once: as FILE, or with --output")
    file = file or arguments.output or "-"
    format = _format(arguments, file)
    try:
        with (
            open_stored(path, arguments) as app,
            _output(file, arguments.encoding) as output,
            _progress_bar(wanted=file != "-" or not sys.stdout.isatty()) as progress,
        ):
            count = transfer.export_rows(app, entity, output, format, progress)
    except UnicodeEncodeError as error:
        sign = error.object[error.start]
        raise project.ProjectError(f"{arguments.encoding} has no {sign!r}. Use --encoding utf-8-sig.") from None
    if file != "-":
        print(f"Exported {counted(count, 'row')} of {entity} to {file}.")
    return 0


@contextmanager
def _output(name: str, encoding: str) -> Iterator[TextIO]:
    """An ordinary file is replaced only once the export is whole."""
    file = Path(name)
    if name == "-":
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding=encoding, errors="strict", newline="")
        yield sys.stdout
    elif (file.exists() and not file.is_file()) or not file.parent.is_dir():
        with file.open("w", encoding=encoding, newline="") as output:
            yield output
    else:
        file = file.resolve()
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            with draft.open("x", encoding=encoding, newline="") as output:
                if file.exists():
                    shutil.copymode(file, draft)
                yield output
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
