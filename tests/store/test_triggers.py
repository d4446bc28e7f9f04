import time
from contextlib import closing

import pytest

import osyflow
from osyflow import data, project
from osyflow.library.values import make_enum
from osyflow.model.program import Event, Program, State, Workflow
from osyflow.model.schema import Entity, Field, Schema
from osyflow.store import engine_tables
from osyflow.store.dialects import POSTGRESQL, SQLITE
from osyflow.store.programs import definitions
from osyflow.store.writes import Delete, Insert, Rejected, Update
from tests.app.site import eventually
from tests.store.shop import OutsiderRefused, guid, key, land, outsider, shelf, shelves

ONE, TWO = guid(1), guid(2)


def entity(name, table, fields, base=None):
    return Entity(
        name, table, type(name, (base.row_class if base else data.Row,), {"__slots__": ()}), fields, base=base
    )


class Kiln:
    """A database for one workflow, on `Pot` or on its subtype `Vase`."""

    def __init__(self, url, opened, *, autostart=True, watching=False, on_subtype=False):
        stages = make_enum("Stage", ["Wet", "Fired"])
        stage = Field(name="Stage", column="stage", kind="enum", enum=stages, tracked_by="Firing")
        stage.default, stage.constant_default = lambda: stages.members["Wet"], True
        pot = entity("Pot", "pot", [Field(name="Size", column="size", kind="int"), *[stage] * (not on_subtype)])
        vase = entity("Vase", "pot", [stage] * on_subtype, pot)
        reference = Field(name="Pot", column="pot_id", kind="row", target="Pot", nullable=True)
        lid = entity("Lid", "lid", [reference])
        schema = Schema([pot, vase, lid])
        data.bind(schema)
        workflow = Workflow(
            "Firing",
            vase if on_subtype else pot,
            stage,
            stages,
            "Wet",
            {"Wet": State("Wet", complete_when=bool if watching else None)},
            autostart,
            events={"Fire": Event("Fire")},
            watches=((lid, reference),) * watching,
        )
        program = Program("kiln", schema, {}, workflows={"Firing": workflow})
        self.url, self.pots = url, schema.tables["pot"]
        self.store = opened(url, *definitions(program, SQLITE if url.startswith("sqlite") else POSTGRESQL))

    def jobs(self, sql=None):
        """Run SQL as another tool, and take the jobs that there are."""
        if sql:
            outsider(self.url, sql)
        return sorted(self.store.transact([("DELETE FROM osy_job RETURNING kind, row_id", ())])[0])

    def running(self, row_id, state="Wet"):
        row = {"id": row_id, "size": 0, "stage": state, "osy_type": "Pot"}
        run = dict.fromkeys(engine_tables.RUN.names, 0) | {"row_id": row_id, "workflow": "Firing", "state": state}
        run |= {"status": "Running", "holder": None, "message": None, "data": "{}"}
        land(self.store, Insert(self.pots, [row[name] for name in self.pots.names]))
        land(self.store, Insert(engine_tables.RUN, list(run.values())))


def test_an_insert_leaves_a_start_job_that_is_due(database_url, opened):
    kiln = Kiln(database_url, opened)
    outsider(database_url, "INSERT INTO pot (size) VALUES (3)")
    [(row_id, stage)] = kiln.store.read("SELECT id, stage FROM pot")
    assert stage == "Wet"
    soon = int((time.time() + 60) * 10**6)
    [[job]] = kiln.store.transact([(engine_tables.job_claim_due(kiln.store.dialect), ("me", soon, 10))])
    job = dict(zip(engine_tables.JOB.names, job, strict=True))
    assert (job["row_id"], job["workflow"], job["kind"], job["payload"]) == (row_id, "Firing", "start", "{}")
    assert job["due_at"] > soon - 600 * 10**6


def test_a_condition_is_considered_until_there_is_a_run(database_url, opened):
    kiln = Kiln(database_url, opened, autostart=bool)
    kiln.running(TWO)
    assert kiln.jobs(f"INSERT INTO pot (id) VALUES ('{ONE}')") == [("consider", ONE)]
    assert kiln.jobs("UPDATE pot SET size = 2") == [("consider", ONE)]
    assert kiln.jobs("DELETE FROM pot") == [("deleted", TWO)]


def test_complete_when_watches_the_row_and_its_children(database_url, opened):
    kiln = Kiln(database_url, opened, autostart=False, watching=True)
    kiln.running(ONE)
    kiln.running(TWO)
    assert kiln.jobs(f"UPDATE pot SET size = 2 WHERE id = '{ONE}'") == [("check", ONE)]
    assert kiln.jobs(f"INSERT INTO lid (pot_id) VALUES ('{ONE}')") == [("check", ONE)]
    assert kiln.jobs(f"UPDATE lid SET pot_id = '{TWO}'") == [("check", ONE), ("check", TWO)]
    assert kiln.jobs("INSERT INTO pot (size) VALUES (1); INSERT INTO lid (pot_id) VALUES (NULL)") == []
    assert kiln.jobs("DELETE FROM lid") == [("check", TWO)]


def test_the_tracked_field_is_refused_to_others(database_url, opened):
    kiln = Kiln(database_url, opened)
    kiln.running(ONE, "Fired")
    refused = [
        "UPDATE pot SET stage = 'Wet'",
        "INSERT INTO pot (stage) VALUES ('Fired')",
        f"UPDATE pot SET id = '{TWO}'",
    ]
    if database_url.startswith("sqlite"):
        refused.append(f"REPLACE INTO pot (id) VALUES ('{ONE}')")
    for sql in refused:
        with pytest.raises(OutsiderRefused, match="workflow 'Firing'"):
            outsider(database_url, sql)
    assert kiln.jobs("UPDATE pot SET size = 4, stage = 'Fired'") == []
    assert kiln.store.read("SELECT id, size, stage FROM pot") == [(ONE, 4, "Fired")]


