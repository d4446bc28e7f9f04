"""A run that stays on its version, while the schema moves on."""

from decimal import Decimal

import pytest

from osyflow import project
from osyflow.model.renames import NO_RENAMES
from tests.versions.rollout import compiled, edited

OLD = """
enum Stage { Packing, Sending, Sent }
enum Rank { Low, Middle, High }
entity Parcel {
  Stage Stage; int Weight = 4; Rank Rank = Rank.Middle; string Label = "box"; string Unused;
  Part[] Parts;
  int Double => Weight * 2;
  virtual string Kind() { return "parcel " + Label; }
}
entity Letter : Parcel { override string Kind() { return "letter, " + base.Kind(); } }
entity Part { Parcel Parcel; int Size; }
entity Leftover { int Number; }
void Tidy() { foreach (var each in Leftover) { each.Delete(); } }
workflow Shipping {
  Tracks = Parcel.Stage; Autostart = true; Initial = Packing;
  event Nudge(int by);
  state Packing { enter {
    var pair = new { Row = this.Item, Rank = Rank.Low };
    var big = Part.Where(p => p.Size > 2);
    await Workflow.Run("wait", NewGate());
    var item = pair.Row;
    new Part { Parcel = item, Size = 3 };
    new Part { Parcel = item, Size = 10 };
    item.Weight += 1;
    Note($"{item.Weight / 2} {item.Double} {item.Kind()}");
    Note($"{item.Parts.Sum(p => p.Size) / 2} {big.Count()}");
    Note($"{Part.Count(p => p.Size / 2 == 1 && p.Parcel.Double == 10)}");
    Note($"{item.Rank > pair.Rank} {(int)item.Rank} {(Rank)(item.Weight - 3)}");
    Note($"{Parcel.Count(p => p.Rank == Rank.Middle)}");
    Shipping.RaiseNudge(item, 1);
    goto Sending;
  } }
  state Sending { on Nudge(int by) { goto Sent; } }
  terminal success Sent { }
}
"""
NEW = """
enum Stage { [RenamedFrom("Sending")] Posting, [RenamedFrom("Packing")] Wrapping, Sent }
enum Rank { High, Urgent, [RenamedFrom("Middle")] Normal, Low }
[RenamedFrom("Parcel")] entity Package {
  Stage Stage; [RenamedFrom("Weight")] decimal Mass = 4; Rank Rank = Rank.Normal; string Label = "box";
  Piece[] Pieces;
  decimal Double => Mass * 200;
  virtual string Kind() { return "new"; }
}
entity Letter : Package { override string Kind() { return "newer"; } }
[RenamedFrom("Part")] entity Piece {
  [RenamedFrom("Parcel")] Package Package; [RenamedFrom("Size")] decimal Volume; string Colour = "brown";
}
string Describe(Package package) => $"{package.Kind()} {package.Double}";
[RenamedFrom("Shipping")] workflow Mailing {
  Tracks = Package.Stage; Autostart = true; Initial = Wrapping;
  [RenamedFrom("Nudge")] event Push(int by);
  state Wrapping { enter { goto Posting; } }
  state Posting { on Push(int by) { Note("new arm"); goto Sent; } }
  terminal success Sent { }
}
"""


def test_old_code_means_what_it_did_on_the_new_schema(rollout_on_each):
    rollout = rollout_on_each
    rollout.deploy(OLD)
    letter = rollout.app.create("Letter")
    assert len(rollout.deploy(NEW, allow_data_loss=True)) == 1
    rollout.pass_gates()
    app = rollout.app
    assert rollout.notes == ["2 10 letter, parcel box", "6 2", "1", "True 1 High", "1", "new arm"]
    assert {(piece.Volume, piece.Colour) for piece in app.find("Piece")} == {(3, "brown"), (10, "brown")}
    assert (app.run(letter).status, app.call("Describe", letter)) == ("Succeeded", "newer 1000")


