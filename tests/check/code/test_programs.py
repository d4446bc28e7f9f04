"""Each program marks its own lines: `// error: code`, and on a `var`, `// type: T` or `// value: constant`."""

import re
from pathlib import Path

import pytest

from osyflow.check import check, typed
from osyflow.diagnostics import Source
from osyflow.syntax import parse

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS, "no programs found, so this suite would be skipped silently"


def marks(text, kind):
    found = (re.search(rf"// {kind}: (.+)$", line) for line in text.splitlines())
    return [(number, mark[1]) for number, mark in enumerate(found, 1) if mark]


def declarations(model):
    """The assignment that begins each `var` line."""
    found = {}
    for code in model.code:
        for node in typed.walk(code.checked.block):
            if isinstance(node, typed.Assign) and isinstance(node.target, typed.Variable):
                found.setdefault(node.span.line, node)
    return found


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program(program):
    text = program.read_text(encoding="utf-8")
    model, diagnostics = check([parse(Source(program.name, text))])
    errors = [each for each in diagnostics if each.severity == "error"]
    assert [(each.primary.span.line, each.code) for each in errors] == marks(text, "error")
    assert all(each.hint for each in errors)
    declared = declarations(model)
    types, values = marks(text, "type"), marks(text, "value")
    assert [(line, str(declared[line].target.type)) for line, _ in types] == types
    assert [(line, str(declared[line].value.value)) for line, _ in values] == values
