"""Whole programs. Set UPDATE_EXPECTED=1 to record what the refused ones print, then read the difference."""

import os
import random
import re
from pathlib import Path

import pytest

from osyflow.diagnostics import Source, has_errors, render
from osyflow.syntax import parse, tree

ACCEPTED = sorted(Path(__file__).with_name("accepted").glob("*.osy"))
REFUSED = sorted(Path(__file__).with_name("refused").glob("*.osy"))
assert ACCEPTED, "no cases found, so this suite would be skipped silently"
assert REFUSED, "no cases found, so this suite would be skipped silently"

PIECES = re.compile(r"\w+|\s+|.")
NOISE = [*"{}()[]<>;,.:?'\"\\@$#=!\n\0", '$"', '$$"""', '"""', "/*", "=>", "..", "new ", " is ", " case ", "component "]
ERROR_NODES = (tree.ErrorExpression, tree.ErrorStatement, tree.ErrorType)


def read(case):
    return case.read_text(encoding="utf-8")


def nodes(parsed):
    return [node for declaration in parsed.declarations for node in tree.walk(declaration)]


@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.stem)
def test_accepted_program(case):
    parsed = parse(Source(case.name, read(case)))
    assert render(parsed.diagnostics) == ""
    for node in nodes(parsed):
        for child in tree.children(node):
            shares_its_type = isinstance(node, tree.NewArray) and isinstance(child, tree.Type)
            assert shares_its_type or node.span.start <= child.span.start < child.span.end <= node.span.end


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case.stem)
def test_refused_program(case):
    diagnostics = parse(Source(case.name, read(case))).diagnostics
    assert has_errors(diagnostics), "the parser accepted this program"
    expected = case.with_suffix(".expected")
    if os.environ.get("UPDATE_EXPECTED"):
        expected.write_text(render(diagnostics), encoding="utf-8")
    assert render(diagnostics) == read(expected)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(line_end):
    text = 'const string A = @"one\ntwo"; // note\nconst int B = ;\n'
    parsed = parse(Source("a.osy", "\ufeff" + text.replace("\n", line_end)))
    assert parsed.declarations[0].value.value == "one\ntwo"
    assert [str(diagnostic.primary.span) for diagnostic in parsed.diagnostics] == ["a.osy:3:15"]


@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.stem)
def test_a_semicolon_forgotten_at_the_end_of_any_line_is_one_error(case):
    text = read(case)
    for semicolon in re.finditer(r";$", text, re.MULTILINE):
        diagnostics = parse(Source(case.name, text[: semicolon.start()] + text[semicolon.end() :])).diagnostics
        assert len(diagnostics) == 1, render(diagnostics)


def mutated(text, chance):
    pieces = PIECES.findall(text)
    for _ in range(chance.choice([1, 1, 2, 10])):
        index = chance.randrange(len(pieces))
        pieces[index : index + chance.choice([0, 1, 1, 6])] = [chance.choice(["", *chance.sample(NOISE + pieces, 2)])]
    return "".join(pieces[: chance.choice([None, None, None, chance.randrange(len(pieces))])])


@pytest.mark.parametrize("case", ACCEPTED + REFUSED, ids=lambda case: case.stem)
def test_a_damaged_program_gives_a_tree_and_well_formed_diagnostics(case):
    chance, text = random.Random(case.name), read(case)
    for _ in range(150):
        source = Source(case.name, mutated(text, chance))
        parsed = parse(source)
        assert render(parsed.diagnostics).count(" = next: ") == len(parsed.diagnostics)
        spans = [node.span for node in nodes(parsed)] + [each.primary.span for each in parsed.diagnostics]
        assert all(0 <= span.start <= span.end <= len(source.text) for span in spans), source.text
        if any(isinstance(node, ERROR_NODES) for node in nodes(parsed)):
            assert has_errors(parsed.diagnostics), source.text
