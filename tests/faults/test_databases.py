"""Databases that are down, full, read-only, locked, pooled or crowded."""

import contextlib
import os
import resource
import signal
import time

import pytest

import osyflow
from osyflow.store import engine_tables
from osyflow.store.dialects import POSTGRESQL, SQLITE
from tests import postgres
from tests.app.site import entries, eventually, size

PROGRAM = """
extern string Call(string name, string detail);
entity Counter { int Value; }
int Count() {
  try { var counter = Counter.First(); counter.Value += 1; return counter.Value; }
  catch (Exception e) { return -1; }
}

enum LetterState { Queued, Sent }
entity Letter { int Wait; int Sends; string Problem; LetterState State; }
workflow Posting {
  Tracks = Letter.State; Autostart = true; Initial = Queued;
  state Queued {
    Expire = TimeSpan.FromSeconds(this.Item.Wait);
    on Expire {
      try { Call("send", Workflow.IdempotencyKey); this.Item.Sends += 1; UnitOfWork.Commit(); }
      catch (Exception e) { this.Item.Problem = e.Message; }
      goto Sent;
    }
  }
  terminal success Sent { }
}
void Post(int count) { for (var i = 0; i < count; i++) { new Letter { }; } }
"""
OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
LISTENERS = f"{OTHERS} AND query ILIKE 'LISTEN%'"


def assert_all_sent(site, count):
    """Once each, and with no failure of the database shown to the program or counted as its fault."""
    eventually(lambda: site.value("SELECT count(*) FROM letter WHERE state = 'Sent'") == count)
    assert site.sql("SELECT sends, problem, count(*) FROM letter GROUP BY sends, problem") == [(1, None, count)]
    with site.open(dispatcher=False) as app:
        assert entries(app.run(app.find("Letter")[0]), "Faulted") == []
        assert app.doctor() == []


def assert_work_outlasts(site, caplog, outage, cause):
    """The outage begins while a step is in its call."""
    app = site.open()
    with contextlib.ExitStack() as stack:
        with site.outside.holding("send"):
            app.create("Letter")
            eventually(lambda: site.outside.calls("send"))
            stack.enter_context(outage)
        with pytest.raises(osyflow.StoreUnavailable, match=cause):
            app.create("Letter")
        eventually(lambda: "will be run again" in caplog.text)
    eventually(lambda: site.value("SELECT state FROM letter") == "Sent")
    app.create("Letter")
    assert_all_sent(site, 2)


def test_work_outlasts_a_postgresql_that_is_down(make_site, own_postgres, caplog):
    @contextlib.contextmanager
    def down():
        own_postgres.stop(crash=True)
        call = site.osy("call", "Count")
        assert call.finish() == 1
        assert str(own_postgres.port) in call.output
        yield
        own_postgres.start()

    with make_site(own_postgres.url) as site:
        site.settings["lease_seconds"] = 1
        assert_work_outlasts(site, caplog, down(), str(own_postgres.port))


def test_work_outlasts_a_postgresql_that_is_read_only(make_site, postgres_server_url, postgres_url, caplog):
    def set_read_only(on):
        name = postgres_url.rpartition("/")[2]
        postgres.execute(postgres_server_url, f"ALTER DATABASE {name} SET default_transaction_read_only = {on}")
        site.sql(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}")

    @contextlib.contextmanager
    def read_only():
        set_read_only(True)
        yield
        set_read_only(False)

    with make_site(postgres_url) as site:
        site.settings["lease_seconds"] = 1
        assert_work_outlasts(site, caplog, read_only(), "read-only")


def test_work_outlasts_a_postgresql_that_is_full(make_site, postgres_url, caplog):
    @contextlib.contextmanager
    def full():
        site.sql(
            "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;"
            " CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON letter EXECUTE FUNCTION fill()"
        )
        yield
        site.sql("DROP FUNCTION fill CASCADE")

    with make_site(postgres_url) as site:
        site.settings["lease_seconds"] = 1
        assert_work_outlasts(site, caplog, full(), "No space left")


FILLED = """
import resource, sys, osyflow
app = osyflow.open(sys.argv[1], dispatcher=False)
room = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, room[1]))
try:
    app.create("Letter")
except osyflow.StoreUnavailable as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, room)
app.create("Letter")
"""


def test_a_sqlite_file_that_cannot_grow_acknowledges_nothing_until_it_can(sqlite_site):
    sqlite_site.settle()
    filled = sqlite_site.python("-c", FILLED, sqlite_site.project)
    assert filled.finish() == 0
    assert str(sqlite_site.file) in filled.output
    assert sqlite_site.value("SELECT count(*) FROM letter") == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
