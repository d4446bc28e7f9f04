import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import osyflow.store
from osyflow.store.errors import ConnectionLost, OutcomeUnknown, StoreError, StoreUnavailable
from osyflow.store.writes import Conflict, Insert, Locked, Update
from tests import postgres
from tests.store.shop import NOTE, SHELF, TABLES, key, land, shelf, shelves

END_OTHERS = (
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
    " WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


def once(store, at, action):
    """Have the store run `action` the next time it reaches the point `at`."""
    pending = [action]
    store.hook = lambda point: point == at and pending and pending.pop()()


def throw(error):
    def action():
        raise error

    return action


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return holds


@pytest.mark.parametrize("point", ["begin", "write", "before-commit", "after-commit"])
def test_a_connection_lost_at_any_point_commits_once(store, point):
    once(store, point, throw(ConnectionLost()))
    assert store.commit([[shelf(1)]]) == [None]
    once(store, point, throw(ConnectionLost()))
    assert store.transact([("UPDATE shelf SET load = load + 1 RETURNING load", ())]) == [[(1,)]]
    assert store.commit([[shelf(1)]]) == [Conflict("shelf", key(1))]
    once(store, point, throw(ConnectionLost()))
    assert store.commit([[shelf(2)], [shelf(1)], [shelf(3, "s1")]])[:2] == [None, Conflict("shelf", key(1))]
    once(store, "read", throw(ConnectionLost()))
    assert shelves(store) == [("s1", 1), ("s2", 0)]


@pytest.mark.parametrize(("point", "left"), [("before-commit", []), ("after-commit", [("s1", 0)])])
def test_a_crash_on_either_side_of_a_commit(store, point, left):
    once(store, point, throw(SystemExit()))
    with pytest.raises(SystemExit):
        store.commit([[shelf(1)]])
    assert shelves(store) == left


def test_a_connection_that_is_always_lost_is_an_error(store):
    store.hook = lambda _: throw(ConnectionLost())()
    with pytest.raises(StoreUnavailable, match="keeps dropping"):
        store.commit([[shelf(1)]])


def count_up(url, times):
    """Raise two counters together, by reading and then writing. Half of the processes name them in the other order."""
    with contextlib.closing(osyflow.store.open(url)) as store:
        store.prepare(TABLES)
        while times:
            rows = store.read("SELECT id, load FROM shelf ORDER BY id")[:: 1 if os.getpid() % 2 else -1]
            member = [Update(SHELF, (row_id,), {"load": load + 1}, {"load": load}) for row_id, load in rows]
            times -= store.commit([member]) == [None]


def test_processes_that_read_then_write_lose_no_update(database_url, opened):
    store = opened(database_url)
    land(store, shelf(1), shelf(2))
    command = [sys.executable, "-c", f"from tests.store.test_faults import count_up; count_up({database_url!r}, 30)"]
    workers = [subprocess.Popen(command, cwd=Path(__file__).parents[2]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0] * 3
    assert shelves(store) == [("s1", 90), ("s2", 90)]


def test_a_lock_that_is_held_too_long_fails_only_who_needs_it_and_later_calls_work(database_url, opened):
    holder, waiter = opened(database_url), opened(database_url, patience=0.05)
    land(holder, shelf(1))
    write = Update(SHELF, key(1), {"load": 1})

    def wait():
        if database_url.startswith("sqlite"):
            with pytest.raises(StoreUnavailable, match="locked"):
                waiter.commit([[write]])
        else:
            assert waiter.commit([[write], [shelf(2)]]) == [Locked(), None]

    once(holder, "before-commit", wait)
    land(holder, write)
    land(waiter, write)


def test_the_loser_of_a_race_to_insert_gets_a_conflict(database_url, opened):
    winner, loser = opened(database_url), opened(database_url)
    with ThreadPoolExecutor(1) as pool:
        races = []
        once(winner, "before-commit", lambda: races.append(pool.submit(loser.commit, [[shelf(1)]])) or time.sleep(0.3))
        land(winner, shelf(1))
        verdicts = races[0].result()
    if verdicts == [Locked()]:
        verdicts = loser.commit([[shelf(1)]])
    assert verdicts == [Conflict("shelf", key(1))]


def test_a_deadlock_is_retried(postgres_url, opened):
    postgres.execute(postgres_url, f"ALTER DATABASE {postgres_url.rpartition('/')[2]} SET deadlock_timeout = '20ms'")
    stores = [opened(postgres_url), opened(postgres_url)]
    land(stores[0], shelf(1), shelf(2))
    points, together = [], threading.Barrier(2)

    def cross(store, labels):
        store.hook = points.append
        first, second = (("UPDATE shelf SET load = load + 1 WHERE label = ?", [label]) for label in labels)
        together.wait()
        store.transact([first, ("SELECT 1 FROM pg_sleep(0.2)", ()), second])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cross, stores, [("s1", "s2"), ("s2", "s1")]))
    assert points.count("begin") > 2
    assert shelves(stores[0]) == [("s1", 2), ("s2", 2)]


