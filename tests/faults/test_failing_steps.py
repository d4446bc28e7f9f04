"""Steps that throw, loop or kill their worker."""

import pytest

import osyflow
from tests.app.site import entries, eventually, size

PROGRAM = """
extern string Call(string name, string detail);

enum TaskState { Queued, Working, Done }
entity Chore { string Service = "fine"; string Complaint; bool Nul; int Tries = 3; int Delay = 1; TaskState State; }
workflow Doing {
  Tracks = Chore.State; Autostart = true; Initial = Queued;
  Retry { Attempts = this.Item.Tries; After = TimeSpan.FromMilliseconds(this.Item.Delay); }
  state Queued {
    enter { if (this.Item.Complaint != null) { throw new Exception(this.Item.Complaint); } }
    Expire = TimeSpan.Zero;
    on Expire { goto Working; }
  }
  state Working {
    enter {
      if (this.Item.Nul) { throw new Exception("before\\0after"); }
      Call(this.Item.Service, Workflow.IdempotencyKey);
      goto Done;
    }
  }
  terminal success Done { }
}
void Queue(int count, string service) {
  for (var i = 0; i < count; i++) { new Chore { Service = service, Tries = 30, Delay = 1000 }; }
}

enum BallState { Idle, Ping, Pong }
entity Ball { bool Bouncy = true; BallState State; }
workflow Rally {
  Tracks = Ball.State; Autostart = true; Initial = Idle;
  event Serve();
  state Idle { on Serve { goto Ping; } }
  state Ping { enter { if (this.Item.Bouncy) { goto Pong; } } }
  state Pong { enter { goto Ping; } }
}
"""


def faulted(app, row):
    eventually(lambda: app.run(row).status == "Faulted")
    return app.run(row)


def test_a_step_that_kills_its_workers_is_faulted_alone_and_can_be_retried(site):
    site.settings["lease_seconds"] = 0.3
    app = site.open(dispatcher=False)
    others = [app.create("Chore", Service="slow") for _ in range(3)]
    killer = app.create("Chore", Service="poison")
    with site.outside.fatal("poison"):
        with site.outside.holding("slow"):
            assert site.osy("worker", "--until-idle").finish() == 70
        statuses = [site.osy("worker", "--until-idle").finish() for _ in range(3)]
    assert statuses == [70, 70, 0]
    run = app.run(killer)
    assert run.status == "Faulted"
    assert "died" in run.waiting_for
    assert [app.run(chore).status for chore in others] == ["Succeeded"] * 3
    app.retry(killer)
    site.settle()
    assert app.run(killer).status == "Succeeded"
    assert len(set(site.outside.calls("poison"))) == 1


@pytest.mark.parametrize(
    ("broken", "fix", "text"),
    [({"Nul": True}, {"Nul": False}, "after"), ({"Complaint": "no ink"}, {"Complaint": None}, "no ink")],
    ids=["a NUL in the message", "the first enter"],
)
def test_a_step_that_always_throws_is_faulted_readably_and_can_be_retried_after_a_fix(site, app, broken, fix, text):
    chore = app.create("Chore", **broken)
    run = faulted(app, chore)
    assert [text in entry.Message for entry in entries(run, "Faulted")] == [True] * 3
    assert "model.osy:" in entries(run, "Faulted")[0].Stack
    assert text in run.waiting_for
    assert app.run(app.create("Chore")).wait(30).status == "Succeeded"
    assert app.doctor() == []
    app.update(chore, **fix)
    assert app.retry(chore).wait(30).status == "Succeeded"


def test_an_externs_error_with_unstorable_text_is_recorded(site):
    def call(name, detail):
        raise OSError("bad \0 byte \udcff here")

    app = site.open(externs={"Call": call})
    assert "here" in entries(faulted(app, app.create("Chore")), "Faulted")[0].Message


def test_retries_against_a_service_that_is_down_spread_out_and_starve_nobody(site, app, clock):
    count = size(100, 1000)
    with site.outside.down("mail"):
        app.call("Queue", count, "mail")
        for _ in range(6):
            app.work(until_idle=True)
            assert site.value("SELECT count(DISTINCT due_at) FROM osy_job") > count * 0.9
            clock.advance(seconds=10)
            assert app.run(app.create("Chore")).wait(30).status == "Succeeded"
        app.work(until_idle=True)
    assert count * 4 <= len(site.outside.calls("mail")) <= count * 7
    clock.advance(minutes=5)
    app.work(until_idle=True)
    assert site.sql("SELECT DISTINCT state FROM chore") == [("Done",)]
    assert len(set(site.outside.calls("mail"))) == count


def test_a_certain_cycle_of_moves_is_reported_by_the_compiler(sqlite_site, tmp_path):
    source = tmp_path / "certain.osy"
    source.write_text(PROGRAM.replace("if (this.Item.Bouncy) { goto Pong; }", "goto Pong;"))
    lint = sqlite_site.python("-m", "osyflow", "lint", source)
    assert lint.finish() == 1
    assert [line for line in lint.lines if "certain.osy:" in line and "Ping" in line and "Pong" in line], lint.output


def test_a_conditional_cycle_of_moves_is_caught_by_the_budget(app):
    ball = app.create("Ball")
    with pytest.raises(osyflow.OsyException, match=r"Ping -> Pong|Pong -> Ping"):
        app.raise_event(ball, "Serve")
    assert app.run(ball).state == "Idle"
    assert app.raise_event(app.update(ball, Bouncy=False), "Serve").State == "Ping"
