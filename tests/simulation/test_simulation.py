import pytest
from msgspec.structs import replace

from osyflow.data import changes as row_changes
from osyflow.engine import draft, records, step
from osyflow.engine.bodies import BodyContext
from osyflow.engine.database import Database
from osyflow.engine.signals import Outage
from osyflow.store import engine_tables
from osyflow.store.writes import Update
from tests.simulation.deploying import EDITS, DeployingStage
from tests.simulation.simulation import PROGRAMS, Breach, Stage, seeds_checker

QUICK_SEEDS = 60
SEEDS_TO_FIND_A_BUG = 300


def test_no_fault_changes_the_outcome(database_url):
    with seeds_checker(database_url) as check:
        for seed in range(QUICK_SEEDS if database_url.startswith("sqlite") else QUICK_SEEDS // 4):
            check(seed)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_no_deploy_repeats_a_step_or_strands_a_run(path, database_url):
    stage = DeployingStage(path, database_url)
    for seed in range(5 if database_url.startswith("sqlite") else 2):
        stage.check(seed)
    assert stage.moves > 0
    assert max(stage.last_versions) == len(EDITS[path.stem]) + 1


def test_a_seed_replays_exactly():
    stage = Stage(PROGRAMS[0], None)

    def stored_runs(seed):
        stage.simulate(seed, faults=True)
        return stage.store.read("SELECT * FROM osy_run ORDER BY row_id")

    assert stored_runs(7) == stored_runs(7) != stored_runs(8)
    stage.store.close()


def without_guards_on(table):
    def plant(monkeypatch):
        writes_of = draft.writes_of

        def unguarded(*arguments):
            return [
                replace(write, expected=None) if isinstance(write, Update) and write.table is table else write
                for write in writes_of(*arguments)
            ]

        monkeypatch.setattr(draft, "writes_of", unguarded)

    return plant


def lost_updates(monkeypatch):
    write = row_changes.Change.write

    def unguarded(change):
        found = write(change)
        return replace(found, expected={}) if isinstance(found, Update) else found

    monkeypatch.setattr(row_changes.Change, "write", unguarded)


def failed_commits_acknowledged(monkeypatch):
    commit = Database.commit

    def hopeful(*arguments, **options):
        try:
            return commit(*arguments, **options)
        except Outage:
            return None

    monkeypatch.setattr(Database, "commit", hopeful)


def dead_workers_keep_their_jobs(monkeypatch):
    monkeypatch.setattr(engine_tables, "HOLD_RELEASE_UNATTENDED", engine_tables.HOLD_RELEASE_UNATTENDED[1:])


def calls_before_the_commit(monkeypatch):
    monkeypatch.setattr(step.Step, "before_call", lambda self: None)


def a_new_key_for_each_attempt(monkeypatch):
    monkeypatch.setattr(BodyContext, "idempotency_key", lambda self: self.new_id())


def waiting_parents_are_not_stored(monkeypatch):
    run_to_row = records.run_to_row
    monkeypatch.setattr(
        "osyflow.engine.changes.run_to_row", lambda k, run, now: run_to_row(k, replace(run, waiters=()), now)
    )


BUGS = {
    "a stale worker can commit": without_guards_on(engine_tables.RUN),
    "lost updates": lost_updates,
    "failed commits are acknowledged": failed_commits_acknowledged,
    "dead workers keep their jobs": dead_workers_keep_their_jobs,
    "calls go out before the commit": calls_before_the_commit,
    "a new key for each attempt": a_new_key_for_each_attempt,
    "waiting parents are not stored": waiting_parents_are_not_stored,
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    with seeds_checker() as check:
        for seed in range(len(PROGRAMS)):
            check(seed)
        BUGS[bug](monkeypatch)
        with pytest.raises(Breach, match=r"^seed \d+"):
            list(map(check, range(SEEDS_TO_FIND_A_BUG)))
