"""Trading goes on through crashes of workers and of the database."""

from tests.faults import kills

PROGRAM = kills.PROGRAM


def test_killed_workers_lose_nothing_and_double_nothing(site):
    kills.prepare(site)
    kills.kill_under_load(site, kills=6, seed=1)
    report = kills.audit(site)
    assert report.problems == []
    assert report.acknowledged >= 4


def test_postgresql_restarted_under_load_loses_nothing_and_doubles_nothing(make_site, own_postgres):
    with make_site(own_postgres.url) as site:
        kills.prepare(site)
        doomed, survivor, worker = kills.start_trader(site), kills.start_trader(site), site.worker()
        for _ in range(5):
            kills.wait_for_more(doomed)
        doomed.crash()
        for crash in (True, False, True):
            own_postgres.restart(crash=crash)
            for _ in range(5):
                kills.wait_for_more(survivor)
        assert worker.poll() is None
        assert kills.audit(site).problems == []


def test_workers_killed_behind_a_pooler_lose_nothing(make_site, pgbouncer_url):
    with make_site(pgbouncer_url) as site:
        kills.prepare(site)
        kills.kill_under_load(site, kills=3, seed=2)
        assert kills.audit(site).problems == []


def test_the_audit_notices_a_lost_and_a_doubled_effect(sqlite_site):
    kills.prepare(sqlite_site)
    trader = kills.start_trader(sqlite_site)
    trader.wait_for(" tipped")
    trader.crash()
    sqlite_site.sql("DELETE FROM posting WHERE what = 'tipped'")
    sqlite_site.sql("INSERT INTO posting (code, what) SELECT code, what FROM posting WHERE what = 'opened'")
    problems = "\n".join(kills.audit(sqlite_site).problems)
    assert "'tipped' is lost" in problems
    assert "'opened' landed 2 times" in problems
