"""Kills real workers under load, and checks that nothing acknowledged is lost and nothing is applied twice.

    python -m tests.faults.kills --kills 200 [--db URL] [--seed N]

The database must be empty. The default is OSY_TEST_POSTGRES, which `python -m tests.postgres` sets, or else a temporary
SQLite file.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import osyflow
from tests.app.outside import FOLDER_VARIABLE, Outside
from tests.app.site import Site, entries, eventually, write_project

PROGRAM = """
enum Stage { Open, Charging, Sending, Closed }
enum Transit { Moving, Arrived }
entity Till { int Takings; }
entity Sale { [Unique] string Code; [Required] Till Till; string Receipt; Stage Stage; }
entity Parcel { [Required] Sale Sale; Transit Transit = Transit.Moving; }
entity Posting { string Code; string What; }
[Event] class Charged { public string Code; }
extern string Call(string name, string detail);

void Note(string code, string what) { new Posting { Code = code, What = what }; }
Sale Place(string code) { Note(code, "placed"); return new Sale { Code = code, Till = Till.First() }; }
[On] void Thank(Charged e) { Note(e.Code, "thanked"); }

workflow Selling {
  Tracks = Sale.Stage; Autostart = true; Initial = Open;
  event Tip();
  event Pay();
  state Open {
    enter { Note(this.Item.Code, "opened"); }
    on Tip { Note(this.Item.Code, "tipped"); }
    on Pay { Note(this.Item.Code, "paid"); goto Charging; }
  }
  state Charging {
    Expire = TimeSpan.FromMilliseconds(5);
    on Expire {
      var code = this.Item.Code;
      Note(code, "charged");
      var receipt = Workflow.Once("charge", () => Call("charge", code + " " + Workflow.IdempotencyKey));
      Call("confirm", code + " " + receipt);
      this.Item.Receipt = receipt;
      this.Item.Till.Takings += 1;
      Raise(new Charged { Code = code });
      goto Sending;
    }
  }
  state Sending {
    enter {
      for (var leg = 0; leg < 2; leg++) {
        await Workflow.Run("send", new Parcel { Sale = this.Item });
        Note(this.Item.Code, $"leg {leg}");
      }
      await Task.Delay(TimeSpan.FromMilliseconds(5));
      goto Closed;
    }
  }
  terminal success Closed { enter { Note(this.Item.Code, "closed"); } }
}

workflow Carrying {
  Tracks = Parcel.Transit; Initial = Moving;
  state Moving { Expire = TimeSpan.FromMilliseconds(10); on Expire { goto Arrived; } }
  terminal success Arrived { }
}
"""
EFFECTS = ("placed", "opened", "paid", "charged", "thanked", "leg 0", "leg 1", "closed")
MOVES = ["Charging", "Sending", "Closed"]
ACKNOWLEDGED = "acknowledged "
CUSTOMERS = 3


class Report(NamedTuple):
    sales: int
    acknowledged: int
    repeated_calls: int
    problems: list[str]


def trade(project):
    """A victim's life: it dispatches, makes sales, and prints each thing that it has been told is durable."""
    outside = Outside(os.environ[FOLDER_VARIABLE])

    def call(name, detail):
        receipt = outside.call(name, detail)
        time.sleep(0.01)
        return receipt

    app = osyflow.open(project, externs={"Call": call})

    def acknowledge(code, what):
        os.write(1, f"{ACKNOWLEDGED}{code} {what}\n".encode())

    def buy():
        while True:
            code = os.urandom(8).hex()
            try:
                sale = app.call("Place", code=code)
                acknowledge(code, "placed")
                for event, what in (("Tip", "tipped"), ("Pay", "paid")):
                    app.raise_event(sale, event)
                    acknowledge(code, what)
            except osyflow.StoreUnavailable:
                pass
            time.sleep(0.05)

    for _ in range(CUSTOMERS):
        threading.Thread(target=buy, daemon=True).start()
    threading.Event().wait()


def prepare(site):
    site.settings["lease_seconds"] = 1
    with site.open(dispatcher=False) as app:
        app.create("Till")


def start_trader(site):
    return site.python("-c", f"from tests.faults.kills import trade; trade({str(site.project)!r})")


def wait_for_more(trader):
    """Wait until it has acknowledged one more thing."""
    seen = trader.output.count(ACKNOWLEDGED)
    eventually(lambda: trader.output.count(ACKNOWLEDGED) > seen or trader.poll() is not None)
    assert trader.poll() is None, trader.output


