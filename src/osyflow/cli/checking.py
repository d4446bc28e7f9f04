"""`osy validate`, `lint`, `test` and `check`: the commands that leave every database as it is."""

import sys
from argparse import Namespace

from osyflow import project
from osyflow.cli.output import complain, counted, show_diagnostics, show_json
lazy from osyflow.cli.testing import run
lazy from osyflow.cli.watching import saves
lazy from osyflow.diagnostics import Diagnostic, as_json
lazy from osyflow.store.errors import StoreError

Report = dict[str, object]
"""What `--json` prints."""


def validate(arguments: Namespace) -> int:
    report: Report = {}
    diagnostics = _diagnose(arguments, report, warnings=False)
    return _finish(arguments, report, all(each.severity != "error" for each in diagnostics))


def lint(arguments: Namespace) -> int:
    report: Report = {}
    return _finish(arguments, report, not _diagnose(arguments, report, warnings=True))


def test(arguments: Namespace) -> int:
    return _watch(arguments) if arguments.watch else _test_once(arguments)


def _watch(arguments: Namespace) -> int:
    """Only an interrupt ends it."""
    project.find_files(arguments.path)  # a wrong path is not worth waiting on
    tried = None
    for _ in saves(arguments.path):
        try:
            if (sources := project.find_files(arguments.path, tests=True).sources) == tried:
                continue
            tried = sources
            _test_once(arguments)
        except (project.ProjectError, StoreError) as error:
            tried = None
            complain(str(error))
        sys.stdout.flush()
        complain("waiting for a file to be saved (Ctrl-C stops it)\n")
    return 0


def _test_once(arguments: Namespace) -> int:
    report: Report = {}
    try:
        succeeded = _test(arguments, report)
    except project.CompileError as error:
        _show(arguments, report, error.diagnostics)
        succeeded = False
    return _finish(arguments, report, succeeded)


def check(arguments: Namespace) -> int:
    report: Report = {}
    diagnostics = _diagnose(arguments, report, warnings=True)
    compiles = all(diagnostic.severity != "error" for diagnostic in diagnostics)
    return _finish(arguments, report, compiles and _test(arguments, report) and not diagnostics)


def _finish(arguments: Namespace, report: Report, succeeded: bool) -> int:
    if arguments.json:
        show_json({"ok": succeeded, **report})
    return 0 if succeeded else 1


def _diagnose(arguments: Namespace, report: Report, warnings: bool) -> list[Diagnostic]:
    files = project.find_files(arguments.path, tests=True)
    # That part of the source was skipped is no lint, so it is always said.
    diagnostics = [
        each for each in project.diagnose(files) if warnings or each.severity == "error" or each.code == "page-skipped"
    ]
    if diagnostics or arguments.json:
        _show(arguments, report, diagnostics)
    else:
        print(f"No errors{' or warnings' * warnings} in {counted(len(files.sources), 'file')}.")
    return diagnostics


def _show(arguments: Namespace, report: Report, diagnostics: list[Diagnostic]) -> None:
    if arguments.json:
        report["diagnostics"] = [as_json(diagnostic) for diagnostic in diagnostics]
    else:
        show_diagnostics(diagnostics, sys.stdout)


def _test(arguments: Namespace, report: Report) -> bool:
    compiled = project.load(arguments.path, tests=True)

    return run(compiled, arguments, report)
