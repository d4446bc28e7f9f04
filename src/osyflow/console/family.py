"""The tree of a run's parents and children."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from osyflow.console.visit import Visit
from osyflow.engine.records import RunKey
from osyflow.operations import RunDetail, RunSummary

MOMENTS_READ = 1000
"""How far back a page looks in a run's history, for its path and its children."""
_MOST_ANCESTORS = 5
_MOST_OPENED = 15
"""Of descendants whose own children are looked up."""
_MOST_SIBLINGS = 8


class Member(Struct, frozen=True):
    """One line of the tree. `more` counts its children that are left out."""

    depth: int
    relation: str
    run: RunSummary
    more: int = 0


def family_tree(visit: Visit, detail: RunDetail) -> list[Member]:
    """From the furthest parent down, in reading order. It is empty for a run with no relative."""
    show, own = partial(visit.site.operations.show, latest=MOMENTS_READ), detail.run.key
    line = {own: detail}
    while len(line) <= _MOST_ANCESTORS and detail.parents and (key := detail.parents[-1].run.key) not in line:
        detail = line[key] = show(key)
    ancestry = list(reversed(line))
    seen: set[RunKey] = set()
    opened = 0

    def descend(run: RunSummary, relation: str, depth: int, is_below: bool) -> Iterator[Member]:
        nonlocal opened
        known = None if run.key in seen else line.get(run.key)
        if known is None and is_below and run.key not in seen and opened < _MOST_OPENED:
            known, opened = show(run.key), opened + 1
        seen.add(run.key)
        if known is None:
            yield Member(depth, relation, run)
            return
        is_below = is_below or run.key == own
        shown = known.children if is_below else known.children[:_MOST_SIBLINGS]
        children = {each.run.key: (each.run, each.relation) for each in shown}
        if not is_below:
            heir = line[ancestry[depth + 1]].run
            children.setdefault(heir.key, (heir, ""))
        yield Member(depth, relation, run, max(0, known.child_count - len(children)))
        for child, label in sorted(children.values(), key=lambda each: each[0].key):
            is_heir = not is_below and child.key == ancestry[depth + 1]
            if is_below or is_heir:
                yield from descend(child, label, depth + 1, is_below)
            else:
                yield Member(depth + 1, label, child)

    tree = list(descend(detail.run, "", 0, is_below=False))
    return tree if len(tree) > 1 else []
