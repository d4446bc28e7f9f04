from osyflow import project
from osyflow.testing import reports, run_tests
from osyflow.testing.coverage import Coverage

PROGRAM = """enum Step { Open, Passing, Done, Late }
entity Case { Step Step; }
workflow Cases {
  Tracks = Case.Step; Initial = Open; Autostart = true;
  event Sign(); event Poke();
  Deadline { Within = TimeSpan.FromDays(9); }
  on Deadline { goto Late; }
  on Poke { }
  state Open {
    subscribe Sign() as Chief {
      Finished {
        Within = TimeSpan.FromDays(2);
        Remind Nudge(After = TimeSpan.FromDays(1)) { }
      }
    }
    on Complete { goto Passing; }
    on Faulted(Exception e) { goto Late; }
    Expire = TimeSpan.FromDays(5);
    on Expire { goto Late; }
  }
  state Passing { enter { goto Done; } }
  terminal success Done { }
  terminal error Late { }
}
void Wait(int days) { TestClock.Advance(TimeSpan.FromDays(days)); Background.Settle(); }
Case Opened() { var opened = new Case { }; UnitOfWork.Commit(); return opened; }
[Test, runas(System)] void signed() { Cases.RaiseSign(Opened()); }
[Test, runas(System)] void waited() { Cases.RaisePoke(Opened()); Wait(1); Wait(1); Wait(3); }
"""


def parts_after(containing):
    compiled = project.compile_sources({"app.osy": PROGRAM}, tests=True)
    coverage = Coverage(compiled.program)
    assert {result.passed for result in run_tests(compiled, containing=containing, probe=coverage)} == {True}
    return coverage.parts()


def test_a_state_that_is_only_passed_through_is_reached():
    assert [part.name for part in parts_after("signed") if part.reached] == ["Open", "on Complete", "Passing", "Done"]


def test_a_clock_is_reached_when_it_fires_whether_or_not_it_has_a_body():
    reached = [part.name for part in parts_after("waited") if part.reached and part.kind == "clock"]
    assert reached == ["Chief.Finished", "Remind Nudge", "Expire"]


def test_the_report_gives_what_no_test_reached_with_its_line():
    assert reports.describe_coverage(parts_after("")).splitlines() == [
        "No test reached:",
        "  app.osy:7  clock  Cases: Deadline",
        "  app.osy:17  arm    Cases.Open: on Faulted",
        "Reached 4 of 4 states, 2 of 3 arms, 3 of 4 clocks",
    ]
