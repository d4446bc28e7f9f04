"""What a parked frame holds, and that an unrelated edit changes none of it."""

from osyflow.library.errors import stack_frames
from osyflow.project import compile_sources

WORKFLOW = """
enum Phase { Open, Done }
entity Case { int Total; Phase Phase; }
async Task<int> Slow() { await Task.Delay(TimeSpan.FromHours(1)); return 1; }
workflow CaseFlow {
  Tracks = Case.Phase; Autostart = true; Initial = Open;
  state Open {
    enter {
      BEFORE
      var dead = "not needed again";
      var total = dead.Length;
      foreach (var part in new List<int> { 1, 2 }) {
        try { total += part * await Slow(); } finally { Workflow.Once("note", () => 0); }
      }
      this.Item.Total = total;
      goto Done;
    }
  }
  terminal success Done { }
}
"""


def labels(program_of, before=""):
    resumables = program_of(WORKFLOW.replace("BEFORE", before)).resumables
    [body] = [each for name, each in resumables.items() if name.startswith("CaseFlow")]
    return {name: (each.locals, each.nesting, each.guarded, each.cleaning) for name, each in body.labels.items()}


def test_only_live_locals_are_saved(program_of):
    saved, nesting, guarded, cleaning = labels(program_of)["call Slow"]
    assert saved == {
        "(item)": "Case",
        "total": "int",
        "(foreach part: items)": "int[]",
        "(foreach part: position)": "int",
        "(value of total)": "int",
        "part": "int",
    }
    assert (nesting, guarded, cleaning) == (("foreach part", "try with finally"), True, False)


def test_a_label_in_a_finally_is_cleaning(program_of):
    _, nesting, guarded, cleaning = labels(program_of)["once note"]
    assert (nesting, guarded, cleaning) == (("foreach part", "finally"), False, True)


def test_an_unrelated_edit_moves_no_name(program_of):
    edit = (
        'foreach (var other in new[] { 1 }) { try { var n = 0; n += n++; } finally { Workflow.Once("new", () => 1); } }'
    )
    edited = labels(program_of, edit)
    del edited["once new"]
    assert edited == labels(program_of)


def test_code_that_no_workflow_reaches_has_no_resumable_form(program_of):
    assert program_of("void Save() { UnitOfWork.Commit(); }").resumables == {}


def test_a_stack_shows_each_files_own_lines():
    sources = {"a.osy": "\nint Outer(int n) {\n  return 1 +\n    Inner(n);\n}", "b.osy": "int Inner(int n) => 1 / n;"}
    [outer] = compile_sources(sources).program.functions["Outer"]
    frames = []
    try:
        outer.code(0)
    except Exception as error:
        frames = stack_frames(error)
    assert frames == [("b.osy", 1, "Inner(int)"), ("a.osy", 4, "Outer(int)")]


def test_each_link_has_its_own_statics(program_of):
    source = "class Tally { public static int Count = 5; } int Next() => ++Tally.Count;"
    first, second = (program_of(source).functions["Next"][0].code for _ in range(2))
    assert [first(), first(), second()] == [6, 7, 6]
