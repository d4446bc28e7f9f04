from decimal import Decimal

import pytest

from osyflow.library import declare, signatures
from osyflow.library.errors import AssertionFailed
from osyflow.library.members.surroundings import render


@pytest.mark.parametrize(
    ("name", "arguments", "expected", "actual"),
    [
        ("Equal", ([1, "a\n"], [1, None]), '[1, "a\\n"]', "[1, null]"),
        ("Equal", ([1], [1, 2]), "[1]", "[1, 2]"),
        ("Equal", (1, True), "1", "True"),
        ("Equal", ("1", 1), '"1"', "1"),
        ("Equal", ({"a": 1}, {"a": 2}), "[[a, 1]]", "[[a, 2]]"),
        ("NotEqual", (Decimal("1.0"), 1), "anything but 1.0", "1"),
        ("True", (None, None), "True", "null"),
        ("False", (True, None), "False", "True"),
        ("Null", (0,), "null", "0"),
        ("NotNull", (None,), "not null", "null"),
        ("Contains", ("x", None), 'text that contains "x"', "null"),
        ("DoesNotContain", ("a", "cat"), 'text without "a"', '"cat"'),
        ("StartsWith", ("a", "cat"), 'text that starts with "a"', '"cat"'),
        ("EndsWith", ("a", "cat"), 'text that ends with "a"', '"cat"'),
        ("Empty", ([0],), "no elements", "[0]"),
        ("Single", ([1, 2],), "exactly one element", "[1, 2]"),
    ],
)
def test_a_failure_shows_both_sides(name, arguments, expected, actual):
    member = declare.find_type("Assert").members[name][0]
    with pytest.raises(AssertionFailed) as failure:
        member.function(*arguments, *[None] * (len(signatures.parse(member.signature).parameters) - len(arguments)))
    assert (failure.value.expected, failure.value.actual) == (expected, actual)
    assert not isinstance(failure.value, Exception)


def test_a_logs_holes_fill_by_position_and_never_throw():
    assert render("{Who} owes {Sum:F1} {{{Bad:Q}}} {More}", [None, 2, 3]) == "(null) owes 2.0 {{Bad:Q}} {More}"
