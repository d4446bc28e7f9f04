"""What is wrong with a file."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    """`line` is where the row begins. `row` counts data rows from 1, and is 0 for the file as a whole."""

    line: int
    row: int
    column: str | None
    message: str


class ImportRefused(Exception):
    """Nothing was written. `problems` holds some or all of the `count` that were found, in the file's order."""

    def __init__(self, problems: list[Problem], count: int) -> None:
        first = problems[0]
        column = f", column {first.column}" if first.column else ""
        others = f" (and {count - 1:,} more)" if count > 1 else ""
        super().__init__(f"line {first.line}{column}: {first.message}{others}")
        self.problems = problems
        self.count = count


class Unreadable(Exception):
    """The rest of the file cannot be made sense of."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(line, 0, None, message)


class Problems:
    """Keeps the earliest `limit`, and counts them all."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.count = 0
        self._kept: list[Problem] = []

    def add(self, problem: Problem) -> None:
        self.count += 1
        self._kept.append(problem)
        if len(self._kept) > 2 * self.limit:
            self._trim()

    def _trim(self) -> None:
        self._kept.sort(key=lambda problem: (problem.line, problem.row))
        del self._kept[self.limit :]

    def refuse_if_any(self) -> None:
        if self.count:
            self._trim()
            raise ImportRefused(self._kept, self.count)


def quoted(text: str) -> str:
    """A value for a message: short, and with nothing in it that a terminal would obey."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
