"""The command line."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import contention, language, parked, rows, runs, untuned, workers
from bench.harness import DATABASES, POSTGRESQL, SQLITE, Session, Trial
from bench.peers import compare

BENCHMARKS: dict[str, tuple[Callable[[Trial], None], Sequence[str]]] = {
    "when-all": (runs.when_all, DATABASES),
    "inbox": (parked.inbox, DATABASES),
    "clocks": (runs.clocks, DATABASES),
    "validate": (language.validate, [SQLITE]),
    "memory": (rows.memory, DATABASES),
    "look-up": (rows.look_up, DATABASES),
    "import": (rows.import_rows, DATABASES),
    "page": (rows.page, DATABASES),
    "deploy": (parked.deploy, DATABASES),
    "parked": (parked.at_rest, DATABASES),
    "operate": (parked.operate, DATABASES),
    "restart": (parked.restart, DATABASES),
    "resume": (runs.resume, DATABASES),
    "hot-row": (contention.hot_row, DATABASES),
    "slow-calls": (contention.slow_calls, DATABASES),
    "lateness": (runs.lateness, DATABASES),
    "test-start": (language.start_of_tests, [SQLITE]),
    "compute": (language.compute, [SQLITE]),
    "untuned": (untuned.untuned, DATABASES),
    "workers": (workers.workers, [POSTGRESQL]),
}


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--scale", type=float, default=1.0, help="multiplies sizes and durations; goals are for 1")
    common.add_argument("--db", nargs="+", choices=DATABASES, default=DATABASES)
    common.add_argument("--dir", help="where scratch files and SQLite databases go (default: TMPDIR, as PostgreSQL's)")
    parser = argparse.ArgumentParser(prog="python -m bench", description="Measure Osyflow against its goals.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    everything = commands.add_parser("all", parents=[common], help="Everything below.")
    everything.add_argument("--skip", nargs="+", choices=["peers", *BENCHMARKS], default=[], metavar="COMMAND")
    compare.add_options(everything)
    compare.add_options(commands.add_parser("peers", parents=[common], help=compare.compare.__doc__))
    for name, (benchmark, _) in BENCHMARKS.items():
        commands.add_parser(name, parents=[common], help=benchmark.__doc__)
    return parser


def _run(name: str, session: Session, options: argparse.Namespace) -> None:
    if name == "peers":
        compare.compare(session, options)
        return
    benchmark, kinds = BENCHMARKS[name]
    for kind in kinds:
        if kind in options.db:
            with session.trial(kind) as trial:
                benchmark(trial)


def _was_interrupted(error: BaseException | None) -> bool:
    """Whether this is only the clean-up failing after a signal, which the database's server got too."""
    return error is not None and (not isinstance(error, Exception) or _was_interrupted(error.__context__))


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_args(arguments)
    names = [options.command]
    if options.command == "all":
        names = [name for name in (*BENCHMARKS, "peers") if name not in options.skip]
    failed = []
    with TemporaryDirectory(prefix="osy-bench-", dir=options.dir) as folder, ExitStack() as stack:
        session = Session(Path(folder).resolve(), options.scale, stack)
        print(session.describe())
        for name in names:
            if name in BENCHMARKS and not set(BENCHMARKS[name][1]) & set(options.db):
                print(f"\n{name} is skipped: it runs only on {BENCHMARKS[name][1][0]}")
                continue
            print(f"\n{name}", flush=True)
            began = time.perf_counter()
            try:
                _run(name, session, options)
            except Exception as error:
                if _was_interrupted(error):
                    raise
                traceback.print_exc()
                failed.append(name)
            print(f"  (took {time.perf_counter() - began:.0f} s)", flush=True)
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that servers are stopped on the way out
    sys.exit(main(sys.argv[1:]))
