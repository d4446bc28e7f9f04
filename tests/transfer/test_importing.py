import io
import json
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from osyflow import transfer
from osyflow.engine.world import to_microseconds
from osyflow.store.engine_tables import WORKER_RENEW

PROGRAM = """
enum Stage { Open, Closed }
enum Fill { Filling, Full }
entity Yard { string Name; bool Urban; Fill Fill = Fill.Filling; Hive[] Hives; }
entity Hive {
  [Required, MaxLength(6), Unique] string Tag;
  Yard Yard;
  Hive Mother;
  [Min(0)] int Frames = 3;
  [Unique] decimal? Rent;
  Stage Stage;
  DateTime PlacedAt = DateTime.UtcNow;
  invariant Frames <= 40 when Yard != null && Yard.Urban message "Too tall for town.";
  invariant Mother == null || Mother.Frames >= Frames;
}
entity Sale { string Name; decimal? Price; int Count = 1; DateOnly? Day; DateTime? At; TimeSpan? Took; bool Paid; }

workflow Keeping {
  Tracks = Hive.Stage; Initial = Open; Autostart = true;
  event Close();
  state Open { on Close { goto Closed; } }
  terminal success Closed { }
}
workflow Stocking {
  Tracks = Yard.Fill; Initial = Filling; Autostart = this.Item.Name == "watched";
  state Filling { complete when (this.Item.Hives.Count() >= 2); on Complete { goto Full; } }
  terminal success Full { }
}
"""

ONE, TWO = (f"00000000-0000-4000-8000-00000000000{digit}" for digit in "12")


