"""Each file of `programs` holds Osy# tests. Those with entities run on both databases."""

import re
from pathlib import Path

import pytest

from osyflow import project
from osyflow.testing import reports, run_tests

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
WITH_ROWS = [path for path in PROGRAMS if re.search(r"^entity ", path.read_text(encoding="utf-8"), re.MULTILINE)]
assert WITH_ROWS


def passes_its_tests(path, database=None):
    results = list(run_tests(project.load(path, tests=True), database=database))
    failures = [f"{result.name}: {reports.describe(result.failure)}" for result in results if result.failure]
    assert not failures, "\n\n".join(failures)
    assert len(results) == len(re.findall(r"\[Test[](]", path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    passes_its_tests(path)


@pytest.mark.parametrize("path", WITH_ROWS, ids=lambda path: path.stem)
def test_program_on_postgresql(path, postgres_url):
    passes_its_tests(path, postgres_url)
