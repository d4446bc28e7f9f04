from pathlib import Path

import pytest

from osyflow import project
from osyflow.testing import reports, run_tests

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program_passes_its_own_tests(program, database_url):
    results = list(run_tests(project.load(program, tests=True), database=database_url))
    assert results
    failures = [f"{result.name}: {reports.describe(result.failure)}" for result in results if result.failure]
    assert not failures, "\n\n".join(failures)
