"""Depth is limited and length is not."""

import pytest

from osyflow.diagnostics import Source
from osyflow.syntax import parse

NESTED = {
    "parentheses": lambda n: f"x = {'(' * n}1{')' * n};",
    "blocks": lambda n: "{" * n + "}" * n,
    "lambdas with blocks": lambda n: "x = () => {" * n + "};" * n,
    "calls of lambdas": lambda n: f"{'F(x => ' * n}1{')' * n};",
    "negations": lambda n: f"x = {'!' * n}y;",
    "casts": lambda n: f"x = {'(int)' * n}y;",
    "assignments": lambda n: "x = " * n + "1;",
    "conditionals": lambda n: f"x = {'a ? ' * n}1{' : 2' * n};",
    "loops": lambda n: "while (a) " * n + "F();",
    "type arguments": lambda n: f"{'List<' * n}int{'>' * n} x;",
    "array types": lambda n: f"int{'[]' * n} x;",
    "patterns": lambda n: f"x = y is {'not ' * n}null;",
    "holes": lambda n: "x = " + '$"{' * n + "1" + '}"' * n + ";",
    "every operator": lambda n: f"x = {'a ?? b || c && d | e ^ f & g == h <= i << j + k * -(' * n}1{')' * n};",
}
FLAT = {
    "sum": "x = 1" + " + 1" * 5000 + ";",
    "coalescing": "x = a" + " ?? a" * 5000 + ";",
    "conditionals": "x = " + "a ? 1 : " * 5000 + "2;",
    "else if": "if (a) { }" + " else if (a) { }" * 5000,
    "calls": "a" + ".F()" * 5000 + ";",
    "comparisons": "F(" + "a < b, " * 5000 + "c);",
    "alternatives": "x = a is 1" + " or 1" * 5000 + ";",
}


def diagnostics(body, **options):
    return parse(Source("limit.osy", f"void F() {{ {body} }}"), **options).diagnostics


@pytest.mark.parametrize("form", NESTED)
def test_nesting_is_accepted_up_to_the_limit_and_refused_past_it(form):
    assert diagnostics(NESTED[form](199)) == ()
    for depth in (201, 10_000):
        [refusal] = diagnostics(NESTED[form](depth))
        assert refusal.code == "nesting-too-deep"
        assert "200" in refusal.message


def test_the_limit_can_be_raised():
    assert diagnostics(NESTED["parentheses"](400), max_nesting=500) == ()


@pytest.mark.parametrize("form", FLAT)
def test_a_flat_chain_is_not_nesting(form):
    assert diagnostics(FLAT[form]) == ()


@pytest.mark.parametrize("number", ["9" * 10_000, "9" * 10_000 + "m", "1e" + "9" * 30 + "m"], ids=len)
def test_an_enormous_number_is_refused(number):
    assert [each.code for each in diagnostics(f"x = {number};")] == ["number-too-large"]
