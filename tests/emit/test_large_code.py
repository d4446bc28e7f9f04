"""Python's own limits on nesting and depth do not show."""

import pytest

LONG = 5000


def run(program_of, body, argument):
    return program_of(f"int F(int n) {{ {body} }}").functions["F"][0].code(argument)


@pytest.mark.parametrize(
    ("body", "argument", "expected"),
    [
        ("return " + " + ".join(["n"] * LONG) + ";", 2, 2 * LONG),
        ("return " + " + ".join(["n++"] * 500) + ";", 0, 499 * 250),
        ("return (" + " + ".join(['"ab"', "n"] * (LONG // 2)) + ").Length;", 7, 3 * LONG // 2),
        ("return " + " && ".join(["n++ >= 0"] * 500) + " ? n : -1;", 0, 500),
        (
            " else ".join(f"if (n == {each}) {{ return {each} * 2; }}" for each in range(1000)) + " return -1;",
            999,
            1998,
        ),
        ("return n switch { " + "".join(f"{each} => {each + 1}, " for each in range(1000)) + "_ => 0 };", 998, 999),
        ('return "x"' + ".Trim()" * 150 + ".Length;", 0, 1),
        ("return " + "(n + " * 90 + "n" + ")" * 90 + ";", 1, 91),
    ],
    ids=["sum", "assignments", "text", "conjunction", "else-if", "switch", "methods", "brackets"],
)
def test_a_long_chain(program_of, body, argument, expected):
    assert run(program_of, body, argument) == expected


@pytest.mark.parametrize("depth", [3, 4, 5, 6, 8, 16, 17, 30])
def test_nested_loops_and_trys(program_of, depth):
    loops = "".join(f"for (var i{level} = 0; i{level} < 1; i{level}++) {{" for level in range(depth))
    assert run(program_of, loops + "n++;" + "}" * depth + "return n;", 1) == 2
    trys = "try {" * depth + "n /= n;" + "} catch (ArgumentException) { n = -9; } finally { n++; }" * depth
    assert run(program_of, f"try {{ {trys} }} catch (DivideByZeroException) {{ }} return n;", 0) == depth
    catches = "try { throw new Exception(); } catch (Exception) { n++;" * depth + "}" * depth
    assert run(program_of, catches + "return n;", 0) == depth
    finallys = "try { n++; } finally {" * depth + "}" * depth
    assert run(program_of, finallys + "return n;", 0) == depth
