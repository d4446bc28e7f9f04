"""Each program says, in comments such as `// error: code`, exactly what the checker reports and on which lines.

A line `// ---` starts another file of the same program.
"""

import re
from pathlib import Path

import pytest

from osyflow.check import check
from osyflow.diagnostics import Source
from osyflow.syntax import parse

HERE = Path(__file__).parent
MARK = re.compile(r"// (error|warning): ([a-z, -]+)$")
SEVERITIES = {"accepted": set(), "warned": {"warning"}, "refused": {"error"}}
CASES = [case for folder in SEVERITIES for case in sorted((HERE / folder).glob("*.osy"))]
assert {case.parent.name for case in CASES} == set(SEVERITIES), "a folder has no cases"


def sources_of(case):
    texts = case.read_text(encoding="utf-8").split("// ---\n")
    return [Source(f"{case.stem}-{number}.osy", text) for number, text in enumerate(texts, 1)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_program_gets_exactly_its_marked_diagnostics(case):
    sources = sources_of(case)
    expected = [
        (source.path, number, mark[1], code)
        for source in sources
        for number, line in enumerate(source.text.split("\n"), 1)
        if (mark := MARK.search(line))
        for code in mark[2].split(", ")
    ]
    assert {severity for _, _, severity, _ in expected} == SEVERITIES[case.parent.name]
    _, diagnostics = check([parse(source) for source in sources])
    found = [(each.primary.span.source.path, each.primary.span.line, each.severity, each.code) for each in diagnostics]
    assert sorted(found) == sorted(expected)
    assert all(diagnostic.hint for diagnostic in diagnostics)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_program_with_a_line_missing_gets_an_answer(case):
    lines = case.read_text(encoding="utf-8").split("\n")
    for missing in range(0, len(lines), 3):
        source = Source("damaged.osy", "\n".join(lines[:missing] + lines[missing + 1 :]))
        _, diagnostics = check([parse(source)])
        assert all(diagnostic.primary.span.end <= len(source.text) for diagnostic in diagnostics)