def test_a_subtype_s_workflow_ignores_the_other_rows(database_url, opened):
    kiln = Kiln(database_url, opened, on_subtype=True)
    assert kiln.jobs(f"INSERT INTO pot (id, osy_type) VALUES ('{ONE}', 'Pot'), ('{TWO}', 'Vase')") == [("start", TWO)]


def user_trigger(url, table, event, *, sqlite, postgresql):
    head = f"CREATE TRIGGER mine AFTER {event} ON {table} FOR EACH ROW"
    function = f"CREATE FUNCTION mine() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {postgresql}; RETURN NULL; END $$"
    is_sqlite = url.startswith("sqlite")
    outsider(url, f"{head} BEGIN {sqlite}; END" if is_sqlite else f"{function}; {head} EXECUTE FUNCTION mine()")


def test_the_store_s_own_writes_fire_only_users_triggers(database_url, opened):
    kiln = Kiln(database_url, opened, watching=True)
    outsider(database_url, "CREATE TABLE audit (stage text)")
    audit = "INSERT INTO audit VALUES (NEW.stage)"
    user_trigger(database_url, "pot", "UPDATE", sqlite=audit, postgresql=audit)
    kiln.running(ONE, "Fired")
    land(kiln.store, Update(kiln.pots, key(1), {"stage": "Wet"}, {}))
    land(kiln.store, Delete(kiln.pots, key(1), {}))
    assert kiln.jobs() == []
    assert kiln.store.read("SELECT stage FROM audit") == [("Wet",)]


def test_a_row_that_a_user_s_trigger_inserts_in_the_store_s_commit_is_started(database_url, opened):
    kiln = Kiln(database_url, opened)
    kiln.running(guid(3))  # so that the statement is already compiled
    copy = f"INSERT INTO pot (id) VALUES ('{TWO}')"
    user_trigger(database_url, "pot", "UPDATE", sqlite=copy, postgresql=copy)
    kiln.running(ONE)
    land(kiln.store, Update(kiln.pots, key(1), {"stage": "Fired"}, {}))
    assert kiln.jobs() == [("start", TWO)]
    land(
        kiln.store,
        Insert(kiln.pots, [{"id": guid(4), "size": 0, "stage": "Fired"}.get(n, "Pot") for n in kiln.pots.names]),
    )
    assert kiln.jobs() == []


def test_a_user_s_trigger_is_noticed_when_it_writes_just_as_the_store_does(database_url, opened):
    kiln = Kiln(database_url, opened, autostart=bool)
    kiln.running(ONE)
    land(kiln.store, Update(kiln.pots, key(1), {"stage": "Fired"}, {}))
    kiln.jobs(f"INSERT INTO pot (id) VALUES ('{TWO}')")
    grow = f"UPDATE pot SET size = 9 WHERE id = '{TWO}' AND NEW.id = '{ONE}'"
    user_trigger(database_url, "pot", "UPDATE OF stage", sqlite=grow, postgresql=grow)
    for stage in ("Wet", "Fired"):
        land(kiln.store, Update(kiln.pots, key(1), {"stage": stage}, {}))
        assert kiln.jobs() == [("consider", TWO)]


def test_a_user_s_trigger_cannot_write_the_tracked_field_in_the_store_s_commit(database_url, opened):
    kiln = Kiln(database_url, opened)
    fire = "UPDATE pot SET stage = 'Fired'"
    user_trigger(database_url, "pot", "INSERT", sqlite=fire, postgresql=fire)
    row = {"id": ONE, "size": 0, "stage": "Wet", "osy_type": "Pot"}
    [verdict] = kiln.store.commit([[Insert(kiln.pots, [row[name] for name in kiln.pots.names])]])
    assert "workflow 'Firing'" in verdict.message


@pytest.mark.parametrize("how", ["ABORT", "FAIL", "ROLLBACK"])
def test_a_user_s_trigger_rejects_only_its_member(database_url, opened, how):
    store = opened(database_url)
    user_trigger(
        database_url,
        "shelf",
        "INSERT",
        sqlite=f"SELECT RAISE({how}, 'too heavy') WHERE NEW.load > 9",
        postgresql="IF NEW.load > 9 THEN RAISE 'too heavy'; END IF",
    )
    verdicts = store.commit([[shelf(1)], [shelf(2), shelf(3, load=10)], [shelf(4)]])
    assert verdicts == [None, Rejected("too heavy"), None]
    assert shelves(store) == [("s1", 0), ("s4", 0)]


ECHOING = """
enum Stage { Open, Done }
entity Call { int Depth; int Starts; Stage Stage; }
workflow Answering {
  Tracks = Call.Stage; Autostart = true; Initial = Open;
  state Open { enter { this.Item.Starts += 1; goto Done; } }
  terminal success Done { }
}
"""


def test_a_row_and_the_one_that_its_trigger_inserts_beside_it_each_start_once(database_url):
    compiled = project.compile_sources({"echoing.osy": ECHOING})
    with osyflow.open(compiled, db=database_url, dispatcher=False) as app:
        echo = 'INSERT INTO "call" (depth) SELECT 1 WHERE NEW.depth = 0'
        user_trigger(database_url, '"call"', "INSERT", sqlite=echo, postgresql=echo)
        app.create("Call")
    with osyflow.open(compiled, db=database_url), closing(osyflow.store.open(database_url)) as store:
        eventually(lambda: not store.read("SELECT 1 FROM osy_job"))
        assert store.read('SELECT starts, stage FROM "call"') == [(1, "Done")] * 2
