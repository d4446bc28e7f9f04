"""The test run of `osy test` and `osy check`, with its coverage and its crashes."""

import sys
from argparse import Namespace
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import msgspec

from osyflow.cli.output import complain, counted, wants_color
from osyflow.testing import Result, reports, run_tests
from osyflow.testing.coverage import Coverage
lazy from osyflow.testing.chaos import distinct, run_chaos

if TYPE_CHECKING:
    from osyflow.cli.checking import Report
    from osyflow.project import Compiled


def run(compiled: Compiled, arguments: Namespace, report: Report) -> bool:
    """Print the results, or with `--json` put them in the report. Tells whether all went well."""
    coverage = Coverage(compiled.program) if arguments.coverage else None
    results = []
    for result in run_tests(compiled, database=arguments.db, containing=arguments.k, probe=coverage):
        results.append(result)
        if not arguments.json:
            _show_verdict(result.name, None if result.failure is None else reports.describe(result.failure))
    if not results:
        complain(f"no test's name contains '{arguments.k}'" if compiled.program.tests else "found no [Test] function")
    passed = sum(result.passed for result in results)
    if arguments.json:
        report.update(passed=passed, failed=len(results) - passed, tests=msgspec.to_builtins(results))
    else:
        print(f"\n{reports.summary(results)}" if results else reports.summary(results))
    if coverage is not None and arguments.json:
        report["coverage"] = msgspec.to_builtins(coverage.parts())
    elif coverage is not None:
        print(f"\n{reports.describe_coverage(coverage.parts())}")
    crashed = _crash(compiled, results, arguments, report) if arguments.chaos and passed else []
    if arguments.junit:
        file = Path(arguments.junit)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(reports.junit(compiled.program.name or arguments.path, results + crashed))
    return 0 < passed == len(results) and all(result.passed for result in crashed)


def _crash(compiled: Compiled, results: list[Result], arguments: Namespace, report: Report) -> list[Result]:
    """Gives one more result for each test that passed, which has the first failure that a crash caused."""
    if not arguments.json:
        print("\nWith a crash at each checkpoint in turn:")
    outcomes = []
    for outcome in run_chaos(compiled, results, most_crashes=arguments.max_crashes, database=arguments.db):
        outcomes.append(outcome)
        if not arguments.json:
            tried = counted(outcome.checkpoints, "checkpoint")
            if outcome.checkpoints > arguments.max_crashes:
                tried = f"{outcome.crashes} of {tried}; see --max-crashes"
            _show_verdict(f"{outcome.name} ({tried})", reports.describe_differences(outcome))
    repeats = distinct([repeat for outcome in outcomes for repeat in outcome.repeats])
    crashes, changed = sum(each.crashes for each in outcomes), sum(len(each.differences) for each in outcomes)
    if arguments.json:
        chaos = {"crashes": crashes, "differences": changed, "repeats": repeats, "tests": outcomes}
        report["chaos"] = msgspec.to_builtins(chaos)
    else:
        print(f"\n{reports.describe_repeats(repeats)}\n")
        print(f"{crashes} crash{'' if crashes == 1 else 'es'}, {changed} changed a test's result")
    return [outcome.as_result() for outcome in outcomes]


def _show_verdict(name: str, problem: str | None) -> None:
    verdict, style = ("FAIL", 31) if problem else ("ok  ", 32)
    print(f"\x1b[{style}m{verdict}\x1b[0m" if wants_color(sys.stdout) else verdict, name, flush=True)
    if problem:
        print(indent(problem, "     "), end="\n\n")
