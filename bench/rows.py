"""Entities with very many rows."""

import json
import statistics
import time
from typing import Any

import uvloop

import osyflow
from bench import sql
from bench.harness import PROGRAMS, Trial, expect, timed
from bench.processes import Client, Server, client_of, osy_call, osy_with_peak, serve

PROGRAM = PROGRAMS / "rows.osy"
PAGE = 50
SENSORS = 5000


def _readings(trial: Trial, count: int) -> str:
    url = trial.new_database()
    with osyflow.open(PROGRAM, db=url, dispatcher=False) as app:
        app.create("Reading", Key=0, Label="reading 0")
    sql.multiply(url, "reading", count, {"key": "n", "label": "'reading ' || n", "sensor": f"n % {SENSORS}"})
    return url


def memory(trial: Trial) -> None:
    """The peak memory of a look-up, a Count and a page, on a million rows against a thousand."""
    sizes = (trial.scaled(1000, 2 * PAGE), trial.scaled(1_000_000, 4 * PAGE))
    urls = [_readings(trial, count) for count in sizes]
    osy_call(PROGRAM, urls[0], "CountAll", key=0)  # so that compiling counts in no peak
    for function in ("LookUp", "CountAll", "Page"):
        peaks = []
        for count, url in zip(sizes, urls, strict=True):
            key = count // 2
            output, peak = osy_with_peak("call", PROGRAM, function, "--db", url, "--args", json.dumps({"key": key}))
            expected = {"LookUp": key, "CountAll": count, "Page": sum(range(key, key + PAGE))}
            expect(function, int(output), expected[function])
            peaks.append(peak)
        trial.report(f"{function} on {sizes[0]:,} rows, whole process", peaks[0], "MB")
        trial.report(f"  on {sizes[1]:,}, against that (the same, within noise)", peaks[1] / peaks[0], "x", most=1.1)


def look_up(trial: Trial) -> None:
    """10,000 rounds of "look it up, else create it" in one unit of work, against 1,000."""
    small, repeats = 2 * trial.scaled(500), trial.repeats(3)
    url = trial.new_database()
    with osyflow.open(PROGRAM, db=url) as app:
        short, long = (
            statistics.median(timed(app.call, "UseTags", f"{rounds}-{each}", rounds)[0] for each in range(repeats))
            for rounds in (small, 10 * small)
        )
    expect(
        "tags by uses", sql.query(url, "SELECT uses, count(*) FROM tag GROUP BY uses"), [(2, repeats * 11 * small // 2)]
    )
    trial.report(f"{10 * small:,} rounds", long, "s")
    trial.report(f"  against {small:,}", long / short, "x", most=15)


def import_rows(trial: Trial) -> None:
    """osy import of a million rows of CSV."""
    count, url, path = trial.scaled(1_000_000), trial.new_database(), trial.folder / "readings.csv"
    with path.open("w") as file:
        file.write("Key,Label,Sensor,Amount,Taken,Checked\n")
        file.writelines(
            f"{key},reading {key},{key % SENSORS},{key}.25,2030-01-{key % 28 + 1:02}T08:{key % 60:02}:00Z,{key % 2}\n"
            for key in range(count)
        )
    seconds, (_, peak) = timed(osy_with_peak, "import", PROGRAM, "Reading", path, "--db", url)
    found = sql.query(url, 'SELECT count(*), sum("key"), count(*) FILTER (WHERE checked) FROM reading')
    expect("the rows", found, [(count, sum(range(count)), count // 2)])
    trial.report(f"{count:,} rows of six columns", seconds, "s", most=60)
    trial.report("peak memory", peak, "MB", most=300)


def page(trial: Trial) -> None:
    """An HTTP page of a million-row entity: the first, one in the middle, and the last."""
    count = trial.scaled(1_000_000, 4 * PAGE)
    keys = range(count)
    orders = {"Key": list(keys), "-Key": list(reversed(keys)), "Sensor": sorted(keys, key=lambda key: key % SENSORS)}

    async def measure(server: Server) -> None:
        async with client_of(server) as client:
            for label, sort, order in (
                ("unsorted", {}, orders["Key"]),
                *((s, {"sort": s}, o) for s, o in orders.items()),
            ):
                times = [await _page_at(client, sort, order, depth) for depth in (0, count // 2, count - PAGE - 1)]
                trial.report(f"{count:,} rows, {label}: the slowest of three depths", 1e3 * max(times), "ms", most=20)

    with serve(PROGRAM, _readings(trial, count)) as server:
        uvloop.run(measure(server))


async def _page_at(client: Client, sort: dict[str, str], order: list[int], depth: int) -> float:
    """The median time of the page that follows the row at `depth`."""

    async def get(**parameters: object) -> Any:
        return await client.request("GET", "/api/Reading", params=sort | parameters)

    # A cursor names a place in the order, so a filter can reach one without walking there.
    cursor = (await get(limit=1, **{"Key.in": f"{order[depth]},{order[depth + 1]}"}))["next"]
    times = []
    for _ in range(5):
        began = time.perf_counter()
        found = await get(limit=PAGE, cursor=cursor)
        times.append(time.perf_counter() - began)
        expect("the page", [item["Key"] for item in found["items"]], order[depth + 1 : depth + 1 + PAGE])
    return statistics.median(times)
