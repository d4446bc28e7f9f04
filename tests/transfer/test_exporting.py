import csv
import io
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from osyflow import transfer
from osyflow.transfer.cells import from_cell, to_cell

PROGRAM = """
enum Size { Small, Large }
entity Thing {
  string Text = "default"; int? Small; long? Big; decimal? Exact; double? Rough; bool? Flag; DateTime? At;
  DateOnly? Day;
  TimeOnly? Clock; TimeSpan? Span; Guid? Other; byte[] Blob; Size? Size; Thing Next; [CreatedAt] DateTime Made;
}
entity Tool : Thing { [Unique] string Serial; }
void Stretch(Thing thing) { thing.Rough = double.NegativeInfinity; }
"""

TEXTS = ["=1+1", "+x", "-x", "@x", "\t=x", "\r=x", "'=x", "'tis", "", " ", "a\r\nb", 'q"q,', "e\u0301", "Total", None]


def fill(app):
    for text in TEXTS:
        last = app.create("Thing", Text=text)
    app.call("Stretch", last)
    app.create(
        "Tool", Serial="s", Small=-5, Big=2**63 - 1, Exact=Decimal("-1.230"), Rough=math.pi / 1e20, Flag=False,
        At=datetime(1, 2, 3, 4, 5, 6, 7, UTC), Day=date.max, Clock=time(23, 59, 59, 10), Other=uuid4(), Size="Large",
        Span=-timedelta(3, 4, 5), Blob=b"\xf8\x00\xff", Next=last,
    )  # fmt: skip
    app.create("Thing", Blob=b"", Exact=Decimal("1.234"))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_an_export_imports_back_to_the_same_rows(bench, make_bench, suffix):
    app, other = bench.open(), make_bench("sqlite:///other.db")
    fill(app)
    original = repr(app.find("Thing"))
    assert bench.osy("export", "Thing", f"out.{suffix}")[0] == 0
    for row in app.find("Thing"):
        app.delete(row)
    for each in (bench, other):
        status, _, errors = each.osy("import", "Thing", f"out.{suffix}")
        assert status == 0, errors
        assert repr(each.open().find("Thing")) == original


def test_exported_text_cannot_run_as_a_formula(sqlite_bench):
    fill(sqlite_bench.open())
    rows = list(csv.DictReader(io.StringIO(sqlite_bench.osy("export", ".", "Thing")[1], newline="")))
    assert len(rows) == len(TEXTS) + 2
    assert not [row for row in rows for name in ("Text", "Blob") if row[name].startswith((*"=+-@\t\r",))]
    assert rows[-2]["Exact"] == "-1.230"


def test_a_subtype_exports_only_its_own_rows(bench):
    fill(bench.open())
    assert [row["Serial"] for row in bench.json("export", "Tool")] == ["s"]


def test_an_export_is_one_snapshot(bench):
    app, output = bench.open(), io.StringIO()
    transfer.import_rows(app, "Thing", io.BytesIO(b"Text\n" + b"x\n" * 1200))
    assert transfer.export_rows(app, "Thing", output, progress=lambda *_: app.create("Thing")) == 1200


def test_a_failed_export_leaves_the_old_file(sqlite_bench):
    sqlite_bench.open().create("Thing", Text="精")
    Path("out.csv").write_text("old")
    assert sqlite_bench.osy("export", "Thing", "-o", "out.csv", "--encoding", "cp1252")[0] == 1
    assert [file.read_text() for file in Path().glob("*out.csv*")] == ["old"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(some.text("'=-a e\u0301\r\n\t"))
def test_any_text_survives_a_cell(text):
    assert from_cell(to_cell(text)) == text
