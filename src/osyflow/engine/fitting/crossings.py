"""Whether a labelled step has moved from one side of a wait to the other, so that it would repeat or be skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from osyflow.engine.fitting.matching import Misfit
from osyflow.model.outline import LOOP, Function, Outline, Site

Stack = Sequence[tuple[str, str]]
"""The function and label of each frame, outermost first."""


class _Step(NamedTuple):
    """`call` is the digest of a call that leads to it, which tells `Notify(buyer)` from `Notify(seller)`."""

    name: str
    call: str = ""


class _Place(NamedTuple):
    """Of a step that is behind the wait: how many of the wait's loops bring it round again, and what task has it."""

    is_ahead: bool
    loops: int = 0
    task: str = ""


def refuse_crossings(old: Outline, before: Stack, new: Outline, after: Stack) -> None:
    """A step that is only added, or only removed, crosses nothing."""
    old_places, new_places = _places(old, before), _places(new, after)
    body = old.functions[before[0][0]]
    old_bodies, new_bodies = _other_bodies(old, body), _other_bodies(new, body)
    for step in [*(old_places | new_places)]:
        left, reached = old_places[step] - new_places[step], new_places[step] - old_places[step]
        name = f"the step '{step.name.partition(' ')[2]}'"
        if left and reached:
            raise Misfit(f"{name} {_explain(min(left), max(reached))}")
        for other in new_bodies[step] - old_bodies[step] if left else ():
            if any(place.is_ahead == _has_run(other, body) for place in left):
                raise Misfit(f"{name} has moved across the wait to {other}, so it could repeat or be skipped")
        for other in old_bodies[step] - new_bodies[step] if reached else ():
            if any(place.is_ahead or not _has_run(other, body) for place in reached):
                raise Misfit(f"{name} has moved here from {other}, so it could repeat or be skipped")


def _other_bodies(outline: Outline, body: Function) -> defaultdict[_Step, Counter[str]]:
    """For each step, the other bodies of the same workflow that have it. Nothing, unless `body` is a body."""
    found: defaultdict[_Step, Counter[str]] = defaultdict(Counter)
    for other in outline.functions.values():
        if body.workflow and other.workflow == body.workflow and other.identity != body.identity:
            for step in (step for site in other.sites.values() for step in _steps(outline, site)):
                found[step][other.identity] += 1
    return found


def _has_run(other: str, body: Function) -> bool:
    """Whether a run that is parked in `body` is certainly past the other body."""
    return other in (f"{body.workflow}.Start", f"{body.workflow}.{body.state}.enter")


def _explain(was: _Place, now: _Place) -> str:
    if was.is_ahead:
        return "has moved from after the wait to before it, so it would be skipped"
    if now.is_ahead:
        return "has moved from before the wait to after it, so it would repeat"
    around = "a loop around the wait" if was.loops != now.loops else "a task"
    return f"has moved into or out of {around}, so it could repeat or be skipped"


def _places(outline: Outline, stack: Stack) -> defaultdict[_Step, Counter[_Place]]:
    places: defaultdict[_Step, Counter[_Place]] = defaultdict(Counter)
    loops = 0
    for function, label in stack:
        sites = outline.functions[function].sites
        here, is_ahead = sites[label], False
        for site in sites.values():
            if site is here:
                is_ahead = True
                continue
            shared = _shared_loops(here, site)
            if shared is not None:
                place = _Place(True) if is_ahead else _Place(False, loops + shared, site.name * site.starts_task)
                for step in _steps(outline, site):
                    places[step][place] += 1
        loops += sum(arm == LOOP for _, arm in here.path)
    return places


def _shared_loops(one: Site, other: Site) -> int | None:
    """None if they are in different arms of a choice, so that neither comes before the other."""
    loops = 0
    for (fork, arm), (other_fork, other_arm) in zip(one.path, other.path, strict=False):
        if fork != other_fork:
            break
        if arm != other_arm:
            return None
        loops += arm == LOOP
    return loops


def _steps(outline: Outline, site: Site) -> Iterator[_Step]:
    """The labelled step at a site, or those of all that it calls."""
    if site.is_labelled:
        yield _Step(site.name)
    reached = list(site.callees)
    seen = set(reached)
    for function in reached:
        for inner in outline.functions[function].sites.values() if function in outline.functions else ():
            if inner.is_labelled:
                yield from (_Step(inner.name), _Step(inner.name, site.marks[0]))
            reached += [callee for callee in inner.callees if callee not in seen]
            seen.update(inner.callees)