def test_old_code_does_not_round_a_value_that_its_type_cannot_hold(rollout):
    rollout.deploy(OLD)
    letter = rollout.app.create("Letter")
    rollout.deploy(NEW, allow_data_loss=True)
    rollout.app.update(letter, Mass=Decimal("4.5"))
    rollout.pass_gates()
    assert rollout.app.get("Letter", letter.Id).Mass == Decimal("4.5")
    assert any("Mass is 4.5" in (entry.Message or "") for entry in rollout.app.run(letter).history)


def test_linking_shares_the_schema_and_changes_nothing_in_it():
    current = compiled(NEW).program
    classes = [*(entity.row_class for entity in current.schema.entities.values()), *current.types.values()]
    before = [(dict(vars(cls)), cls.__subclasses__(), dict(getattr(cls, "members", {}))) for cls in classes]
    old = project.link_onto(compiled(OLD).sources, current, current.renames)
    assert [(dict(vars(cls)), cls.__subclasses__(), dict(getattr(cls, "members", {}))) for cls in classes] == before
    workflow = old.workflows["Mailing"]
    assert (old.schema, workflow.enum) == (current.schema, current.types["Stage"])
    assert (list(workflow.states), list(workflow.events)) == (["Wrapping", "Posting", "Sent"], ["Push"])


def unmet(old, new):
    program = compiled(new).program
    return project.unmet(project.needs(compiled(old).sources, {"Flow"}), program, program.renames)


def test_renames_and_what_is_not_reached_leave_nothing_unmet():
    program = compiled(NEW).program
    needs = project.needs(compiled(OLD).sources, {"Mailing"}, program.renames)
    assert project.unmet(needs, program, program.renames) == []
    assert "uses the entity Parcel, which is gone" in project.unmet(needs, program, NO_RENAMES)


BASE = """
enum Step { Open, Done }
enum Tier { Low, High }
entity Chore { Step Step; }
entity Log { string Text; int? Count; Tier Tier = Tier.Low; virtual int Size() { return 0; } }
entity LongLog : Log { int Pages; override int Size() { return Pages; } }
class Reader { public int Seen = Log.Sum(l => l.Count) ?? 0; }
extern int Weigh();
workflow Flow {
  Tracks = Chore.Step; Autostart = true; Initial = Open;
  state Open { enter { BODY goto Done; } }
  terminal success Done { }
}
"""


@pytest.mark.parametrize(
    ("body", "edits", "expected"),
    [
        ("var n = Log.First().Size();", ["int Pages;", "", "Pages", "1"], "the field LongLog.Pages, which is gone"),
        ("new Reader();", ["int? Count;", "", "Log.Sum(l => l.Count) ?? 0", "0"], "the field Log.Count, which is gone"),
        ("Note(Log.First().Text);", ["string Text", "bool Text"], "Log.Text as string, and it is now bool"),
        ("new Log { };", ["string Text", "[Required] string Text"], "without Text, which is now required"),
        ("Log.First().Count = null;", ["int? Count", "int Count", " ?? 0", ""], "sets Log.Count to null"),
        ("new Log { Tier = Tier.High };", ["Low, High", "Low"], "the enum member Tier.High, which is gone"),
        ("Log.OrderBy(l => l.Tier).First();", ["Low, High", "High, Low"], "the order of the enum Tier"),
        ("Log.ToList().Max(l => l.Tier);", ["Low, High", "High, Low"], "the order of the enum Tier"),
        ("Log.Sum(l => (int)l.Tier);", ["Low, High", "Low, Middle, High"], "the numbers of the enum Tier"),
        ("Weigh();", ["extern int Weigh();", ""], "the extern Weigh, which is gone"),
    ],
)
def test_what_old_code_reaches_must_remain(body, edits, expected):
    new = edited(BASE, *edits).replace("BODY", "")
    [found] = unmet(BASE.replace("BODY", body), new)
    assert expected in found
    assert unmet(BASE.replace("BODY", ""), new) == []
