"""Runs each program in programs/, with common.osy beside it, on both databases."""

from pathlib import Path

import pytest

from osyflow.project import compile_sources
from osyflow.testing import reports, run_tests

COMMON = Path(__file__).with_name("common.osy")
PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS, "no programs found"


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program(program, database_url):
    compiled = compile_sources({file.name: file.read_text(encoding="utf-8") for file in (COMMON, program)}, tests=True)
    results = list(run_tests(compiled, database=database_url))
    assert results
    if failures := [f"{result.name}\n{reports.describe(result.failure)}" for result in results if result.failure]:
        pytest.fail("\n\n".join(failures), pytrace=False)
