"""Which edits a parked run moves across, and that it finishes rightly either way."""

import re

import pytest

from tests.versions.rollout import edited

PROGRAM = """
enum Phase { Open, Done, Other }
enum Size { Small, Large }
entity Job { Phase Phase; int Count = 3; string Name = "job"; }
class Box { public int Value; }
HELPERS
workflow JobFlow {
  Tracks = Job.Phase; Autostart = true; Initial = Open;
  state Open { enter { BODY goto Done; } }
  terminal success Done { }
  terminal success Other { }
}
"""
WAIT = 'await Workflow.Run("wait", NewGate());'
PAUSE = 'void Pause(string tag) { Workflow.Once("tag", () => Note(tag)); WAIT }'


def case(name, body, *edits, helpers="", gates=0, notes, stays=None):
    """The edits apply to the body, the helpers and the rest alike. `gates` waits are passed before the deploy."""
    before = PROGRAM.replace("BODY", body).replace("HELPERS", helpers)
    return pytest.param(before, edited(before, *edits), gates, notes, stays, id=name.replace(" ", "_"))


def expand(text):
    """`@x;` is a labelled step that notes its label."""
    return re.sub(r"@(\w+);", r'Workflow.Once("\1", () => Note("\1"));', text.replace("WAIT", WAIT))


