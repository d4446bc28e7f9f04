"""Runs many seeds, or replays one."""

import argparse
import sys

from tests.simulation.deploying import DeployingStage
from tests.simulation.simulation import Breach, Stage, seeds_checker

parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=10_000, help="how many")
parser.add_argument("--db", help="a PostgreSQL URL, whose data is left alone; SQLite by default")
parser.add_argument("--deploys", action="store_true", help="also deploy edited programs in the middle of the runs")
arguments = parser.parse_args()

failed = 0
with seeds_checker(arguments.db, DeployingStage if arguments.deploys else Stage) as check:
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        try:
            check(seed)
        except Breach as breach:
            failed += 1
            print(breach, flush=True)
print(f"{arguments.seeds - failed} passed, {failed} failed")
sys.exit(bool(failed))