def test_a_commit_that_never_reached_the_server_is_made_again(postgres_url, opened):
    store = opened(postgres_url)
    land(store, shelf(1))
    once(store, "before-commit", lambda: postgres.execute(postgres_url, END_OTHERS))
    land(store, shelf(2))
    assert shelves(store) == [("s1", 0), ("s2", 0)]
    store.close()
    assert postgres.execute(postgres_url, "SELECT key FROM osy_meta ORDER BY key") == [("format",), ("layout",)]


def test_a_server_that_goes_away_and_comes_back(own_postgres, opened):
    store = opened(own_postgres.url.replace("postgres@", "postgres:hunter2@"), patience=0.1)
    land(store, shelf(1))
    overlay = store.overlay()
    overlay.put(SHELF, shelf(9).row)
    labels = f"SELECT label FROM {store.dialect.overlaid(SHELF)} AS s ORDER BY label"
    assert store.read(labels, (), overlay) == [("s1",), ("s9",)]

    def crash_and_recover():
        own_postgres.restart(crash=True)
        raise ConnectionLost

    once(store, "after-commit", crash_and_recover)
    land(store, shelf(2))
    assert store.read(labels, (), overlay) == [("s1",), ("s2",), ("s9",)]

    once(store, "before-commit", own_postgres.stop)
    with pytest.raises(OutcomeUnknown):
        store.commit([[shelf(3)]])
    for call in (store.now, lambda: store.commit([[shelf(3)]]), lambda: opened(own_postgres.url)):
        with pytest.raises(StoreUnavailable, match=f"127.0.0.1:{own_postgres.port}") as caught:
            call()
        assert "hunter2" not in str(caught.value)
    store.announce()
    assert not store.changed()
    own_postgres.start()
    land(store, shelf(3))


@pytest.mark.parametrize("password", ["hun%zzter2", "hun@ter2", "hun/ter2"])
def test_a_malformed_url_does_not_show_its_password(password):
    link = pytest.importorskip("osyflow.store.postgresql.link")
    with pytest.raises(StoreError, match="not valid") as caught:
        link.Address(f"postgresql://me:{password}@127.0.0.1/db")
    assert "hun" not in str(caught.value)
    assert "ter2" not in str(caught.value)


def test_a_read_only_database_acknowledges_nothing_until_it_is_writable(database_url, opened):
    store = opened(database_url)

    def read_only(on):
        store.read(
            f"PRAGMA query_only = {on}"
            if store.dialect.name == "sqlite"
            else f"SELECT set_config('default_transaction_read_only', '{on}', false)"
        )

    read_only(True)
    with pytest.raises(StoreUnavailable, match=r"read-?only"):
        store.commit([[shelf(1)]])
    assert shelves(store) == []
    read_only(False)
    land(store, shelf(1))


def test_a_full_file_acknowledges_nothing_until_there_is_room(tmp_path, opened):
    store = opened(f"sqlite:///{tmp_path}/new/folder/app.db")
    assert store.read_many([("PRAGMA journal_mode", ()), ("PRAGMA synchronous", ())]) == [[("wal",)], [(2,)]]
    members = [[shelf(1)], [Insert(NOTE, ("big", 1, "x" * 10**6))]]
    store.read("PRAGMA max_page_count = 1")
    with pytest.raises(StoreUnavailable, match="full"):
        store.commit(members)
    assert shelves(store) == []
    store.read("PRAGMA max_page_count = 100000")
    assert store.commit(members) == [None, None]


def test_a_file_that_is_no_database_is_a_clear_error(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, " * 100)
    for name in ("notes.txt", "notes.txt/app.db"):
        with pytest.raises(StoreUnavailable, match=r"notes\.txt.*cannot be opened"):
            osyflow.store.open(f"sqlite:///{tmp_path / name}")


def test_an_idle_store_hears_of_others_work(database_url, opened):
    idle, busy = opened(database_url), opened(database_url)
    idle.changed()
    assert not idle.changed()
    numbers = iter(range(10**6))

    def heard():
        land(busy, shelf(next(numbers)))
        busy.announce()
        return idle.changed()

    assert eventually(heard)
    if idle.dialect.name == "postgresql":
        postgres.execute(database_url, END_OTHERS)
        assert eventually(lambda: not idle.changed())
        assert shelves(idle)


def test_a_real_database_works_through_a_pooler(pgbouncer_url, opened):
    first, second = opened(pgbouncer_url), opened(pgbouncer_url)
    land(first, shelf(1))
    first.announce()
    assert second.commit([[shelf(1)], [shelf(2)]]) == [Conflict("shelf", key(1)), None]
    assert shelves(first) == [("s1", 0), ("s2", 0)]


def test_a_frozen_server_is_given_up_on(own_postgres, opened):
    store = opened(f"{own_postgres.url}?connect_timeout=2", patience=1)
    assert store.read("SELECT 1 FROM pg_sleep(1.2)") == [(1,)]
    [(session,)] = store.read("SELECT pg_backend_pid()")
    processes = (session, int((own_postgres.folder / "data" / "postmaster.pid").read_text().split()[0]))
    try:
        for process in processes:
            os.kill(process, signal.SIGSTOP)
        with pytest.raises(StoreUnavailable):
            store.read("SELECT 1")
    finally:
        for process in processes:
            os.kill(process, signal.SIGCONT)
    assert store.read("SELECT 1") == [(1,)]
