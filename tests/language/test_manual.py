"""Each `osy` block of the language's pages is a whole program, whose tests pass."""

import re
from pathlib import Path

import pytest

from osyflow import project
from osyflow.testing import run_tests

DOCS = Path(__file__).parents[2] / "docs"
BLOCKS = [
    pytest.param(block, id=f"{page}-{number}")
    for page in ("language", "security")
    for number, block in enumerate(re.findall(r"```osy\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL))
]
assert BLOCKS


@pytest.mark.parametrize("block", BLOCKS)
def test_example(block):
    results = list(run_tests(project.compile_sources({"example.osy": block}, tests=True)))
    assert results
    assert [result.failure for result in results if result.failure] == []
