"""Races too narrow for a seed to find. A second worker's commit goes before each database call of the first in turn."""

import itertools

import pytest

from osyflow import data, project
from osyflow.engine import caller, dispatcher, inspection, opening
from osyflow.engine.changes import migration_of
from osyflow.engine.flight import Flight
from osyflow.engine.signals import Outage
from osyflow.engine.versions import Version
from osyflow.library.errors import ConflictException, ValidationException
from osyflow.store import open_throwaway
from osyflow.store.errors import StoreUnavailable
from tests.simulation.simulation import Breach, Simulation

MOMENTS = 30


class Intrusion(Simulation):
    """One client, on one worker. The observer intrudes before call number `moment`."""

    def __init__(self, stage, moment, intrude, arrange):
        self.moment, self.intrude, self.arrange = moment, intrude, arrange
        super().__init__(stage, 0, faults=False)
        self.observer.engine.deadline = lambda began, patience=None: began  # no time passes while it works
        del self.clients[1:]

    def as_another(self, work):
        self._look(lambda engine: caller.call(engine, data.SYSTEM, work, bool))

    def at_database_call(self, point):
        if self.is_observed and point in ("read", "begin") and self.intrude:
            self.moment -= 1
            if self.moment < 0:
                intrude, self.intrude = self.intrude, None
                self.as_another(intrude)

    def _is_over(self):
        return not self.intrude and super()._is_over()

    def _run_turns(self):
        self.as_another(self.arrange)
        super()._run_turns()


class Scene:
    def __init__(self, source, database):
        self.program = project.compile_sources({"scene.osy": source}).program
        self.store = open_throwaway(database)
        opening.prepare(self.store, self.program)
        self.version = Version(1, self.program, self.store.dialect)

    def clear(self):
        self.store.hook = None
        self.store.reset()

    def outcomes(self, intrude, arrange=lambda _: None):
        for moment in range(MOMENTS):
            self.clear()
            yield "\n".join(Intrusion(self, moment, intrude, arrange).run())


@pytest.fixture
def scene(database_url):
    scenes = []
    yield lambda source: scenes.append(Scene(source, database_url)) or scenes[-1]
    for each in scenes:
        each.store.close()


def run(context, name):
    return context.program.functions[name][0].code()


def test_a_stored_event_is_not_refused_on_a_row_that_is_older_than_the_event(scene):
    source = """
    enum DoorStatus { Shut, Open }
    entity Door { bool Unlocked; DoorStatus Status; }
    workflow DoorFlow {
      Tracks = Door.Status; Autostart = true; Initial = Shut;
      event Knock(); event Push();
      state Shut {
        on Knock { }
        subscribe Push() { Requires { Free { Must = this.Item.Unlocked; Message = "It is locked."; } } }
        on Push { goto Open; }
      }
      terminal success Open { }
    }
    void Prepare() { new Door { }; }
    bool Act0(int key) { try { DoorFlow.RaiseKnock(Door.Single()); } catch (ConflictException) { } return true; }
    Door Unlock() { var door = Door.Single(); door.Unlocked = true; return door; }
    """

    def unlock_and_leave_a_push(context):
        job = context.event_job("DoorFlow", run(context, "Unlock"), "Push", (), None)
        context.jobs[job.key], context.starts_at_once = (None, job), False

    for outcome in scene(source).outcomes(unlock_and_leave_a_push):
        assert "DoorFlow Succeeded" in outcome


def test_a_start_that_has_called_out_goes_on_though_its_condition_no_longer_holds(scene):
    source = """
    extern string Call(string what, Guid row, string key);
    enum ParcelStatus { Kept, Sent }
    entity Parcel { bool Ready; ParcelStatus Status = ParcelStatus.Kept; }
    workflow ParcelFlow {
      Tracks = Parcel.Status; Autostart = this.Item.Ready; Initial = Sent;
      Start { Call("flaky", this.Item.Id, Workflow.IdempotencyKey); }
      terminal success Sent { }
    }
    void Prepare() { new Parcel { }; }
    void Withdraw() { Parcel.Single().Ready = false; }
    """

    def ready_by_sql(context):
        context.engine.database.transact([("UPDATE parcel SET ready = TRUE", ())])
        [(parcel,)] = context.engine.database.read("SELECT id FROM parcel")
        context.send("consider", (parcel, "ParcelFlow"))  # no trigger does so for the engine's own connection
        context.starts_at_once = False

    for outcome in scene(source).outcomes(lambda context: run(context, "Withdraw"), ready_by_sql):
        assert ("called flaky" in outcome) <= ("ParcelFlow Succeeded" in outcome)


