"""Each file of `programs` holds Osy# tests, which run on the real engine."""

from pathlib import Path

import pytest

from osyflow.emit import structured
from osyflow.linker import link
from osyflow.project import compile_sources, stages
from osyflow.testing import run_tests

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS


@pytest.mark.parametrize("form", ["nested", "flat"])
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path, form, monkeypatch):
    source = path.read_text(encoding="utf-8")
    compiled = compile_sources({path.name: source}, tests=True)
    if form == "flat":
        # The form that deeply nested code falls back on must mean the same.
        monkeypatch.setattr(structured, "fits", lambda steps: False)
        compiled = compiled._replace(program=link(stages.translate({path.name: source}, tests=True)))
    results = list(run_tests(compiled))
    assert {result.name: result.failure for result in results if result.failure} == {}
    assert len(results) == source.count("[Test") - source.count("[TestFixture")