def load(bench, entity, content, *options, name="rows.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    status, output, errors = bench.osy("import", ".", entity, name, "--json", *options)
    assert output, errors
    report = json.loads(output)
    assert status == (0 if report["ok"] else 1)
    return [(each["line"], each["column"], each["message"]) for each in report.get("problems", ())]


def test_imported_rows_start_their_workflows_on_the_dispatcher(bench):
    app = bench.open()
    assert load(bench, "Yard", f"Id,Name\n{ONE},watched\n{TWO},other\n") == []
    bench.settle()
    assert (app.run(ONE).state, app.run(TWO).status) == ("Filling", None)
    assert load(bench, "Hive", f"tag,yard_id,Frames\nb,{ONE},\na,{ONE},7\n") == []
    hives = app.find("Hive")
    assert [(hive.Tag, hive.Frames, app.run(hive).status) for hive in hives] == [("b", 3, None), ("a", 7, None)]
    assert datetime.now(UTC) - hives[0].PlacedAt < timedelta(hours=1)
    bench.settle()
    assert [app.run(row).state for row in (*hives, ONE)] == ["Open", "Open", "Full"]


def test_every_bad_value_is_named_and_nothing_is_written(bench):
    app = bench.open()
    town = app.create("Yard", Urban=True).Id
    taken = app.create("Hive", Tag="taken", Rent=Decimal("1.5")).Id
    rows = [
        "Id,Tag,Yard,Frames,Rent,Stage",
        f"{ONE},good,{town},1,,Open",
        ',"too\nlong!",,-1,,',
        ",taken,,x,1.50,",
        f",good,{TWO},1,,Closed",
        f",tall,{town},41,,",
        f"{ONE},,,1,,",
        f"{taken},again,,1,,",
        ",short",
    ]
    problems = load(bench, "Hive", "\n".join(rows))
    assert sorted((line, column or "") for line, column, _ in problems) == [
        (3, "Frames"), (3, "Tag"), (5, "Frames"), (5, "Rent"), (5, "Tag"), (6, "Stage"), (6, "Tag"), (6, "Yard"),
        (7, ""), (8, "Id"), (8, "Tag"), (9, "Id"), (10, ""),
    ]  # fmt: skip
    said = {(line, column): message for line, column, message in problems}
    assert said[7, None] == "Too tall for town."
    assert "line 2" in said[6, "Tag"]
    assert "--ignore Stage" in said[6, "Stage"]
    assert len(app.find("Hive")) == 1
    bench.settle()


def test_a_row_may_refer_to_a_later_one_and_invariants_see_it(bench):
    rows = f"Id,Tag,Mother,Frames\n{ONE},young,{TWO},{{}}\n{TWO},old,,5\n".format
    assert [(line, "Mother.Frames" in message) for line, _, message in load(bench, "Hive", rows(6))] == [(2, True)]
    assert load(bench, "Hive", rows(5), "--dry-run") == []
    assert bench.open().find("Hive") == []
    assert load(bench, "Hive", rows(5)) == []


def test_a_writer_that_wins_a_race_is_not_held_up_and_its_row_is_named(bench):
    app = bench.open()

    def interfere(stage, done, total):
        if stage == "writing":
            app.create("Hive", Tag="b")

    with pytest.raises(transfer.ImportRefused, match="line 3, column Tag"):
        transfer.import_rows(app, "Hive", io.BytesIO(b"Tag\na\nb\n"), progress=interfere)
    assert len(app.find("Hive")) == 1


def test_an_import_works_behind_a_pooler(make_bench, pgbouncer_url):
    bench = make_bench(pgbouncer_url)
    assert load(bench, "Hive", f"Id,Tag,Mother\n{ONE},a,{ONE}\n") == []
    assert [row["Tag"] for row in bench.json("export", "Hive")] == ["a"]
    store = bench.open().connect()
    assert store.read("SELECT 1 FROM pg_tables WHERE tablename LIKE 'osy_staged%'") == []
    store.close()


def test_only_the_first_problems_are_listed_but_all_are_counted(sqlite_bench):
    Path("rows.csv").write_text("Tag,Frames\n" + "same,x\n" * 500)
    status, _, errors = sqlite_bench.osy("import", "Hive", "rows.csv", "--max-problems", "3")
    *listed, total = errors.splitlines()
    assert (status, len(listed), "999 problems" in total) == (1, 3, True)
    assert listed[0].startswith("rows.csv: line 2, column Frames: 'x' is not a number")


def test_a_terminal_is_shown_each_stage(sqlite_bench, monkeypatch):
    Path("rows.csv").write_text("Name\n" + "x\n" * 5000)
    assert sqlite_bench.osy("import", "Sale", "rows.csv")[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    errors = sqlite_bench.osy("import", "Sale", "rows.csv")[2]
    assert all(f"{stage}:" in errors for stage in ("reading", "checking", "writing"))


SALE = ("Åsa", Decimal("1234.5"), 1200, date(2024, 1, 31), True)
HEADER = "Name,Price,Count,Day,Paid\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeffName,Price,Count,Day,Paid\r\nÅsa,1234.5,1200,2024-01-31,TRUE\r\n,,,,\r\n", ""),
        ("sep=;\nNAME ;price;Count;Day;Paid;\n A\u030asa ;1.234,5;1200,0;31.01.2024;yes;\n", ""),
        ("Name\tPrice\tCount\tDay\tPaid\rÅsa\t1\u00a0234,5\t1.2E+3\t31 Jan 2024\t1", ""),
        (HEADER + 'Åsa,"1,234.5","1,200",1/31/2024 0:00,true', "--decimal point"),
        (HEADER + "Åsa,1234.5,1200,45322,true", "--dates excel"),
        (HEADER + "Åsa,1234.5,1200,31/01/24,true", "--dates %d/%m/%y"),
        ("Sales\n\nNote," + HEADER + "x,Åsa,1234.5,1200,2024/01/31,true", "--skip 2 --ignore note"),
        ((HEADER + "Åsa,1234.5,1200,2024-01-31,true").encode("cp1252"), "--encoding cp1252"),
        ((HEADER + "Åsa,1234.5,1200,2024-01-31,true").encode("utf-16"), "--encoding utf-16"),
        ('[{"Name": "Åsa", "Price": "1234.5", "Count": 1200.0, "Day": "2024-01-31", "Paid": true}]', "--format json"),
    ],
)
def test_a_spreadsheets_file_gives_the_clean_files_row(sqlite_bench, content, options):
    assert load(sqlite_bench, "Sale", content, *options.split()) == []
    [sale] = sqlite_bench.open().find("Sale")
    assert (sale.Name, sale.Price, sale.Count, sale.Day, sale.Paid) == SALE


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ("Day\n01/02/2024", 2, "--dates day-first"),
        ("Day\n1/2/24", 2, "year is not in full"),
        ("Day\n45322", 2, "--dates excel"),
        ("Day\n2024-02-30", 2, "does not exist"),
        ("Name;Price\nx;1.234", 2, "--decimal"),
        ('Price\n"1,234"', 2, "--decimal"),
        ("Count\n1.000", 2, "--decimal"),
        ("Count\n3000000000", 2, "out of range"),
        ("Price\nNaN", 2, "not a number"),
        ("Price\n1e9999", 2, "too large"),
        ("Took\n5", 2, "length of time"),
        ("Name,Paid\nx,", 2, "required"),
        ("Name\na\0b", 2, "NUL"),
        ("Nmae,Price\nx,1", 1, "Did you mean 'Name'"),
        ("Name,name\nx,y", 1, "already Name"),
        ("Sales in May\nName\nx", 1, "--skip"),
        ("Name,Price\na,1\nTotal,1", 3, "--keep-total"),
        ('Name\na\n"open\nb', 3, "quote"),
        ("Name\nÅsa".encode("cp1252"), 1, "--encoding"),
        ("", 1, "empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(sqlite_bench, content, line, said):
    [(found, _, message)] = load(sqlite_bench, "Sale", content)
    assert (found, said in message) == (line, True), message


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ('[\n{"Name": "a"},\n{"Count": "x"}]', 3, "not a number"),
        ('{"Name": "a"}\n{"Name": ["b"]}', 2, "list or an object"),
        ('{"Name": "a"}\n{"Name":\n oops}', 3, "not valid"),
        ('[{"Name": "a"},\n', 2, "cut short"),
        ("[1]", 1, "object should begin"),
        ('{"Name": ' + "[" * 200_000, 1, "too deep"),
        ('{"Name": "' + "x" * 400_000, 1, "--max-row"),
    ],
    ids=range(7),
)
def test_bad_json_is_refused_with_its_line(sqlite_bench, content, line, said):
    [(found, _, message)] = load(sqlite_bench, "Sale", content, "--max-row", "300000", name="rows.json")
    assert (found, said in message) == (line, True), message


