import contextlib
import threading
import uuid
from functools import partial

import pytest

from osyflow import deploys, store
from osyflow.store import engine_tables
from osyflow.store.errors import Superseded
from osyflow.store.writes import Insert
from tests.app.site import eventually, together
from tests.deploys.programs import PARCELS, TICKETS
from tests.deploys.stage import compiled, edited, ids


@pytest.fixture
def parcel(stage):
    """Its run is parked at "pack"."""
    with stage.open(PARCELS) as app:
        parcel = app.create("Parcel", Remark="fragile")
        app.work(until_idle=True)
    assert stage.calls == ["weighed", "boxed"]
    return parcel


def finish(app, parcel, *, event="Seal"):
    app.raise_event(app.find("Box")[0], event)
    app.work(until_idle=True)
    assert app.doctor() == []
    return app.run(parcel)


def fates(groups):
    return [(group.workflow, group.state, group.label, group.count) for group in groups]


def test_a_trivial_edit_moves_every_run(stage, parcel):
    source = "// Parcels.\n" + PARCELS
    plan = stage.deploy(source)
    assert fates(plan.moving) == [("Boxing", "Open", None, 1), ("Sending", "Packing", "pack", 1)]
    app = stage.open(source)
    app.move_runs()
    assert stage.codes() == {2: 2}
    assert finish(app, parcel).status == "Succeeded"
    assert stage.calls == ["weighed", "boxed", "sent fragile"]


def test_a_step_added_after_the_wait_runs(stage, parcel):
    source = edited(PARCELS, "goto Sent;", 'Note("stamped"); goto Sent;')
    assert stage.deploy(source).staying == ()
    assert finish(stage.open(source), parcel).status == "Succeeded"
    assert stage.calls == ["weighed", "boxed", "sent fragile", "stamped"]


@pytest.mark.parametrize("edit", [('"pack"', '"wrap"'), ("state Packing", "state Wrapping", "= Packing", "= Wrapping")])
def test_a_run_that_does_not_fit_ends_on_its_own_version(stage, parcel, edit):
    source = edited(PARCELS, '"sent "', '"posted "', *edit)
    [staying] = stage.deploy(source).staying
    assert (staying.workflow, staying.state, staying.version, staying.ids) == ("Sending", "Packing", 1, ids(parcel))
    app = stage.open(source)
    app.move_runs()
    assert stage.codes() == {1: 1, 2: 1}
    assert finish(app, parcel).status == "Succeeded"
    assert stage.calls == ["weighed", "boxed", "sent fragile"]


def test_what_a_staying_run_needs_cannot_go(stage, parcel):
    source = edited(PARCELS, "string Remark;", "", " + this.Item.Remark", "")
    staying = edited(source, '"pack"', '"wrap"')
    assert stage.refusal(staying, "version 1.*Parcel.Remark", allow_data_loss=True).ids == ids(parcel)
    stage.deploy(source, allow_data_loss=True)
    assert finish(stage.open(source), parcel).status == "Succeeded"
    assert stage.calls[-1] == "sent "


def test_a_workflow_with_live_runs_cannot_go(stage, parcel):
    source = edited(PARCELS[: PARCELS.index("workflow Sending")], "Trip Trip;", "Trip Trip = Trip.Packing;")
    assert stage.refusal(source, "Sending is removed").ids == ids(parcel)
    finish(stage.open(PARCELS), parcel)
    assert stage.migrate(source).doctor() == []


def test_a_handler_with_pending_jobs_cannot_go(stage):
    bare = "[Event] class Rang { } void Ring() { Raise(new Rang { }); }"
    app = stage.open(bare + "[On] void Answer(Rang rang) { }")
    app.call("Ring")
    assert stage.refusal(bare, "handler Answer").count == 1
    app.work(until_idle=True)
    assert stage.deploy(bare).version == 2


def test_an_event_that_is_still_to_be_delivered_cannot_go(stage):
    source = (
        TICKETS
        + """
      enum Duty { Calling, Done } entity Clerk { Duty Duty; }
      workflow Calls { Tracks = Clerk.Duty; Initial = Calling; Autostart = true;
        state Calling { enter { Queueing.RaiseServe(Ticket.First()); goto Done; } } terminal success Done { } }"""
    )
    source = edited(source, "goto Served;", 'throw new Exception("Not yet.");')
    app = stage.open(source)
    ticket = app.create("Ticket")
    app.create("Clerk")
    assert stage.refusal(edited(source, "Serve(", "Help(", "on Serve", "on Help"), "Serve is removed").ids == ids(
        ticket
    )


