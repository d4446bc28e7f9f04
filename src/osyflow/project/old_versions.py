"""Stored versions that some runs have stayed on: running them on the current schema, and what they need of it."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import TYPE_CHECKING

lazy import msgspec

from osyflow.project import cache
lazy from osyflow.linker import link
lazy from osyflow.model.present import Present
lazy from osyflow.model.renames import NO_RENAMES, Renames
lazy from osyflow.project import stages
lazy from osyflow.project.requirements import Audit, Needs

if TYPE_CHECKING:
    from osyflow.model.program import Program


def link_onto(sources: Mapping[str, str], current: Program, renames: Renames) -> Program:
    """An old version whose schema and enums are `current`'s own, and which uses the present names for everything.

    `renames` holds all that have taken effect since. Code that reaches something that is gone fails only when it runs,
    which `unmet` foretells. Nothing of `current` is changed.
    """
    present, ordered = Present.of(current, renames), dict(sorted(sources.items()))

    def translate() -> bytes:
        return stages.on_deep_stack(lambda: stages.translate_onto(ordered, present))

    inputs = chain(("old version", msgspec.json.encode(present).decode()), *ordered.items())
    return link(cache.remembered(inputs, translate), current)


def needs(sources: Mapping[str, str], workflows: Collection[str], renames: Renames | None = None) -> Needs:
    """All that these workflows' code can reach. They go by their names in the source, or by those after `renames`."""
    ordered = dict(sorted(sources.items()))
    return stages.on_deep_stack(lambda: stages.find_needs(ordered, workflows, renames or NO_RENAMES))


def unmet(needs: Needs, new: Program, renames: Renames) -> list[str]:
    """Why the old code could not run on the new program's schema. Each reads on from "the old version ..."."""
    return list(dict.fromkeys(Audit(new, renames).unmet(needs)))