CASES = [
    case("code after the wait", 'WAIT Note("old");', '"old"', '"new"', notes="new"),
    case("steps added on both sides", "@a; WAIT", "WAIT", "@b; WAIT @c;", notes="a c"),
    case("a step removed", "@a; WAIT @b;", "@a;", "", notes="a b"),
    case("reformatted", "@a; WAIT @b;", "WAIT", "\n\n// why\nWAIT\n", notes="a b"),
    case("the item is now used", "WAIT", "WAIT", "WAIT Note(this.Item.Name);", notes="job"),
    case("a dead number is now used", "var n = 7; WAIT", "WAIT", 'WAIT Note($"{n}");', notes="7"),
    case(
        "a dead row is now used",
        "var g = new Gate { Number = 4 }; WAIT",
        "WAIT",
        'WAIT Note($"{g.Number}");',
        notes="4",
    ),
    case("a new local is not used later", "WAIT", "WAIT", 'var n = 1; Note($"{n}"); WAIT', notes=""),
    case("a new local is used later", "WAIT", "WAIT", 'var n = 1; WAIT Note($"{n}");', notes="", stays="needs 'n'"),
    case("a dead string is now used", 'var s = "x"; WAIT', "WAIT", "WAIT Note(s);", notes="", stays="needs 's'"),
    case(
        "a local is now assigned before the wait",
        'int n; WAIT n = 1; Note($"{n}");',
        *("int n;", "int n = 2;", " n = 1;", ""),
        notes="1",
        stays="needs 'n'",
    ),
    case(
        "a local has another type", 'int n = 1; WAIT Note($"{n}");', "int n", "long n", notes="1", stays="saved as int"
    ),
    case(
        "a captured variable is declared after the wait",
        "WAIT",
        *("WAIT", 'WAIT var sum = 0; new List<int> { 1, 2 }.ForEach(x => sum += x); Note($"{sum}");'),
        notes="3",
    ),
    case(
        "a local becomes captured",
        'var n = 1; n++; WAIT Note($"{n}");',
        *("WAIT", "WAIT Action more = () => n++; more();"),
        notes="3",
    ),
    case(
        "a local is no longer captured",
        'var n = 1; n++; WAIT Action more = () => n++; more(); Note($"{n}");',
        *("Action more = () => n++; more();", ""),
        notes="2",
    ),
    case("the label is gone", "WAIT @a;", "WAIT", "@b;", notes="a", stays="'wait' .* is gone"),
    case("a step would repeat", "@a; WAIT", "@a; WAIT", "WAIT @a;", notes="a", stays="'a' .* would repeat"),
    case("a step would be skipped", "WAIT @a;", "WAIT @a;", "@a; WAIT", notes="a", stays="'a' .* would be skipped"),
    case(
        "a step crosses into a helper",
        "@a; WAIT After();",
        *("@a; WAIT", "WAIT", "@b;", "@a; @b;"),
        helpers="void After() { @b; }",
        notes="a b",
        stays="would repeat",
    ),
    case(
        "a step crosses the wait of a callee",
        "@a; Inner();",
        *("@a; Inner", "Inner", "WAIT", "WAIT @a;"),
        helpers="void Inner() { WAIT }",
        notes="a",
        stays="would repeat",
    ),
    case(
        "a step moves into a task",
        "@a; var t = Inner(); await t;",
        *("@a; var", "var", "WAIT", "WAIT @a;"),
        helpers="async Task Inner() { WAIT }",
        notes="a",
        stays="a task",
    ),
    case(
        "a step crosses within a loop",
        "for (var i = 0; i < 2; i++) { @a; WAIT }",
        *("@a; WAIT", "WAIT @a;"),
        notes="a a",
        stays="would repeat",
    ),
    case(
        "a step moves into the loop",
        "@a; for (var i = 0; i < 2; i++) { WAIT }",
        *("@a; for", "for", "WAIT", "@a; WAIT"),
        notes="a",
        stays="a loop",
    ),
    case(
        "branches swap",
        "if (this.Item.Count == 3) { WAIT } else { @a; } @b;",
        *("== 3) { WAIT } else { @a; }", "!= 3) { @a; } else { WAIT }"),
        notes="b",
    ),
    case(
        "a finished step moves to a later state",
        "@a; WAIT",
        *("@a; WAIT", "WAIT", "success Done { }", "success Done { enter { @a; } }"),
        notes="a",
        stays="across the wait to JobFlow.Done.enter",
    ),
    case(
        "a step that is still to come moves to a later state",
        "WAIT @a;",
        *("WAIT @a;", "WAIT", "success Done { }", "success Done { enter { @a; } }"),
        notes="a",
    ),
    case(
        "a step that is still to come moves to Start",
        "WAIT @a;",
        *("WAIT @a;", "WAIT", "state Open", "Start { @a; } state Open"),
        notes="a",
        stays="across the wait to JobFlow.Start",
    ),
    case("a try is added", "WAIT", "WAIT", "try { WAIT } finally { @a; }", notes="", stays="now inside try"),
    case(
        "a loop goes on in new code",
        'foreach (var n in new[] { 1, 2, 3 }) { WAIT Note($"a{n}"); }',
        *('"a{', '"b{'),
        gates=1,
        notes="a1 b2 b3",
    ),
    case("a call is added after", 'Pause("a");', '("a");', '("a"); Pause("b");', helpers=PAUSE, notes="a b"),
    case(
        "a call is added before",
        'Pause("a"); @z;',
        'Pause("a");',
        'Pause("b"); Pause("a");',
        helpers=PAUSE,
        notes="a z",
    ),
    case(
        "calls are reversed",
        'Pause("a"); Pause("b"); Pause("c");',
        *('Pause("a"); Pause("b"); Pause("c");', 'Pause("c"); Pause("b"); Pause("a");'),
        helpers=PAUSE,
        gates=1,
        notes="a b c",
        stays="'tag' has moved",
    ),
    case(
        "one of two like calls goes",
        'Pause("a"); Pause("a");',
        *('Pause("a"); Pause("a");', 'Pause("a");'),
        helpers=PAUSE,
        notes="a a",
        stays="unclear which",
    ),
    case(
        "a callee gains a parameter",
        "Inner();",
        *("Inner();", 'Inner("x");', "void Inner()", "void Inner(string unused)", "@a;", "@b;"),
        helpers="void Inner() { WAIT @a; }",
        notes="b",
    ),
    case(
        "an operand was computed before",
        'Note($"{this.Item.Count + await Two()}");',
        *("this.Item.Count +", "this.Item.Name.Length * 10 +"),
        helpers="async Task<int> Two() { WAIT return 2; }",
        notes="5",
        stays="computed before the wait",
    ),
    case(
        "an operand is kept",
        'Note($"{this.Item.Count + await Two()}");',
        *("return 2", "return 4", "Item.Count +", "Item.Amount\n+", "int Count", '[RenamedFrom("Count")] int Amount'),
        helpers="async Task<int> Two() { WAIT return 2; }",
        notes="7",
    ),
    case(
        "a lambda has a new body",
        'var a = 7; var b = 2; Func<int> f = () => a + b; WAIT Note($"{f()}");',
        *("a + b", "b * 10 - a"),
        notes="13",
    ),
    case(
        "a lambda captures less, and another comes first",
        'var a = 7; var b = 2; Func<int> f = () => a + b; WAIT Note($"{f()}");',
        *("a + b", "b", "Func<int> f", "Func<int> g = () => b + 1; g(); Func<int> f"),
        notes="2",
    ),
    case(
        "a lambda captures more",
        'var a = 7; var b = 2; Func<int> f = () => a; WAIT Note($"{f()}");',
        *("=> a;", "=> a + b;"),
        notes="7",
        stays="now captures 'b'",
    ),
    case(
        "like lambdas swap",
        'var all = new List<Func<int>>(); all.Add(() => 1); all.Add(() => 2); WAIT Note($"{all[0]()}");',
        *("all.Add(() => 1); all.Add(() => 2);", "all.Add(() => 2); all.Add(() => 1);"),
        notes="1",
    ),
    case(
        "like lambdas all change",
        'var all = new List<Func<int>>(); all.Add(() => 1); all.Add(() => 2); WAIT Note($"{all[0]()}");',
        *("=> 1", "=> 3", "=> 2", "=> 4"),
        notes="1",
        stays="cannot be told from others",
    ),
    case(
        "a class gains a member",
        'var box = new Box { Value = 1 }; WAIT Note($"{box.Value}");',
        *("int Value;", "int Value; public int More = 2;"),
        notes="1",
        stays="new member Box.More",
    ),
    case(
        "a member has another type",
        'var box = new Box { Value = 1 }; WAIT Note($"{box.Value}");',
        *("int Value;", "decimal Value;"),
        notes="1",
        stays="Box.Value as int",
    ),
    case(
        "a class goes with its only use",
        'var box = new Box { Value = 1 }; WAIT Note($"{box.Value}");',
        *("class Box { public int Value; }", "", "var box = new Box { Value = 1 };", "", "{box.Value}", "none"),
        notes="none",
    ),
    case(
        "a shared object and its lambda",
        'var box = new Box(); await Task.WhenAll(Add(box, () => 1), Add(box, () => 5)); Note($"{box.Value}");',
        *("box.Value += more()", "box.Value += more() * 2", "var box", "Func<int> first = () => 9; first(); var box"),
        helpers="async Task Add(Box box, Func<int> more) { WAIT box.Value += more(); }",
        notes="12",
    ),
    case(
        "a held enum member goes",
        'var size = this.Item.Count > 1 ? (Size)1 : Size.Small; WAIT Note($"{size}");',
        *("Small, Large", "Small"),
        notes="Large",
        stays="Size.Large, which is gone",
    ),
    case(
        "a saved query meets renames",
        "var least = 2; var many = Job.Where(j => j.Count > least); var pair = new { Row = this.Item }; WAIT "
        'Note($"{many.Count()}{pair.Row.Name}");',
        *("entity Job", '[RenamedFrom("Job")] entity Chore', "Job.", "Chore.", "j.Count", "j.Amount"),
        *("int Count", '[RenamedFrom("Count")] decimal Amount', "> least", "> (decimal)least"),
        notes="1job",
        stays="whose arguments have changed",
    ),
    case(
        "a saved query moves with renames",
        "var least = 2; var many = Job.Where(j => j.Count > least); var pair = new { Row = this.Item }; WAIT "
        'Note($"{many.Count()}{pair.Row.Name}");',
        *("entity Job", '[RenamedFrom("Job")] entity Chore', "Job.", "Chore.", "j.Count", "j.Amount"),
        *("int Count", '[RenamedFrom("Count")] int Amount', "workflow JobFlow", '[RenamedFrom("JobFlow")] workflow F'),
        *("{ Open,", '{ [RenamedFrom("Open")] Busy,', "Initial = Open", "Initial = Busy", "state Open", "state Busy"),
        notes="1job",
    ),
    case(
        "a delayed goto is kept",
        "try { if (this.Item.Count == 3) { goto Other; } } finally { WAIT @a; } @never;",
        *("@a;", "@b;"),
        notes="b",
    ),
    case(
        "a delayed goto is gone",
        "try { if (this.Item.Count == 3) { goto Other; } } finally { WAIT @a; } @never;",
        *("goto Other;", ""),
        notes="a",
        stays="by 'goto'",
    ),
    case(
        "a delayed goto stays, and its state is renamed",
        "try { if (this.Item.Count == 3) { goto Other; } } finally { WAIT @a; } @never;",
        *("WAIT", "", "Other", "Next", "Done, Next", 'Done, [RenamedFrom("Other")] Next'),
        notes="a",
        stays="is gone",
    ),
    case(
        "a held run's workflow is renamed",
        'var run = JobFlow.For(this.Item); WAIT Note($"{run.Status}");',
        *("JobFlow", "Jobs", "workflow Jobs", '[RenamedFrom("JobFlow")] workflow Jobs'),
        notes="Running",
    ),
    case(
        "a return is added to a try whose finally is parked",
        "Inner();",
        *("@a;", "@a; if (Gate.Count() > 5) { return; }", "@b;", "@c;"),
        helpers="void Inner() { try { @a; } finally { WAIT } @b; }",
        notes="a c",
    ),
    case(
        "an undo has a new body",
        'using var saga = Workflow.BeginSaga(); await saga.Run("one", NewGate(), () => Undo("old")); WAIT',
        *('"old"', '"new"'),
        helpers="Gate Undo(string text) { Note(text); return NewGate(); }",
        gates=1,
        notes="new",
    ),
    case(
        "a saga is unwinding",
        'using var saga = Workflow.BeginSaga(); await saga.Run("one", NewGate(), () => Undo("old"));'
        'await saga.Run("two", NewGate(), () => Undo("first"));',
        *('"old"', '"new"'),
        helpers="Gate Undo(string text) { Note(text); return NewGate(); }",
        gates=2,
        notes="first new",
    ),
]