def test_a_child_that_succeeded_before_its_row_was_deleted_has_still_succeeded(scene):
    source = """
    enum Stage { Idle, Busy, Done }
    entity Child { Stage Status = Stage.Idle; }
    workflow ChildFlow {
      Tracks = Child.Status; Initial = Busy;
      event Finish();
      state Busy { on Finish { goto Done; } }
      terminal success Done { }
    }
    entity Parent { Stage Status; }
    workflow ParentFlow {
      Tracks = Parent.Status; Autostart = true; Initial = Busy;
      state Busy { enter { foreach (var child in Child.ToList()) { await Workflow.Run("it", child); } goto Done; } }
      terminal success Done { }
    }
    void Prepare() { var child = new Child { }; Workflow.Run(child); }
    bool Act0(int key) { new Parent { }; return true; }
    void FinishAndDelete() { var child = Child.Single(); ChildFlow.RaiseFinish(child); child.Delete(); }
    """
    for outcome in scene(source).outcomes(lambda context: run(context, "FinishAndDelete")):
        assert "ParentFlow Succeeded" in outcome


POST = """
enum Stage { Waiting, Sending, Done }
entity Box { string Trail = ""; Stage Status; }
workflow BoxFlow {
  Tracks = Box.Status; Autostart = true; Initial = Waiting;
  event Ask(); event Put(int number);
  state Waiting {
    on Ask { SenderFlow.RaiseSend(Sender.Single()); }
    on Put(int number) { this.Item.Trail += number; if (this.Item.Trail.Length == 2) { goto Done; } }
  }
  terminal success Done { }
}
entity Sender { int Sent; Stage Status; }
workflow SenderFlow {
  Tracks = Sender.Status; Autostart = true; Initial = Waiting;
  event Send(); event SendBothLater();
  state Waiting {
    on Send {
      this.Item.Sent += 1;
      BoxFlow.RaisePut(Box.Single(), this.Item.Sent);
      if (this.Item.Sent == 2) { goto Done; }
    }
    on SendBothLater { goto Sending; }
  }
  state Sending {
    Expire = TimeSpan.Zero;
    on Expire { BoxFlow.RaisePut(Box.Single(), 1); BoxFlow.RaisePut(Box.Single(), 2); goto Done; }
  }
  terminal success Done { }
}
void Prepare() { new Box { }; new Sender { }; }
"""


def test_an_event_does_not_overtake_one_that_its_sender_stored_on_another_worker(scene):
    source = """
    bool Act0(int key) { BoxFlow.RaiseAsk(Box.Single()); return true; }
    Box TheBox() => Box.Single();
    void Send() { SenderFlow.RaiseSend(Sender.Single()); }
    """

    def send_while_the_box_is_busy(context):
        context.engine.runs.try_take((run(context, "TheBox").id, "BoxFlow"))
        run(context, "Send")

    for outcome in scene(POST + source).outcomes(send_while_the_box_is_busy):
        assert "Box ('12'" in outcome


def test_an_event_does_not_overtake_one_that_met_a_lease(scene):
    source = "bool Act0(int key) { SenderFlow.RaiseSendBothLater(Sender.Single()); return true; }"

    def lease_the_box(context):
        context.engine.database.transact(
            [
                ("INSERT INTO osy_worker (id, expires_at) VALUES ('other', ?1)", (2**62,)),
                ("UPDATE osy_run SET holder = 'other' WHERE workflow = 'BoxFlow'", ()),
            ]
        )

    def release_it(context):
        context.engine.database.transact(
            [("UPDATE osy_run SET holder = NULL, version = version + 1 WHERE holder = 'other'", ())]
        )

    for outcome in scene(POST + source).outcomes(release_it, lease_the_box):
        assert "Box ('12'" in outcome


@pytest.mark.parametrize("function", ["Write", "Raise"])
def test_a_deploy_during_an_outage_neither_repeats_a_call_nor_loses_it(scene, function):
    source = """
    entity Mark { int Number; }
    enum Stage { Open }
    entity Tally { Stage Status; }
    workflow TallyFlow {
      Tracks = Tally.Status; Autostart = true; Initial = Open;
      event Add(); event Look();
      state Open { on Add { new Mark { }; TallyFlow.RaiseLook(this.Item); } on Look { Mark.Count(); } }
    }
    void Prepare() { new Tally { }; }
    void Write() { new Mark { }; }
    void Raise() { TallyFlow.RaiseAdd(Tally.Single()); }
    """
    stage = scene(source)
    for moment in range(12):
        stage.clear()
        simulation = Simulation(stage, 0, faults=False)
        calls = itertools.count()

        def strike(_, moment=moment, calls=calls, versions=simulation.observer.engine.versions):
            if next(calls) == moment:
                versions.current = Version(1, stage.program, stage.store.dialect)
                raise StoreUnavailable("the database is down")

        def call(engine, strike=strike):
            caller.call(engine, data.SYSTEM, lambda context: run(context, "Prepare"), bool)
            stage.store.hook = strike
            try:
                return caller.call(engine, data.SYSTEM, lambda context: run(context, function), lambda _: True)
            except Outage, ConflictException:
                return False
            finally:
                stage.store.hook = None

        acknowledged = simulation._look(call)
        simulation.kill_all()
        assert acknowledged <= len(stage.store.read("SELECT 1 FROM mark")) <= 1


