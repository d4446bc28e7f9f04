from pathlib import Path

import pytest

from osyflow import project
from osyflow.testing import reports, run_tests

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_the_library_behaves_as_the_program_expects(program):
    results = list(run_tests(project.load(program, tests=True)))
    assert results
    assert [f"{result.name}: {reports.describe(result.failure)}" for result in results if result.failure] == []
