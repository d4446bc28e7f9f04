"""Interleaving the systems, and printing medians and ratios."""

import argparse
import dataclasses
import json
import os
import signal
import statistics
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from bench.harness import PATIENCE_SECONDS, POSTGRESQL, ROOT, SQLITE, Session, Trial, WrongResult, number, report
from bench.load import IN_FLIGHT
from bench.peers import installing
from bench.peers.driver import PLAN_VARIABLE, WORKLOADS, Plan
from bench.processes import environment

PEERS = {"restate": installing.restate, "dbos": lambda: "", "temporal": installing.temporal}
RATE_GOALS = {
    "embedded": {SQLITE: 10, POSTGRESQL: 5},
    "calls": {SQLITE: 3, POSTGRESQL: 2},
    "http": {SQLITE: 3, POSTGRESQL: 2},
}
LATENCY_GOALS = {"embedded": {SQLITE: 10, POSTGRESQL: 3}}
Figures = dict[str, float]


class Entrant(NamedTuple):
    name: str
    python: str
    module: str
    mode: str = ""
    """Only ours have one."""
    server: str = ""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = installing.VARIABLES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="with no names, only ours run")
    parser.add_argument("--modes", nargs="+", choices=RATE_GOALS, default=list(RATE_GOALS), help="how Osyflow is run")
    parser.add_argument("--calls", dest="modes", action="store_const", const=["calls"], help="short for --modes calls")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3, help="how often each system runs (default: 3)")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long new runs are started for (default: 1)")
    parser.add_argument("--in-flight", type=int, default=IN_FLIGHT, help="callers at once (default: 32)")
    parser.add_argument("--samples", type=int, default=50, help="runs timed one at a time (default: 50)")


def compare(session: Session, options: argparse.Namespace) -> None:
    """start, approval and saga, against Restate, DBOS and Temporal."""
    ours = [Entrant(f"osyflow {mode}", sys.executable, "on_osyflow", mode) for mode in options.modes]
    peers = []
    for name in options.peers:
        try:
            peers.append(Entrant(name, installing.python(), f"on_{name}", server=PEERS[name]()))
        except (installing.Unavailable, WrongResult) as reason:
            print(f"  {name} is skipped: {reason}")
    for kind in options.db:
        rounds: dict[Entrant, list[Figures]] = {entrant: [] for entrant in ours + peers}
        for index in range(options.rounds):
            # Each round goes the other way, so that a drift in the machine's speed favours nobody.
            for entrant in list(rounds)[:: -1 if index % 2 else 1]:
                with session.trial(kind) as trial:
                    rounds[entrant].append(_run(entrant, trial, options))
        _show(kind, rounds)


def _run(entrant: Entrant, trial: Trial, options: argparse.Namespace) -> Figures:
    plan = Plan(
        url=trial.new_database(),
        folder=str(trial.folder),
        workloads=options.workloads,
        seconds=trial.window(options.seconds),
        in_flight=options.in_flight,
        samples=trial.scaled(options.samples, 3),
        mode=entrant.mode,
        server=entrant.server,
    )
    output, log = trial.folder / "output", trial.folder / "log"
    with output.open("w") as stdout, log.open("w") as stderr:
        process = subprocess.Popen(
            [entrant.python, "-m", f"bench.peers.{entrant.module}"],
            env=environment(**{PLAN_VARIABLE: json.dumps(dataclasses.asdict(plan))}),
            cwd=ROOT,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        status = process.wait(PATIENCE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # the group holds it and the servers that it started
        process.wait()
    if status:
        raise WrongResult(f"{entrant.name} failed on {trial.kind}:\n{log.read_text()[-3000:]}")
    figures: Figures = json.loads(output.read_text().splitlines()[-1])
    return figures


def _show(kind: str, rounds: dict[Entrant, list[Figures]]) -> None:
    measures = sorted(next(iter(rounds.values()))[0], key=lambda measure: measure not in WORKLOADS)
    medians = {
        entrant: {measure: statistics.median(each[measure] for each in figures) for measure in measures}
        for entrant, figures in rounds.items()
    }
    headings = (f"{measure} {'/s' if measure in WORKLOADS else 'ms'}" for measure in measures)
    print(f"\n  {kind + ', medians':<20}" + "".join(f"{heading:>22}" for heading in headings))
    for entrant, figures in medians.items():
        print(f"  {entrant.name:<20}" + "".join(f"{number(figures[measure]):>22}" for measure in measures))
    peers = [entrant for entrant in medians if not entrant.mode]
    if not peers:
        return

    def speed(entrant: Entrant, measure: str) -> float:
        return medians[entrant][measure] if measure in WORKLOADS else 1 / medians[entrant][measure]

    print()
    for entrant in medians:
        for measure in measures if entrant.mode else ():
            fastest, name = max((speed(peer, measure), peer.name) for peer in peers)
            goal = (RATE_GOALS if measure in WORKLOADS else LATENCY_GOALS).get(entrant.mode, {}).get(kind)
            report(
                kind,
                f"{entrant.mode}: {measure}, speed against {name}",
                speed(entrant, measure) / fastest,
                "x",
                least=goal,
            )