@pytest.mark.parametrize(("first", "second"), [("Begin", "Remove"), ("Remove", "Begin")])
def test_no_run_outlives_a_row_that_is_deleted_as_it_starts(scene, first, second):
    source = """
    enum Stage { Open }
    entity Draft { Stage Status = Stage.Open; }
    workflow DraftFlow { Tracks = Draft.Status; Initial = Open; state Open { } }
    void Prepare() { new Draft { }; }
    void Begin() { foreach (var draft in Draft.ToList()) { Workflow.Run(draft); } }
    void Remove() { foreach (var draft in Draft.ToList()) { draft.Delete(); } }
    """
    for outcome in scene(f"{source} bool Act0(int key) {{ {first}(); return true; }}").outcomes(
        lambda context: run(context, second)
    ):
        assert "Running" not in outcome


def test_a_cycle_of_waits_that_two_workers_close_at_once_is_a_fault(scene):
    source = """
    enum Stage { Open }
    entity Link { int Number; Stage Status; }
    workflow LinkFlow {
      Tracks = Link.Status; Autostart = true; Initial = Open;
      event Follow(Link next);
      state Open { on Follow(Link next) { await Workflow.Run("next", next); } }
    }
    Link At(int number) => Link.Single(l => l.Number == number);
    void Prepare() {
      for (var number = 0; number < 4; number++) { new Link { Number = number }; }
    }
    bool Act0(int key) { LinkFlow.RaiseFollow(At(0), At(1)); LinkFlow.RaiseFollow(At(2), At(3)); return true; }
    bool Act1(int key) { LinkFlow.RaiseFollow(At(1), At(2)); return true; }
    void Close() { LinkFlow.RaiseFollow(At(3), At(0)); }
    """

    def close_the_cycle(context):
        context.engine.dispatching = True
        run(context, "Close")
        context.engine.dispatching = False

    stage = scene(source)
    for moment in range(2 * MOMENTS):
        stage.clear()
        with pytest.raises(Breach, match="status='Faulted'"):
            Intrusion(stage, moment, close_the_cycle, lambda _: None).run()


def test_a_job_that_an_operator_retries_twice_is_done_once(scene):
    source = """
    enum Stage { Set, Rung }
    entity Alarm { bool Mended; int Rings; Stage Status; }
    workflow AlarmFlow {
      Tracks = Alarm.Status; Autostart = true; Initial = Set;
      Retry { Attempts = 1; }
      state Set {
        Expire = TimeSpan.Zero;
        on Expire {
          if (!this.Item.Mended) { throw new InvalidOperationException("broken"); }
          this.Item.Rings += 1;
          goto Rung;
        }
      }
      terminal success Rung { }
    }
    void Prepare() { new Alarm { }; }
    Alarm Mend() { var alarm = Alarm.Single(); alarm.Mended = true; return alarm; }
    """

    def retry(context):
        context.retry("AlarmFlow", run(context, "Mend"))

    def fail_and_retry(context):
        [(key, _)] = inspection.all_runs(context.engine)
        dispatcher.perform_jobs(context.engine, inspection.read_jobs(context.engine, key), awaited=True)
        retry(context)

    def retry_later(context):
        context.engine.world.simulation.now += 1
        retry(context)

    for outcome in scene(source).outcomes(retry_later, fail_and_retry):
        assert "1, 'Rung')" in outcome


def test_the_answer_to_an_outside_call_does_not_overtake_the_step_that_made_it(scene):
    source = """
    extern string Call(string what, Guid row, string key);
    enum Stage { Open, Asked, Paid, Lapsed }
    entity Bill { int Count; Stage Status; }
    workflow BillFlow {
      Tracks = Bill.Status; Autostart = true; Initial = Open;
      event Ask(); event Pay();
      state Open { on Ask { this.Item.Count += 1; Call("ask", this.Item.Id, Workflow.IdempotencyKey); goto Asked; } }
      state Asked { Expire = TimeSpan.FromSeconds(3); on Expire { goto Lapsed; } on Pay { goto Paid; } }
      terminal success Paid { }
      terminal error Lapsed { }
    }
    void Prepare() { new Bill { }; }
    bool Act0(int key) { BillFlow.RaiseAsk(Bill.Single()); return true; }
    void TouchAndPay() { var bill = Bill.Single(); bill.Count += 10; BillFlow.RaisePay(bill); }
    """

    def answer_during_the_call(context):
        if context.engine.database.read("SELECT 1 FROM osy_run WHERE holder IS NOT NULL"):
            run(context, "TouchAndPay")

    outcomes = list(scene(source).outcomes(answer_during_the_call))
    assert any("Bill (11, 'Paid')" in outcome for outcome in outcomes)
    assert not any("Bill (11, 'Lapsed')" in outcome for outcome in outcomes)


