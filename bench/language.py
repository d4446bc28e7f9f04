"""The compiler, the test runner and generated code."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import osyflow
from bench.harness import PROGRAMS, ROOT, Trial, expect, median_seconds, timed
from bench.kernels import KERNELS
from bench.processes import osy


def _module(number: int) -> str:
    return (PROGRAMS / "module.osy").read_text().replace("Xx", str(number))


def validate(trial: Trial) -> None:
    """osy validate with an empty cache, on 10,000 lines and on 100,000."""
    lines = _module(0).count("\n")
    small = -(-trial.scaled(10_000) // lines)

    def cold(files: int) -> float:
        project, cache = trial.new_folder(), trial.new_folder()
        for number in range(files):
            (project / f"module{number}.osy").write_text(_module(number))
        return timed(osy, "validate", project, OSY_CACHE_DIR=str(cache))[0]

    cold(1)  # Python's own bytecode is not what is meant to be cold
    short, long = cold(small), cold(10 * small)
    trial.report(f"{small * lines:,} lines", short, "s", most=2)
    trial.report(f"{10 * small * lines:,} lines", long, "s")
    trial.report("  against the smaller", long / short, "x", most=12)


def start_of_tests(trial: Trial) -> None:
    """osy test on the example, cached, as a whole process; and each further test."""
    further, example = trial.scaled(200), ROOT / "examples" / "fulfilment"
    few, many = (shutil.copytree(example, trial.folder / name, ignore=shutil.ignore_patterns(".*")) for name in "ab")
    body = "var order = Placed(1); Workflow.Restart(); Fulfilment.RaiseWithdraw(order); Workflow.Settle(order);"
    body += " Assert.Equal(5, order.Product.Stock);"
    tests = (f"[Test(Shelf), runas(System)] void further_{number}() {{ {body} }}\n" for number in range(further))
    (many / "further.osy").write_text("".join(tests))

    def cached(project: Path) -> tuple[float, int]:
        results = project / "results.xml"

        def passed() -> int:
            osy("test", project, "--junit", results)
            return len(ElementTree.parse(results).findall(".//testcase"))

        count = passed()
        return median_seconds(trial.repeats(5), "tests", passed, count), count

    (short, count), (long, more) = cached(few), cached(many)
    expect("further tests", more - count, further)
    trial.report(f"the example's {count} tests, whole process", short, "s", most=0.3)
    trial.report("each further test", 1e3 * (long - short) / further, "ms", most=5)


def compute(trial: Trial) -> None:
    """Plain computation, against the same code in Python."""
    size = trial.scaled(1_000_000, 1000)
    with osyflow.open(PROGRAMS / "compute.osy", db=trial.new_database()) as app:
        for name, twin in KERNELS.items():
            ours, theirs = [], []
            for _ in range(trial.repeats(3)):
                (seconds, result), (twin_seconds, expected) = timed(app.call, name, size), timed(twin, size)
                expect(name, result, expected)
                ours.append(seconds)
                theirs.append(twin_seconds)
            trial.report(f"{name} ({1e3 * min(ours):.0f} ms), against Python", min(ours) / min(theirs), "x", most=1.5)
