"""What stays refused around a `Select` that starts tasks."""

from pathlib import Path

import pytest

from osyflow.project import Files, diagnose

PROGRAM = """
enum Stage { Open, Done }
entity Job { Stage Stage; }
async Task<int> Work(int number) { await Task.Delay(TimeSpan.Zero); return number; }
workflow Jobs {
  Tracks = Job.Stage; Initial = Open; Autostart = true;
  state Open { enter { var xs = new List<int>(); await Work(0); BODY goto Done; } }
  terminal success Done { }
}
"""


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("await Task.WhenAll(xs.Select(x => Work(x)));", []),
        ("var later = xs.Select(x => Work(x));", ["await-not-allowed"]),
        ("await Task.WhenAll(xs.Select(Work).Take(1));", ["await-not-allowed"]),
        ("await Task.WhenAll(xs.Select(x => Work(await Work(x))));", ["await-not-allowed"]),
        ('await Task.WhenAll(xs.Select(x => Work(Workflow.Once("a", () => x))));', ["await-not-allowed"]),
        ("await Task.WhenAll(xs.Select(x => { UnitOfWork.Commit(); return Work(x); }));", ["await-not-allowed"]),
        ("xs.ForEach(y => xs.Select(Work).ToList());", ["await-not-allowed"]),
        ("int y; await Task.WhenAll(xs.Select(x => Work(y = x))); xs.Add(y);", ["unassigned-variable"]),
    ],
)
def test_only_starting_tasks_is_allowed(body, codes):
    found = diagnose(Files(Path(), {"main.osy": PROGRAM.replace("BODY", body)}))
    assert [each.code for each in found if each.severity == "error"] == codes