def test_a_large_json_array_is_read_across_its_chunks(sqlite_bench):
    rows = [{"Name": "é" * (number % 50), "Count": number} for number in range(6000)] + [{"Name": "x" * 300_000}]
    assert load(sqlite_bench, "Sale", json.dumps(rows, indent=1), name="rows.json") == []
    assert [row["Name"] for row in sqlite_bench.json("export", "Sale")] == [row["Name"] for row in rows]


def test_local_times_follow_the_zone_unless_its_clocks_change(sqlite_bench):
    [(_, _, message)] = load(sqlite_bench, "Sale", "At\n2024-10-27 02:30", "--zone", "Europe/Oslo")
    assert "clocks change" in message
    assert load(sqlite_bench, "Sale", "At\n2/7/2024 1:30 PM", "--zone", "Europe/Oslo", "--dates", "day-first") == []
    assert sqlite_bench.open().find("Sale")[0].At == datetime(2024, 7, 2, 11, 30, tzinfo=UTC)


def test_live_workers_get_back_the_time_for_which_sqlites_lock_was_held(sqlite_bench):
    app = sqlite_bench.open()
    with closing(app.connect()) as store:
        now = to_microseconds(store.now())
        leases = {ONE: now + 600_000_000, TWO: now - 1}
        store.transact([(WORKER_RENEW, lease) for lease in leases.items()])
        transfer.import_rows(app, "Sale", io.BytesIO(b"Name\n" + b"honey\n" * 20_000))
        after = dict(store.read("SELECT id, expires_at FROM osy_worker"))
    assert after[ONE] > leases[ONE]
    assert after[TWO] == leases[TWO]