def kill_under_load(site, kills, seed):
    """Two embedded apps and one `osy worker` run at all times. Each in turn is killed at a random moment."""
    chance = random.Random(seed)
    starters = (start_trader, start_trader, lambda site: site.osy("worker"))
    running = [start(site) for start in starters]
    for place in itertools.islice(itertools.cycle(range(len(starters))), kills):
        if starters[place] is start_trader:
            wait_for_more(running[place])
        else:
            running[place].wait_for("the worker is running")
        time.sleep(chance.uniform(0, 0.3))
        assert running[place].poll() is None, running[place].output
        running[place].crash()
        running[place] = starters[place](site)


def audit(site):
    """Kill what still runs, finish every sale, and compare the database with what was said to the outside."""
    for process in site.processes:
        process.crash()
    lines = [line for process in site.processes for line in process.lines]
    acknowledged = [tuple(line.split()[1:]) for line in lines if line.startswith(ACKNOWLEDGED)]
    problems = [f"a process printed: {each.output[-2000:]}" for each in site.processes if "Traceback" in each.output]
    with site.open() as app:
        app.work(until_idle=True)
        # Before any more is raised, so that this cannot make up for a loss.
        found = set(site.sql("SELECT code, what FROM posting"))
        problems += [f"{code}: '{what}' is lost" for code, what in acknowledged if (code, what) not in found]
        for sale in app.find("Sale", Stage="Open"):
            app.raise_event(sale, "Pay")
        sales = app.find("Sale")
        runs = [app.run(sale).wait(30) for sale in sales]
        app.work(until_idle=True)
        problems += _check_effects(site, sales, runs)
        problems += _check_calls(site, app.find("Sale"))
    doctor = site.osy("doctor")
    if doctor.finish() != 0:
        problems.append(doctor.output)
    if site.file and (integrity := site.sql("PRAGMA integrity_check")) != [("ok",)]:
        problems.append(f"the file is damaged: {integrity}")
    calls = len(site.outside.calls("charge") + site.outside.calls("confirm"))
    return Report(len(sales), len(acknowledged), calls - 2 * len(sales), problems)


def _check_effects(site, sales, runs):
    postings = Counter(site.sql("SELECT code, what FROM posting"))
    for sale, run in zip(sales, runs, strict=True):
        counts = {what: postings.pop((sale.Code, what), 0) for what in EFFECTS}
        yield from (f"{sale.Code}: '{what}' landed {count} times" for what, count in counts.items() if count != 1)
        heard = [entry.Slot for entry in entries(run, "Deposited")]
        tips = postings.pop((sale.Code, "tipped"), 0)
        if tips > 1 or heard != ["Tip"] * tips + ["Pay"]:
            yield f"{sale.Code}: it has {tips} tips, and heard {heard}"
        if run.status != "Succeeded" or [entry.To for entry in entries(run, "Transitioned")] != MOVES:
            yield f"{sale.Code}: {run!r} has the history {run.history}"
    yield from (f"{code}: '{what}' landed without its sale" for code, what in postings)
    for query, expected in (
        ("SELECT takings FROM till", len(sales)),
        ("SELECT count(*) FROM parcel", 2 * len(sales)),
        ("SELECT count(*) FROM osy_run WHERE status <> 'Succeeded'", 0),
        ("SELECT count(*) FROM osy_job", 0),
        ("SELECT count(*) FROM osy_part", 0),
    ):
        if (found := site.value(query)) != expected:
            yield f"{query} gives {found}, not {expected}"


def _check_calls(site, sales):
    """A call may be repeated, but only under its first key, and never once its result has been acted on."""
    details = defaultdict(set)
    for name in ("charge", "confirm"):
        for code, detail in (call.split(" ", 1) for call in site.outside.calls(name)):
            details[name, code].add(detail)
    for sale in sales:
        if len(details["charge", sale.Code]) != 1:
            yield f"{sale.Code}: it was charged under the keys {details['charge', sale.Code]}"
        if details["confirm", sale.Code] != {sale.Receipt}:
            yield f"{sale.Code}: it keeps {sale.Receipt}, and confirmed {details['confirm', sale.Code]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--db", metavar="URL", default=os.environ.get("OSY_TEST_POSTGRES"))
    parser.add_argument("--seed", type=int, default=0, help="chooses the pauses between kills")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Site(write_project(folder, PROGRAM), arguments.db or f"sqlite:///{folder}/app.db", folder) as site:
            prepare(site)
            kill_under_load(site, arguments.kills, arguments.seed)
            report = audit(site)
    print(
        *report.problems,
        f"{'SQLite' if site.file else 'PostgreSQL'}: {arguments.kills} kills, {3 * report.sales:,} runs,"
        f" {report.acknowledged:,} acknowledgements, {report.repeated_calls:,} outside calls repeated,"
        f" {len(report.problems)} problems",
        sep="\n",
    )
    return 1 if report.problems else 0


if __name__ == "__main__":
    sys.exit(main())
