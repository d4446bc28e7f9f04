"""Wording, the facts about locals, and code that is very long, very nested or mangled."""

import random
import re
import sys
from pathlib import Path

import pytest

from osyflow.check import check
from osyflow.diagnostics import Source
from osyflow.syntax import parse

LONG = 5000
PROGRAMS = sorted(Path(__file__).parent.glob("*/*.osy"))


@pytest.fixture(autouse=True)
def compilers_recursion_limit():
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    yield
    sys.setrecursionlimit(before)


def checked(text):
    model, diagnostics = check([parse(Source("case.osy", text))])
    return model, [each for each in diagnostics if each.severity == "error"]


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("var n = anchr;", "Did you mean 'anchor'?"),
        ("anchor.Trmi();", "Did you mean 'Trim'?"),
        ("var n = new HashSet<int>().Length;", "Use 'Count'."),
        ("Tide tide = Ebb;", "Write 'Tide.Ebb'."),
        ("Lits<int> all = [];", "Did you mean 'List'?"),
        ("decimal fee = 0.5;", "Put 'm' after the number to make it a decimal."),
        ('Drop(ancor: "");', "Did you mean 'anchor'?"),
    ],
)
def test_a_mistake_gets_one_error_with_its_next_step(statement, hint):
    _, errors = checked(f"enum Tide {{ Ebb }} void Drop(string anchor) {{ {statement} }}")
    assert [error.hint for error in errors] == [hint]


def test_assigning_a_tracked_field_names_its_workflow_and_an_event_to_raise():
    _, [error] = checked("""
        enum Leg { Out, Home }
        entity Trip { Leg Leg; }
        workflow Sail {
          Tracks = Trip.Leg; Autostart = true; Initial = Out;
          event Land();
          state Out { on Land { goto Home; } }
          terminal success Home { }
        }
        void Cheat(Trip trip) { trip.Leg = Leg.Home; }""")
    assert "'Leg' on 'Trip' is owned by workflow 'Sail' (Tracks = Trip.Leg)" in error.message
    assert "Sail.RaiseLand(" in error.hint


def test_a_closure_captures_what_the_closures_that_it_calls_need():
    model, errors = checked("""
        void Main(int fixedValue) {
          var changed = 0; var unused = 0;
          int Inner() => changed + fixedValue;
          Func<int, int> outer = own => own + Inner();
          changed++;
        }""")
    assert not errors
    body = model.functions[0].code.checked
    assert [{local.name for local in each.captures} for each in body.closures] == [{"changed", "fixedValue"}] * 2
    facts = {local.name: (local.captured, local.reassigned) for local in (*body.parameters, *body.locals)}
    assert [facts[name] for name in ("fixedValue", "changed", "unused")] == [
        (True, False),
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize(
    "expression",
    [
        " + ".join(["n"] * LONG),
        " + ".join(["text", "n"] * (LONG // 2)),
        " && ".join(["n > 1"] * LONG),
        " ?? ".join(["text"] * LONG),
        "text" + ".Trim()" * LONG,
        "n > 1 ? 1 : " * LONG + "0",
        # `Sum` has eight overloads that take a lambda, so trying each in turn would never end.
        "".join(f"all.Sum(each{depth} => " for depth in range(40)) + "1" + ")" * 40,
    ],
    ids=["sum", "text", "and", "coalesce", "calls", "conditional", "lambdas"],
)
def test_long_and_nested_expressions_are_checked(expression):
    assert checked(f"void Main(int n, string text, int[] all) {{ int late; var result = {expression}; }}")[1] == []


def test_a_chain_too_long_for_the_stack_is_refused():
    _, errors = checked("string Main(string text) => " + " ?? ".join(["text"] * 30_000) + ";")
    assert [error.code for error in errors] == ["too-complex"]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_mangled_names_give_diagnostics_with_next_steps(program):
    chance = random.Random(program.stem)
    pieces = re.split(r"(\b[A-Z]\w+|\b[a-z]\b|\b\d+\b)", program.read_text(encoding="utf-8"))
    for _ in range(10):
        mangled = pieces.copy()
        for _ in range(20):
            mangled[chance.randrange(1, len(pieces), 2)] = chance.choice(pieces[1::2])
        _, errors = checked("".join(mangled))
        assert errors
        assert all(error.hint for error in errors)
