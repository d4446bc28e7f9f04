"""What `[RenamedFrom]` says: the present name for each former one."""

from collections.abc import Iterable

from msgspec import Struct

Names = dict[str, str]


class Renames(Struct, frozen=True, omit_defaults=True):
    """The nested maps go by the present name of their entity or workflow, or by the enum's name."""

    entities: Names = {}
    fields: dict[str, Names] = {}
    members: dict[str, Names] = {}
    workflows: Names = {}
    events: dict[str, Names] = {}

    def fields_of(self, lineage: Iterable[str]) -> Names:
        """The renamed fields of an entity, given its present name and those of its bases."""
        return {former: name for entity in lineage for former, name in self.fields.get(entity, {}).items()}

    def then(self, later: Renames) -> Renames:
        """The effect of these renames followed by the later ones."""
        return Renames(
            _chain(self.entities, later.entities),
            _chain_within(self.fields, later.fields, later.entities),
            _chain_within(self.members, later.members, {}),
            _chain(self.workflows, later.workflows),
            _chain_within(self.events, later.events, later.workflows),
        )


NO_RENAMES = Renames()


def _chain(first: Names, later: Names) -> Names:
    chained = later | {former: later.get(name, name) for former, name in first.items()}
    return {former: name for former, name in chained.items() if former != name}


def _chain_within(first: dict[str, Names], later: dict[str, Names], owners: Names) -> dict[str, Names]:
    earlier = {owners.get(owner, owner): names for owner, names in first.items()}
    return {owner: _chain(earlier.get(owner, {}), later.get(owner, {})) for owner in earlier | later}
