"""Large and delicate values in rows, events and saved frames."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

import osyflow
from osyflow.engine.step import MAX_RECENT
from osyflow.store.database import Database
from tests.app.site import entries, eventually, size

PROGRAM = """
enum Grade { Low, High }
enum CaseState { Open, Closed }
entity Case { decimal Price; decimal Wide; long Big; DateTime At; Grade Grade; string Text; CaseState State; }
entity Copy { string Via; decimal Price; decimal Wide; long Big; DateTime At; Grade Grade; string Text; string Shown; }
void Keep(string via, decimal price, decimal wide, long big, DateTime at, Grade grade, string text) {
  new Copy { Via = via, Price = price, Wide = wide, Big = big, At = at, Grade = grade, Text = text,
             Shown = $"{price} {wide} {big} {at:yyyy-MM-dd HH:mm:ss.ffffff} {grade} {text}" };
}
workflow Carrying {
  Tracks = Case.State; Autostart = true; Initial = Open;
  event Begin();
  event Carry(decimal price, decimal wide, long big, DateTime at, Grade grade, string text);
  state Open {
    on Begin {
      var row = this.Item;
      Keep("row", row.Price, row.Wide, row.Big, row.At, row.Grade, row.Text);
      Carrying.RaiseCarry(row, row.Price, row.Wide, row.Big, row.At, row.Grade, row.Text);
    }
    on Carry(decimal price, decimal wide, long big, DateTime at, Grade grade, string text) {
      Keep("event", price, wide, big, at, grade, text);
      await Task.Delay(TimeSpan.FromHours(1));
      Keep("local", price, wide, big, at, grade, text);
      goto Closed;
    }
  }
  terminal success Closed { }
}

extern string Call(string name, string detail);
enum BoxState { Left, Right, Filling }
entity Box { int Length; int Moves; BoxState State; }
workflow Boxing {
  Tracks = Box.State; Autostart = true; Initial = Left;
  Retry { Attempts = 1; }
  event Put(string text); event Fill(int length); event Later(); event Flip();
  state Left {
    on Put(string text) { this.Item.Length = text.Length; }
    on Fill(int length) { this.Item.Length = Workflow.Once("fill", () => "".PadLeft(length, 'x')).Length; }
    on Later { goto Filling; }
    on Flip { this.Item.Moves += 1; goto Right; }
  }
  state Right { Expire = TimeSpan.FromDays(1); on Expire { } on Flip { this.Item.Moves += 1; goto Left; } }
  state Filling {
    Expire = TimeSpan.Zero;
    on Expire { var text = Workflow.Once("fill", () => "".PadLeft(this.Item.Length, 'x')); Call("filled", text); }
  }
}
void Flip(Box box, int times) { for (var i = 0; i < times; i++) { Boxing.RaiseFlip(box); } }
"""
MEGABYTE = 1024 * 1024


def test_values_keep_their_type_and_scale_through_a_row_an_event_and_a_parked_local(site, clock):
    values = {
        "Price": Decimal("100.00"),
        "Wide": Decimal("1234567890123456789.012345678"),
        "Big": 2**63 - 1,
        "At": datetime(2031, 10, 26, 1, 30, 59, 999_999, tzinfo=UTC),
        "Grade": "High",
        "Text": "2031-10-26T01:30:00Z",
    }
    with site.open() as app:
        case = app.create("Case", **values)
    with site.open() as app:
        app.raise_event(case, "Begin")
    clock.advance(hours=1)
    site.settle()
    copies = site.open().find("Copy")
    assert [copy.Via for copy in copies] == ["row", "event", "local"]
    for copy in copies:
        for name, value in values.items():
            assert isinstance(getattr(copy, name), type(value))
            assert str(getattr(copy, name)) == str(value)
        assert copy.Shown == f"100.00 {values['Wide']} {2**63 - 1} 2031-10-26 01:30:59.999999 High {values['Text']}"


def test_an_oversized_event_is_refused_with_the_limit_until_that_is_raised(site, app):
    box, text = app.create("Box"), "x" * (10 * MEGABYTE + 1)
    with pytest.raises(osyflow.ValidationException, match=r"10,485,760.*max_event_bytes"):
        app.raise_event(box, "Put", text)
    assert app.get("Box", box).Length == 0
    assert site.open(max_event_bytes=11 * MEGABYTE).raise_event(box, "Put", text).Length == len(text)


def test_an_oversized_once_result_is_refused_with_the_limit_until_that_is_raised(site, app):
    box, length = app.create("Box"), 16 * MEGABYTE + 1
    with pytest.raises(osyflow.OsyException, match=r"16,777,216.*max_frame_bytes"):
        app.raise_event(box, "Fill", length)
    assert site.open(dispatcher=False, max_frame_bytes=17 * MEGABYTE).raise_event(box, "Fill", length).Length == length
    app.raise_event(box, "Later")
    eventually(lambda: app.run(box).status == "Faulted")
    assert "max_frame_bytes" in entries(app.run(box), "Faulted")[0].Message
    assert site.outside.calls("filled") == []


def test_the_last_of_many_moves_reads_and_writes_what_the_first_did(site, monkeypatch):
    app, moves = site.open(dispatcher=False), size(600, 100_000)
    box, traffic = app.create("Box"), []

    def measured(method):
        def call(store, *arguments):
            result = method(store, *arguments)
            traffic.append(len(repr(arguments)) + len(repr(result)))
            return result

        return call

    def cost():
        traffic.clear()
        with monkeypatch.context() as patch:
            for name in ("read", "read_many", "read_within", "commit", "transact"):
                patch.setattr(Database, name, measured(getattr(Database, name)))
            app.call("Flip", box, 2 * (MAX_RECENT + 1))  # whole rounds of moving history out of the run
        return len(traffic), sum(traffic)

    first_calls, first_bytes = cost()
    app.call("Flip", box, moves)
    last_calls, last_bytes = cost()
    assert app.get("Box", box).Moves == moves + 4 * (MAX_RECENT + 1)
    assert 0 < last_calls <= first_calls
    assert last_bytes < first_bytes * 1.1
