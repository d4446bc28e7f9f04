"""How many runs each workflow has, in what state, and how long they stay there."""

from collections import Counter, defaultdict
from functools import partial
from itertools import islice, pairwise
from statistics import median_low

from msgspec import Struct

from osyflow.console import statements
from osyflow.console.visit import Visit
from osyflow.operations import listing
from osyflow.store import run_queries
from osyflow.store.protocol import Store

SAMPLED_RUNS = 300


class Tally(Struct):
    """One workflow's runs. `attention` is by the names in `searching.CONCERNS`."""

    statuses: Counter[str]
    states: Counter[str | None]
    live: Counter[str | None]
    faulted: Counter[str | None]
    attention: Counter[str]


class Census(Struct, frozen=True):
    """`age` is that of the oldest count. Until it `is_complete`, some counts are missing."""

    workflows: dict[str, Tally]
    is_complete: bool
    age: float


def take_census(visit: Visit) -> Census:
    """Three searches, so that the quick ones stay fresh however many runs have succeeded."""
    troubled = (statements.HAS_FAULT[1], statements.HAS_BREACH[1], visit.version)
    searches = [
        (run_queries.RUN_COUNT_UNSUCCEEDED, ()),
        (statements.RUN_COUNT_TROUBLED, troubled),
        (run_queries.RUN_COUNT_SUCCEEDED, ()),
    ]
    answers = unsucceeded, troubles, succeeded = [visit.ask_sql(*each) for each in searches]
    tallies = {name: Tally(Counter(), Counter(), Counter(), Counter(), Counter()) for name in visit.program.workflows}
    for workflow, status, state, count in (*(unsucceeded.value or ()), *(succeeded.value or ())):
        if tally := tallies.get(workflow):
            tally.statuses[status] += count
            tally.states[state] += count
            if status in ("Running", "Faulted"):
                tally.live[state] += count
            if status == "Faulted":
                tally.faulted[state] += count
                tally.attention["faulted"] += count
    for workflow, retrying, overdue, old in troubles.value or ():
        if tally := tallies.get(workflow):
            tally.attention.update(retrying=retrying, overdue=overdue, old=old)
    return Census(tallies, all(each.value is not None for each in answers), max(each.age for each in answers))


def typical_stays(visit: Visit, workflow: str) -> dict[str, int]:
    """The median length of a finished visit to each state, in microseconds, among the newest runs."""
    return visit.ask(("stays", workflow), partial(_stays, workflow)).value or {}


def _stays(workflow: str, store: Store) -> dict[str, int]:
    stays = defaultdict(list)
    for row in islice(listing.walk(store.read, ("1 = 1", [("workflow = ?", workflow)])), SAMPLED_RUNS):
        moves = [entry for entry in listing.run_of(row).recent if entry.kind in ("Started", "Transitioned")]
        for arrival, departure in pairwise(moves):
            stays[arrival.target or ""].append(departure.at - arrival.at)
    return {state: median_low(lengths) for state, lengths in stays.items()}