def test_a_worker_outlasts_a_sqlite_file_that_cannot_grow(sqlite_site):
    site = sqlite_site
    site.settings["lease_seconds"] = 1
    site.open(dispatcher=False).create("Letter")
    with site.outside.holding("send"):
        worker = site.worker()
        eventually(lambda: site.outside.calls("send"))
        room = resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (1024, resource.RLIM_INFINITY))
    worker.wait_for("will be run again")
    assert site.value("SELECT sends FROM letter") == 0
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, room)
    assert_all_sent(site, 1)
    assert site.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_read_only_sqlite_file_is_a_clear_error(sqlite_site):
    """Permissions do not stop root, but SQLite only reads a file whose header names a later format for writers."""

    def set_write_format(number):
        with sqlite_site.file.open("r+b") as file:
            file.seek(18)
            file.write(bytes([number]))

    sqlite_site.settle()
    set_write_format(3)
    call = sqlite_site.osy("call", "Post", "--args", '{"count": 1}')
    assert call.finish() == 1
    assert "readonly" in call.output.replace("-", "")
    set_write_format(2)
    assert sqlite_site.value("SELECT count(*) FROM letter") == 0


def test_a_row_that_another_tool_has_locked_holds_up_only_its_own_writers(make_site, postgres_url):
    with make_site(postgres_url) as site:
        app = site.open()
        app.create("Counter")
        with site.connect() as tool, tool.transaction():
            tool.execute("UPDATE counter SET value = 10")
            counting = app.submit("Count")
            eventually(lambda: site.value(f"SELECT count(*) {OTHERS} AND wait_event_type = 'Lock'"))
            app.submit("Post", 1).result(20)
        assert counting.result() == 11


def assert_polling_finishes_work_without_spinning(site):
    site.sql("INSERT INTO letter (wait) VALUES (0), (0)")
    assert_all_sent(site, 2)
    began = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - began < 0.25


@pytest.mark.parametrize("fault", ["ended", "stalled"])
def test_polling_finishes_the_work_when_the_listening_connection_is_lost(make_site, own_postgres, fault):
    with make_site(own_postgres.url) as site, contextlib.ExitStack() as stack:
        site.open()
        [(listener,)] = eventually(lambda: site.sql(f"SELECT pid {LISTENERS}"))
        if fault == "ended":
            site.sql(f"SELECT pg_terminate_backend({listener}, 5000)")
        else:
            os.kill(listener, signal.SIGSTOP)
            stack.callback(os.kill, listener, signal.SIGCONT)
        assert_polling_finishes_work_without_spinning(site)


def test_polling_finishes_the_work_through_a_pooler(make_site, pgbouncer_url):
    with make_site(pgbouncer_url) as site:
        site.open()
        site.open()
        assert_polling_finishes_work_without_spinning(site)


COUNTER = """
import sys, osyflow
with osyflow.open(sys.argv[1], dispatcher=False) as app:
    for _ in range(int(sys.argv[2])):
        print(app.call("Count"))
"""


def test_eight_processes_read_then_write_while_a_step_makes_a_slow_call(site, app):
    each = size(25, 250)
    app.create("Counter")
    with site.outside.holding("send"):
        app.create("Letter")
        eventually(lambda: site.outside.calls("send"))
        counters = [site.python("-c", COUNTER, site.project, each) for _ in range(8)]
        assert [counter.finish() for counter in counters] == [0] * 8
    assert sorted(int(line) for counter in counters for line in counter.lines) == list(range(1, 8 * each + 1))
    assert_all_sent(site, 1)


def test_workers_that_start_together_on_an_empty_database_all_work(site):
    workers = [site.osy("worker", "--until-idle") for _ in range(4)]
    assert [(worker.finish(), worker.output) for worker in workers] == [(0, "")] * 4
    assert site.value("SELECT count(*) FROM osy_version") == 1


def test_an_old_snapshot_held_open_under_load_loses_nothing(site, app):
    count = size(200, 5000)
    with contextlib.closing(site.connect()) as reader:
        reader.execute("BEGIN" if site.file else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert reader.execute("SELECT count(*) FROM letter").fetchall() == [(0,)]
        for future in [app.submit("Post", 10) for _ in range(count // 10)]:
            future.result()
        assert_all_sent(site, count)
        assert reader.execute("SELECT count(*) FROM letter").fetchall() == [(0,)]


def test_clocks_in_the_future_are_not_looked_at_by_claims(site, app):
    count = size(30_000, 1_000_000)
    app.create("Letter", Wait=10**9)
    site.sql(
        f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
        " INSERT INTO osy_job (row_id, workflow, kind, id, due_at, attempts, deaths, payload)"
        " SELECT row_id, workflow, kind, CAST(i AS text), due_at + i, 0, 0, payload FROM osy_job, n"
    )
    app.call("Post", 50)
    app.work(until_idle=True)
    assert site.value("SELECT sum(sends) FROM letter") == 50
    assert site.value("SELECT count(*) FROM osy_job") == count + 1
    if not site.file:
        site.sql("ANALYZE osy_job")  # as autovacuum would soon do
    claim = engine_tables.job_claim_due(SQLITE if site.file else POSTGRESQL)
    for statement in (claim, engine_tables.JOB_NEXT_DUE_AND_HELD, engine_tables.HOLD_EXISTS_UNATTENDED):
        for name, value in (("?1", "'1'"), ("?2", time.time_ns() // 1000), ("?3", 100)):
            statement = statement.replace(name, str(value))
        plan = [row[-1] for row in site.sql(f"EXPLAIN {'QUERY PLAN' if site.file else ''} {statement}")]
        assert not [line for line in plan if line == "SCAN osy_job" or "Seq Scan on osy_job" in line], plan