def test_a_stop_that_has_no_attempt_left_goes_when_the_run_ends(scene):
    source = """
    enum Stage { Open, Shut }
    entity Gate { bool Oiled; Stage Status; }
    workflow GateFlow {
      Tracks = Gate.Status; Autostart = true; Initial = Open;
      Retry { Attempts = 1; }
      state Open { exit { if (!this.Item.Oiled) { throw new InvalidOperationException("stiff"); } } }
      terminal cancel Shut { }
    }
    void Prepare() { var gate = new Gate { }; Workflow.Stop(gate); gate.Oiled = true; Workflow.Stop(gate); }
    """
    stage = scene(source)
    assert "GateFlow Cancelled" in "".join(Simulation(stage, 0, faults=False).run())
    assert stage.store.read("SELECT kind FROM osy_job") == []


RESCUED = """
enum Stage { Open, Done }
entity Mark { int Number; }
entity Errand { Stage Status; }
async Task Nap() { await Task.Delay(TimeSpan.FromSeconds(1)); }
workflow ErrandFlow {
  Tracks = Errand.Status; Autostart = true; Initial = Open;
  Retry { Attempts = 1; }
  state Open {
    enter { await WAIT; throw new InvalidOperationException("late"); }
    on Faulted(Exception e) { new Mark { }; }
    Expire = TimeSpan.FromSeconds(9);
    on Expire { goto Done; }
  }
  terminal success Done { }
}
void Prepare() { new Errand { }; }
"""


@pytest.mark.parametrize("wait", ["Nap()", "Task.WhenAll(Nap(), Nap())", "Task.WhenAny(Nap(), Nap())"])
def test_a_body_that_fails_after_its_tasks_is_rescued_once_and_strands_none(scene, wait):
    stage = scene(RESCUED.replace("WAIT", wait))
    assert sum(line.startswith("Mark") for line in Simulation(stage, 0, faults=False).run()) == 1


def test_a_reply_does_not_show_a_hot_row_as_a_commit_that_fails_would_have_left_it(scene):
    source = """
    entity Shelf { Jar[] Jars; }
    entity Jar { Shelf Shelf; int Beans; }
    entity Label { [Unique] int Number; }
    void Prepare() { new Jar { Shelf = new Shelf { } }; new Label { }; }
    void Spill() { Jar.Single().Beans += 1; new Label { }; }
    IEnumerable<Jar> Jars() => Shelf.Single().Jars;
    """
    simulation, beans = Simulation(scene(source), 0, faults=False), []

    def spill_and_look(engine):
        def call(name, finish=bool):
            return caller.call(engine, data.SYSTEM, lambda context: run(context, name), finish)

        def spill():
            with pytest.raises(ValidationException):
                call("Spill")

        call("Prepare")
        engine.database.hot_rows.warm(("jar", engine.database.read("SELECT id FROM jar")[0][0]))
        engine.scheduler.gather([spill, lambda: beans.extend(call("Jars", lambda jars: [j.m_Beans for j in jars]))])

    simulation._look(spill_and_look)
    simulation.kill_all()
    assert beans == [0]


def test_an_offer_to_move_is_not_taken_for_the_mail_of_a_run_that_has_several_messages(scene):
    def leave_two_events_and_offer_a_move(context):
        box = run(context, "TheBox")
        for number in (1, 2):
            job = context.event_job("BoxFlow", box, "Put", (number,), None)
            context.jobs[job.key], context.starts_at_once = (None, job), False
        context.commit()
        draft = Flight(context.engine).draft
        draft.run(job.run, migration_of(job.run).job)
        assert [each.kind for each in draft.mail(job.run).values()] == ["event", "event"]

    stage = scene(POST + "Box TheBox() => Box.Single(); void Stop() { Workflow.Stop(Sender.Single()); }")
    outcome = Intrusion(stage, 0, lambda context: run(context, "Stop"), leave_two_events_and_offer_a_move).run()
    assert "Box ('12'" in "".join(outcome)
