"""Where a stack of frames stands in the new version, and how each frame's locals get there. No value is looked at."""

from typing import Literal, NamedTuple

from osyflow.engine.fitting.crossings import Stack, refuse_crossings
from osyflow.engine.fitting.matching import Misfit, Side, counterpart
from osyflow.model.outline import ACTOR, CELL, Function, Site

Route = Literal[
    "keep",
    "require",  # keep it, but the run stays if it is null, which may mean that it was never known
    "null",
    "new cell",
]


class Carry(NamedTuple):
    """How one local of the new frame gets its value."""

    name: str
    route: Route
    saved_as: str = ""
    cell: Literal["wrap", "unwrap"] | None = None


class Position(NamedTuple):
    function: str
    label: str
    site: Site
    carries: tuple[Carry, ...]
    keeps_result: bool
    """The function returns the type that it did."""


def find_positions(old: Side, new: Side, stack: Stack) -> list[Position]:
    positions: list[Position] = []
    callers: tuple[Site, Site] | None = None
    for name, label in stack:
        before = old.outline.functions[name]
        found = _find_function(old, new, before, callers)
        after = new.outline.functions[found]
        new_label = _find_label(before, label, after)
        callers = was, now = before.sites[label], after.sites[new_label]
        where = f"'{shown(was.name)}' in {before.identity}"
        old_place, new_place = (
            old.program.resumables[name].labels[label],
            new.program.resumables[found].labels[new_label],
        )
        if old_place.nesting != new_place.nesting:
            raise Misfit(f"{where} was {_inside(old_place.nesting)}, and is now {_inside(new_place.nesting)}")
        if was.result != now.result and now.result != "void" and (not was.callees or was.starts_task):
            raise Misfit(f"{where} gave {was.result}, and now gives {now.result}")
        if now.operands and [*now.operands.values()] != [*was.operands.values()]:
            raise Misfit(f"the statement with {where} has changed, and part of it was computed before the wait")
        carries = _carries(old_place.locals, was, new_place.locals, now, where)
        positions.append(Position(found, new_label, now, carries, before.returns == after.returns))
    refuse_crossings(old.outline, stack, new.outline, [(each.function, each.label) for each in positions])
    return positions


def shown(label: str) -> str:
    """A labelled step goes by the author's own label."""
    return label.removeprefix("run ") if label.startswith("run ") else label.removeprefix("once ")


def _inside(nesting: tuple[str, ...]) -> str:
    return "inside " + " > ".join(nesting) if nesting else "in no loop or try"


def _find_function(old: Side, new: Side, before: Function, callers: tuple[Site, Site] | None) -> str:
    namesakes = new.functions.get(before.identity, [])
    if callers is None:
        if not namesakes:
            raise Misfit(f"it is parked in {before.identity}, which is gone or no longer waits")
        if len(namesakes) > 1 or len(old.functions[before.identity]) > 1:
            raise Misfit(f"it is parked in {before.identity}, which cannot be told from another of that name")
        return namesakes[0]
    was, now = callers
    called = [name for name in now.callees if name in namesakes]
    if not namesakes and len(was.callees) == len(now.callees) == 1:
        called = [name for name in now.callees if name in new.outline.functions]  # its parameters have changed
    if len(called) != 1:
        raise Misfit(f"it is parked in {before.identity}, which '{was.name}' no longer leads to")
    return called[0]


def _namesakes(function: Function, name: str) -> dict[str, tuple[str, ...]]:
    """The marks of each site of a name, and after them the labelled step that comes before it."""
    found: dict[str, tuple[str, ...]] = {}
    previous = ""
    for label, site in function.sites.items():
        if site.name == name:
            found[label] = (*site.marks, previous)
        elif site.is_labelled:
            previous = site.name
    return found


def _find_label(before: Function, label: str, after: Function) -> str:
    site = before.sites[label]
    olds, news = _namesakes(before, site.name), _namesakes(after, site.name)
    where = f"'{shown(site.name)}' in {before.identity}"
    if not news:
        raise Misfit(f"it is parked at {where}, which is gone")
    if site.is_labelled:
        # Its namesakes are in other cases of an arm, and only the case's condition says which is which.
        olds, news = ({label: marks[:2] for label, marks in each.items()} for each in (olds, news))
    index = counterpart([*olds].index(label), [*olds.values()], [*news.values()])
    if index is None:
        raise Misfit(f"it is parked at {where}, and the edit leaves it unclear which of that name this is")
    return [*news][index]


def _carries(live: dict[str, str], was: Site, needed: dict[str, str], now: Site, where: str) -> tuple[Carry, ...]:
    saved = {name: type_ for name, type_ in (live | was.spare).items() if name not in was.blank}
    optional = {*now.spare, *(each.result for each in now.cleanups)}
    operands = dict(zip(now.operands, was.operands, strict=False))  # they are named after their text
    carries = []
    for name, type_ in (needed | now.spare).items():
        saved_as = operands.get(name, name)
        held = saved.get(saved_as)
        route: Route = "require" if name in was.spare and name in needed and name != ACTOR else "keep"
        if name in now.blank:
            is_shared = name in was.blank and live[name] == type_
            carries.append(Carry(name, "keep" if is_shared else "new cell" if type_.startswith(CELL) else "null", name))
        elif held == type_:
            carries.append(Carry(name, route, saved_as))
        elif held is not None and held.removeprefix(CELL) == type_.removeprefix(CELL):
            carries.append(Carry(name, route, saved_as, "wrap" if type_.startswith(CELL) else "unwrap"))
        elif name in optional:
            carries.append(Carry(name, "null"))
        elif held is None:
            raise missing(name, where)
        else:
            raise Misfit(
                f"'{name}' was saved as {held.removeprefix(CELL)} at {where}, and is now {type_.removeprefix(CELL)}"
            )
    return tuple(carries)


def missing(name: str, where: str) -> Misfit:
    return Misfit(f"the code after {where} now needs '{name}', which was not saved. Work it out after the wait")