@pytest.mark.parametrize(("before", "after", "gates", "notes", "stays"), CASES)
def test_edit(rollout, before, after, gates, notes, stays):
    rollout.deploy(expand(before))
    job = rollout.app.create("Job")
    rollout.pass_gates(gates)
    reasons = rollout.deploy(expand(after))
    if stays is None:
        assert (reasons, rollout.version_of(job)) == ([], 2)
    else:
        [reason] = reasons
        assert re.search(stays, reason)
        assert rollout.version_of(job) == 1
    rollout.pass_gates()
    [row] = rollout.app.find("Chore" if "Chore" in after else "Job")
    assert (rollout.app.run(row).status, " ".join(rollout.notes)) == ("Succeeded", notes)


ARM = PROGRAM.replace("HELPERS", "").replace(
    "state Open { enter { BODY goto Done; } }", "event Go(int n); state Open { on Go(int n) { CASES } }"
)
ONE, TWO = (f"when (n == {number}) {{ WAIT @case{number}; goto Done; }}" for number in (1, 2))


@pytest.mark.parametrize(
    ("cases", "moves"),
    [(TWO + ONE, True), (TWO, True), (ONE + TWO.replace("n == 2", "n > 1"), True), (ONE, False)],
    ids=["swapped", "the other removed", "its condition edited", "removed"],
)
def test_a_label_in_two_cases_stays_with_its_case(rollout, cases, moves):
    rollout.deploy(expand(ARM.replace("CASES", ONE + TWO)))
    job = rollout.app.create("Job")
    rollout.app.raise_event(job, "Go", 2)
    rollout.deploy(expand(ARM.replace("CASES", cases)))
    assert rollout.version_of(job) == 1 + moves
    rollout.pass_gates()
    assert rollout.notes == ["case2"]


def test_a_local_that_a_version_never_had_is_not_invented_for_the_next(rollout):
    first = PROGRAM.replace("HELPERS", "")
    rollout.deploy(expand(first.replace("BODY", "WAIT")))
    job = rollout.app.create("Job")
    assert rollout.deploy(expand(first.replace("BODY", "var n = 1; WAIT"))) == []
    [reason] = rollout.deploy(expand(first.replace("BODY", 'var n = 1; WAIT Note($"{n}");')))
    assert ("needs 'n'" in reason, rollout.version_of(job)) == (True, 2)
