"""All that an old version's code has to know of the current program, as plain data that can key a cache."""

from msgspec import Struct

from osyflow.library.values import Enum
from osyflow.model.program import Program
from osyflow.model.renames import Renames

NUMBERS = ("int", "long", "double", "decimal")
"""The kinds of field that old code can still use when one has become another."""


class Present(Struct, frozen=True):
    renames: Renames
    entities: dict[str, dict[str, str]]
    """The kind of each field, inherited ones included."""
    enums: dict[str, dict[str, int]]
    """The number of each member."""

    def is_reordered(self, enum: str, members: list[str]) -> bool:
        """Whether those of an old version's members that are left now stand in another order."""
        now = self.enums.get(enum, {})
        return [name for name in members if name in now] != [name for name in now if name in members]

    def is_renumbered(self, enum: str, numbers: dict[str, int]) -> bool:
        now = self.enums.get(enum, {})
        return any(now.get(name, number) != number for name, number in numbers.items())

    @staticmethod
    def of(program: Program, renames: Renames) -> Present:
        return Present(
            renames,
            {
                name: {field.name: field.kind for field in entity.fields.values()}
                for name, entity in program.schema.entities.items()
            },
            {
                key: {name: member.number for name, member in cls.members.items()}
                for key, cls in program.types.items()
                if issubclass(cls, Enum)
            },
        )
