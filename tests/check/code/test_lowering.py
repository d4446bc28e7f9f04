"""The forms that the checker lowers must mean what they do in C#. Each file holds Osy# tests, run on the engine."""

from pathlib import Path

import pytest

from osyflow.project import compile_sources
from osyflow.testing import run_tests

PROGRAMS = sorted(Path(__file__).with_name("lowered").glob("*.osy"))
assert PROGRAMS, "no programs found, so this suite would be skipped silently"


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program(program):
    text = program.read_text(encoding="utf-8")
    results = list(run_tests(compile_sources({program.name: text}, tests=True)))
    assert {result.name: result.failure for result in results if result.failure} == {}
    assert len(results) == text.count("[Test]")
