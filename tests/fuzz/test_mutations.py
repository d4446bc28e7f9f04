"""Seeded mutations of the suite's programs, and the inputs that once crashed the compiler."""

from collections import Counter
from pathlib import Path
from random import Random

import pytest

from osyflow.project.stages import on_deep_stack
from tests.fuzz import target

FOUND = sorted(Path(__file__).with_name("found").glob("*.osy"))
assert FOUND


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_an_input_that_once_crashed_gets_an_answer(path):
    text = path.read_text(encoding="utf-8")
    assert on_deep_stack(lambda: target.compile_fully(text)) == (not text.startswith("// refused"))


def test_mutated_programs_give_diagnostics_or_a_program():
    random, seeds = Random(5), list(target.seeds())
    outcomes = Counter()
    for _ in range(300):
        text = target.mutate(random.choice(seeds), random.choice(seeds), random)
        try:
            outcomes[on_deep_stack(lambda text=text: target.compile_fully(text))] += 1
        except Exception as error:
            error.add_note(text)
            raise
    assert min(outcomes[True], outcomes[False]) >= 20, "the mutations must reach both the emitter and the diagnostics"
