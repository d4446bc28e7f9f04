"""Two versions side by side. Many runs stand at the same few places, so each question is answered once."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, cast

from osyflow.engine.fitting.matching import Misfit, Side
from osyflow.model.program import Program

_MOST_ANSWERS = 10_000  # recursion can give every run a stack of its own


class Comparison:
    def __init__(self, old: Program, new: Program) -> None:
        self.old = Side(old)
        self.new = Side(new)
        self._answers: dict[Hashable, tuple[Any, str | None]] = {}

    def ask[Answer, Question: Hashable](
        self, find: Callable[[Side, Side, Question], Answer], question: Question
    ) -> Answer:
        """`find(old, new, question)`, or the `Misfit` that it raises."""
        known: tuple[Any, str | None] | None = self._answers.get((find, question))
        if known is None:
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            try:
                known = find(self.old, self.new, question), None
            except Misfit as misfit:
                known = None, str(misfit)
            self._answers[find, question] = known
        if known[1] is not None:
            raise Misfit(known[1])
        return cast(Answer, known[0])


compare = lru_cache(maxsize=32)(Comparison)
