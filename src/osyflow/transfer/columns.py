"""Which field each column of a file stands for."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from osyflow.model.schema import TYPE_COLUMN, Entity, Field
from osyflow.transfer.problems import quoted


def loosely(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def fields_of_family(entity: Entity) -> dict[str, Field]:
    """The fields of the entity and of its subtypes, by name."""
    return {name: field for member in entity.family() for name, field in member.fields.items()}


def types_of(entity: Entity) -> list[str] | None:
    """The names that pick the entity's rows out of its table, or None if all of them are its own."""
    return None if entity.base is None else [member.name for member in entity.family()]


class Columns:
    """A column has a field's name, its external name or its name in SQL, in any case and spacing."""

    def __init__(self, entity: Entity, ignored: Iterable[str]) -> None:
        self._entity = entity
        self.fields = fields = fields_of_family(entity)
        self._loose = {loosely(field.column): name for name, field in fields.items()}
        self._loose |= {loosely(field.external_name): name for name, field in fields.items() if field.external_name}
        self._loose |= {loosely(name): name for name in (*fields, TYPE_COLUMN)}
        self._ignored = {self._named(column) or loosely(column) for column in ignored}

    def _named(self, column: str) -> str | None:
        return column if column in self.fields else self._loose.get(loosely(column))

    def is_ignored(self, column: str) -> bool:
        return (self._named(column) or loosely(column)) in self._ignored

    def name_for(self, column: str) -> str | None:
        """A field's name, `TYPE_COLUMN`, or None for a column that is unknown or ignored."""
        return None if self.is_ignored(column) else self._named(column)

    def knows_any(self, columns: Sequence[str]) -> bool:
        return any(map(self._named, columns))

    def complaints(self, columns: Sequence[str]) -> dict[str, str]:
        """What is wrong with each column that is unknown or repeated."""
        found: dict[str, str] = {}
        seen: set[str] = set()
        for column in columns:
            if name := self.name_for(column):
                if name in seen:
                    found[column] = f"an earlier column is already {name}."
                seen.add(name)
            elif column and not self.is_ignored(column):
                close = get_close_matches(loosely(column), self._loose, n=1)
                guess = f" Did you mean '{self._loose[close[0]]}'?" if close else ""
                found[column] = (
                    f"{self._entity.name} has no such field.{guess} To leave it out, pass --ignore {quoted(column)}."
                )
        return found