@pytest.mark.parametrize("label", ['"pack"', '"wrap"'])
def test_runs_are_carried_through_renames(stage, parcel, label):
    source = edited(
        PARCELS,
        *("Packing", "Filling", "{ Filling,", '{ [RenamedFrom("Packing")] Filling,'),
        *("Open", "Ajar", "{ Ajar,", '{ [RenamedFrom("Open")] Ajar,'),
        *("Seal(", "Tape(", "on Seal", "on Tape", "event Tape", '[RenamedFrom("Seal")] event Tape'),
        *("workflow Sending", '[RenamedFrom("Sending")] workflow Posting'),
        *("workflow Boxing", '[RenamedFrom("Boxing")] workflow Closing', "Boxing.", "Closing."),
        *("Parcel", "Packet", "entity Packet", '[RenamedFrom("Parcel")] entity Packet'),
        *("Remark", "Comment", "string Comment", '[RenamedFrom("Remark")] string Comment', '"pack"', label),
    )
    assert len(stage.plan(source).staying) == (label == '"wrap"')
    app = stage.migrate(source)
    assert app.run(parcel.Id).state == "Filling"
    assert finish(app, parcel.Id, event="Tape").status == "Succeeded"
    assert stage.calls == ["weighed", "boxed", "sent fragile"]


def test_a_new_autostart_workflow_starts_existing_rows_only_when_asked(stage):
    row = stage.open("enum Lamp { Off, On } entity Bulb { Lamp Lamp = Lamp.Off; }").create("Bulb")
    source = """enum Lamp { Off, On } entity Bulb { Lamp Lamp; }
      workflow Lighting { Tracks = Bulb.Lamp; Initial = Off; Autostart = true;
        state Off { enter { goto On; } } terminal success On { } }"""
    assert [each.ids for each in stage.deploy(source).unstarted] == [ids(row)]
    app = stage.open(source)
    app.work(until_idle=True)
    assert app.get("Bulb", row.Id).Lamp == "Off"
    assert [each.ids for each in stage.deploy(source, start_existing=True).starting] == [ids(row)]
    app.work(until_idle=True)
    assert (app.get("Bulb", row.Id).Lamp, stage.versions()) == ("On", 2)


def test_a_superseded_store_writes_nothing(stage):
    stage.deploy(PARCELS)
    with contextlib.closing(store.open(stage.url)) as old:
        deploys.ensure(old, compiled(PARCELS), replace=False)
        old.fence(1)
        assert old.commit([[Insert(engine_tables.WORKER, ("before", 0))]]) == [None]
        stage.deploy(edited(PARCELS, "Remark", "Comment"))
        for attempt in (
            partial(old.commit, [[Insert(engine_tables.WORKER, ("after", 0))]]),
            partial(old.transact, [("DELETE FROM osy_worker", ())]),
            partial(old.read, "SELECT remark FROM parcel"),
        ):
            with pytest.raises(Superseded):
                attempt()
        assert old.read("SELECT id FROM osy_worker") == [("before",)]


def test_pending_rows_of_a_superseded_version_are_not_shown(stage):
    old, new = compiled(PARCELS), compiled(edited(PARCELS, "string Remark;", "int Grams; string Remark;"))
    deploys.ensure(stage.store, old, replace=False)
    table, overlay = old.program.schema.tables["parcel"], stage.store.overlay()
    overlay.put(table, (str(uuid.uuid4()), "fragile", "Packing"))
    deploys.ensure(stage.store, new, replace=True)
    with pytest.raises(Superseded):
        stage.store.read(f"SELECT remark FROM {stage.store.dialect.overlaid(table)} AS shown", (), overlay)


def test_simultaneous_deploys_take_turns(stage, parcel):
    def deploy(program):
        with contextlib.closing(store.open(stage.url)) as connection:
            return deploys.apply(connection, program).version

    source = edited(PARCELS, "string Remark;", "string Remark; int Grams = 5;")
    assert together([partial(deploy, compiled(source)) for _ in range(3)]) == [2, 2, 2]
    assert sorted(together([partial(deploy, compiled(source + "\n" * count)) for count in (1, 2, 3)])) == [3, 4, 5]


def test_live_traffic_goes_on_through_deploys(stage):
    app, stop, made, errors = stage.open(PARCELS, dispatcher=True), threading.Event(), [], []

    def send_parcels():
        while not stop.is_set():
            try:
                made.append(app.call("Send"))
                for box in app.call("Unsealed"):
                    app.call("Close", box)
            except Exception as error:
                errors.append(error)

    traffic = threading.Thread(target=send_parcels)
    traffic.start()
    source = PARCELS
    try:
        for edit in [
            ("string Remark;", "string Remark; [Index] int Grams = 5;"),
            ("Remark", "Comment", "string Comment", '[RenamedFrom("Remark")] string Comment'),
            ("int Grams = 5", "decimal Grams = 6m", '"pack"', '"wrap"'),
            ("Open", "Ajar", "{ Ajar,", '{ [RenamedFrom("Open")] Ajar,'),
        ]:
            source = edited(source, *edit)
            enough = stage.deploy(source).version and len(made) + 3
            eventually(lambda enough=enough: len(made) > enough or errors)
    finally:
        stop.set()
        traffic.join()
    assert errors == []
    app.work(until_idle=True)
    for box in app.call("Unsealed"):
        app.call("Close", box)
    app.work(until_idle=True)
    assert {app.run(row_id).status for row_id in made} == {"Succeeded"}
    assert app.find("Parcel")[-1].Grams == 6
    assert app.doctor() == []
