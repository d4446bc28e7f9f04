"""`osy validate`, `lint`, `test` and `check`: the commands that leave every database as it is."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from osyflow import project
from osyflow.cli.output import complain, counted, show_diagnostics, show_json, wants_color

if TYPE_CHECKING:
    from osyflow.diagnostics import Diagnostic
    from osyflow.testing import Result

Report = dict[str, object]
"""What `--json` prints."""


def validate(arguments: Namespace) -> int:
    report: Report = {}
    return _finish(arguments, report, not _diagnose(arguments, report, warnings=False))


def lint(arguments: Namespace) -> int:
    report: Report = {}
    return _finish(arguments, report, not _diagnose(arguments, report, warnings=True))


def test(arguments: Namespace) -> int:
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
    diagnostics = [each for each in project.diagnose(files) if warnings or each.severity == "error"]
    if diagnostics or arguments.json:
        _show(arguments, report, diagnostics)
    else:
        print(f"No errors{' or warnings' * warnings} in {counted(len(files.sources), 'file')}.")
    return diagnostics


def _show(arguments: Namespace, report: Report, diagnostics: list[Diagnostic]) -> None:
    from osyflow.diagnostics import as_json

    if arguments.json:
        report["diagnostics"] = [as_json(diagnostic) for diagnostic in diagnostics]
    else:
        show_diagnostics(diagnostics, sys.stdout)


def _test(arguments: Namespace, report: Report) -> bool:
    compiled = project.load(arguments.path, tests=True)

    import msgspec

    from osyflow.testing import reports, run_tests

    results = []
    for result in run_tests(compiled, database=arguments.db, containing=arguments.k):
        results.append(result)
        if not arguments.json:
            _show_result(result)
    if not results:
        complain(f"no test's name contains '{arguments.k}'" if compiled.program.tests else "found no [Test] function")
    passed = sum(result.passed for result in results)
    if arguments.json:
        report.update(passed=passed, failed=len(results) - passed, tests=msgspec.to_builtins(results))
    else:
        print(f"\n{reports.summary(results)}" if results else reports.summary(results))
    if arguments.junit:
        file = Path(arguments.junit)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(reports.junit(compiled.program.name or arguments.path, results))
    return 0 < passed == len(results)


def _show_result(result: Result) -> None:
    from osyflow.testing.reports import describe

    verdict, style = ("ok  ", 32) if result.passed else ("FAIL", 31)
    print(f"\x1b[{style}m{verdict}\x1b[0m" if wants_color(sys.stdout) else verdict, result.name, flush=True)
    if result.failure:
        print("\n".join(f"     {line}".rstrip() for line in describe(result.failure).split("\n")), end="\n\n")
