"""Overflow checks are left out where bounds allow it, so random expressions are compared with the plain rule."""

import operator
import random
import re

import pytest

from osyflow.library.errors import DivideByZeroException, OverflowException, translate

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "^": operator.xor}


def apply(symbol, left, right, bits):
    if symbol == ">>":
        return left >> right % bits
    if symbol in "/%":
        if right == 0:
            raise DivideByZeroException
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        result = quotient if symbol == "/" else left - quotient * right
    else:
        result = OPERATORS[symbol](left, right)
    if not -(2 ** (bits - 1)) <= result < 2 ** (bits - 1):
        raise OverflowException
    return result


def expression(chance, depth, bits):
    """Its text, and a function of `a` and `b` that computes it."""
    if depth == 0:
        return chance.choice([("a", lambda a, b: a), ("b", lambda a, b: b)])
    left, first = expression(chance, depth - 1, bits)
    symbol = chance.choice([*OPERATORS, "/", "%", ">>"])
    if symbol == ">>" or chance.random() < 0.5:
        number = chance.choice([1, -1, 2, 7, -7, 65536, 2**30, 2**31 - 1])
        right, second = f"({number})", lambda a, b: number
    else:
        right, second = expression(chance, chance.randrange(depth), bits)
    return f"({left} {symbol} {right})", lambda a, b: apply(symbol, first(a, b), second(a, b), bits)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(translate(error))


@pytest.mark.parametrize(("name", "bits"), [("int", 32), ("long", 64)])
def test_random_expressions_follow_the_checked_rule(program_of, name, bits):
    chance = random.Random(bits)
    cases = [expression(chance, chance.randint(1, 4), bits) for _ in range(250)]
    source = "\n".join(f"{name} F{number}({name} a, {name} b) => {text};" for number, (text, _) in enumerate(cases))
    functions = program_of(source).functions
    edge = 2 ** (bits - 1)
    values = [0, 1, -1, 3, -8, 2**30, -(2**30), 46341, edge - 1, -edge]
    for number, (text, expected) in enumerate(cases):
        for a in values:
            for b in values:
                assert outcome(functions[f"F{number}"][0].code, a, b) == outcome(expected, a, b), (text, a, b)


def random_function(chance):
    """A body with assignments, conditions and a strided loop. `KEEP` marks where its variables can be captured."""

    def term(names):
        text = expression(chance, chance.randint(0, 2), 32)[0]
        return "".join(chance.choice(names) if letter in "ab" else letter for letter in text)

    def test(names):
        number = chance.choice(["0", "2", "-1", "2147483646", "-2147483647", *names])
        return f"{chance.choice(names)} {chance.choice(['<', '<=', '>', '>='])} {number}"

    return f"""
        int x = {chance.choice([0, 1, -3])}; int y = {chance.choice([1, 5, 2**30])}; KEEP(x, y, a, b)
        if ({test("ab")} {chance.choice(["&&", "||"])} {test("ab")}) {{ return {term("ab")}; }}
        for (var pass = 0; pass < 4; pass++) {{
          x = {test("abx")} ? {term("abx")} : {term("abxy")};
          if ({test("ab")}) {{ y = {term("xy")} % 9; }} else {{ y += {chance.choice(["1", "y", term("ab")])}; }}
        }}
        var passes = 0; var stride = {chance.choice(["1", "3", "1073741824", "(b & 7) + 1"])}; KEEP(stride)
        for (var j = a; j {chance.choice(["<", "<="])} b; j += stride) {{
          if (++passes > 5) {{ break; }}
          x = {term("jx")};
        }}
        return {term("xy")} ^ passes;"""


def test_facts_about_variables_change_no_result(program_of):
    """Nothing is known of a variable that a lambda assigns, so that form of each function keeps its checks."""
    chance = random.Random(7)
    bodies = [random_function(chance) for _ in range(120)]

    def functions(keep):
        texts = (re.sub(r"KEEP\((.*?)\)", keep, body) for body in bodies)
        return program_of("\n".join(f"int F{at}(int a, int b) {{ {text} }}" for at, text in enumerate(texts))).functions

    def assigned_by_lambdas(found):
        return "".join(f"Action keep_{name} = () => {name} = 0; " for name in found[1].split(", "))

    quick, careful = functions(""), functions(assigned_by_lambdas)
    values = [0, 1, -1, 2, 9, -8, 2**30, 2**31 - 3, 2**31 - 1, -(2**31)]
    for at, body in enumerate(bodies):
        for a in values:
            for b in values:
                expected = outcome(careful[f"F{at}"][0].code, a, b)
                assert outcome(quick[f"F{at}"][0].code, a, b) == expected, (body, a, b)
