"""Times the console's pages on a database with a million runs.

    python bench/console.py [--runs N] [--db postgresql://...]

The database must be empty. A few real runs are made, and then copied by SQL. A page that is still searching says so,
and fills itself in later, so each has two times: until it answers, and until its answer is whole.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

import osyflow

PROGRAM = """
enum Phase { Open, Charging, Paid, Lapsed }
entity Invoice { [Required, Unique] string Number; string Payer; int Amount; Phase Phase; }
workflow Billing {
  Tracks = Invoice.Phase;
  Autostart = true;
  Initial = Open;
  Retry { Attempts = 1; }
  event Pay();
  event Lapse();
  state Open { on Pay { goto Charging; } on Lapse { goto Lapsed; } }
  state Charging {
    enter { await Task.Delay(TimeSpan.Zero); this.Item.Amount = 100 / this.Item.Amount; goto Paid; }
  }
  terminal success Paid { }
  terminal error Lapsed { }
}
"""
SHARES = {"paid": (0, 900), "open": (900, 980), "lapsed": (980, 999), "faulted": (999, 1000)}
"""Which of every thousand runs are copies of each real one."""
REPEATS = 10
LIMIT_MS = 200


def make_originals(app):
    rows = {name: app.create("Invoice", Number=name, Payer="Ada", Amount=int(name != "faulted")) for name in SHARES}
    for name, event in (("paid", "Pay"), ("faulted", "Pay"), ("lapsed", "Lapse")):
        app.raise_event(rows[name], event)
    app.work(until_idle=True)
    return {name: str(row.Id) for name, row in rows.items()}


def copy_runs(app, count):
    with closing(app.connect()) as store:
        is_sqlite = store.dialect.name == "sqlite"
        new_id = "printf('00000000-0000-7000-8000-%012x', n)"
        if not is_sqlite:
            new_id = "CAST('00000000-0000-7000-8000-' || lpad(to_hex(n), 12, '0') AS uuid)"
        choice = " ".join(f"WHEN n - n / 1000 * 1000 < {end} THEN '{name}'" for name, (_, end) in SHARES.items())
        numbers = f"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})"
        source = f"FROM numbers CROSS JOIN invoice WHERE invoice.number = CASE {choice} END"
        columns = "workflow, status, state, version, started_at, updated_at, message, code, data"
        statements = [
            f"INSERT INTO osy_run (row_id, {columns}) {numbers} SELECT {new_id}, {columns}"
            f" {source.replace('WHERE', 'CROSS JOIN osy_run WHERE row_id = invoice.id AND')}",
            f"INSERT INTO invoice (id, number, payer, amount, phase) {numbers}"
            f" SELECT {new_id}, 'INV-' || n, payer, amount, phase {source}",
        ]
        store.transact([(sql, ()) for sql in statements])
        store.transact([("ANALYZE", ())] * (not is_sqlite))


def timed(client, path):
    began = time.perf_counter()
    text = client.get(path).raise_for_status().text
    return (time.perf_counter() - began) * 1000, "data-pending" not in text


def measure(client, paths):
    """Gives the slowest answer."""
    print(f"{'page':<52}{'first':>8}{'whole':>8}{'median':>8}{'worst':>8}   (ms)")
    slowest = 0
    for path in paths:
        began = time.perf_counter()
        answers = [timed(client, path)]
        while not answers[-1][1]:
            time.sleep(0.05)
            answers.append(timed(client, path))
        whole = (time.perf_counter() - began) * 1000
        later = [timed(client, path)[0] for _ in range(REPEATS)]
        worst = max(*later, *(took for took, _ in answers))
        print(f"{path[:50]:<52}{answers[0][0]:8.0f}{whole:8.0f}{statistics.median(later):8.0f}{worst:8.0f}")
        slowest = max(slowest, worst)
    return slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--db")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.osy").write_text(PROGRAM)
        url = arguments.db or f"sqlite:///{folder}/app.db"
        with osyflow.open(folder, url) as app:
            originals = make_originals(app)
            copy_runs(app, arguments.runs)
        filters = ("status=faulted", "status=succeeded", "status=retrying", "status=old", "workflow=Billing&state=Open")
        paths = ["/", "/workflows/Billing", "/runs", *(f"/runs?{each}" for each in filters)]
        paths += ["/runs?q=Number=INV-7", "/runs?q=inv-77777", "/runs?q=ada", f"/runs/Billing/{originals['faulted']}"]
        paths += [f"/act?action=stop&run=Billing/{originals['open']}", "/data", "/data/Invoice", "/data/Invoice?q=none"]
        paths += [f"/data/Invoice/{originals['paid']}", "/data/Invoice/new"]
        command = [sys.executable, "-m", "osyflow", "serve", folder, "--db", url, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                link = next(found for line in server.stderr if (found := re.search(r"(http\S+)\?token=(\S+)", line)))
                with httpx.Client(base_url=link[1], headers={"authorization": f"Bearer {link[2]}"}) as client:
                    print(f"loading the console took {timed(client, '/data/Invoice/new')[0]:.0f} ms, once")
                    slowest = measure(client, paths)
            finally:
                server.terminate()
                server.communicate()
    print(f"the slowest answer took {slowest:.0f} ms")
    return slowest >= LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
