"""Other tools write the tables, and only the workflow writes its field."""

import pytest

import osyflow
from tests.app.site import entries, eventually

PROGRAM = """
enum LoanState { Out, Returned, Lost }
enum Binding { Paper, Cloth }
entity Loan { string Title; Binding? Binding; int Entries; bool Back; LoanState State; [ForeignKey(Loan)] Fee[] Fees; }
entity Fee { [Required] Loan Loan; bool Paid; }
workflow Lending {
  Tracks = Loan.State; Autostart = true; Initial = Out;
  event Lose(); event Inspect();
  state Out {
    enter { this.Item.Entries += 1; }
    Expire = TimeSpan.FromDays(30);
    on Expire { goto Lost; }
    complete when (this.Item.Back && this.Item.Fees.All(f => f.Paid));
    on Complete { goto Returned; }
    on Lose { goto Lost; }
    on Inspect {
      try { await Workflow.Run("repair", new Repair { Title = this.Item.Title }); }
      catch (WorkflowCancelled e) { this.Item.Title = "repair cancelled"; }
    }
  }
  terminal success Returned { }
  terminal error Lost { }
}

enum RepairState { Noted, Mending, Dropped }
entity Repair { string Title; bool Urgent; RepairState State = RepairState.Noted; }
workflow Repairing {
  Tracks = Repair.State; Autostart = this.Item.Urgent; Initial = Mending;
  event Drop();
  state Mending { on Drop { goto Dropped; } }
  terminal cancel Dropped { }
}
"""


def run_in_shell(site, text):
    result = site.shell(text)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_rows_from_the_shell_start_on_a_running_worker(site):
    site.worker()
    run_in_shell(site, "INSERT INTO loan (title) VALUES ('Emma'), ('Kim')")
    run_in_shell(site, "BEGIN; INSERT INTO loan (title) VALUES ('never'); ROLLBACK")
    eventually(lambda: run_in_shell(site, "SELECT sum(entries) FROM loan") == "2")
    assert run_in_shell(site, "SELECT state, status FROM osy_run") == "Out|Running\nOut|Running"


def test_rows_written_while_no_worker_runs_are_not_missed(site):
    site.settle()
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)"
    run_in_shell(site, f"{numbers} INSERT INTO loan (title) SELECT 'copy ' || i FROM n")
    run_in_shell(site, "DELETE FROM loan WHERE title = 'copy 7'")
    assert site.osy("worker", "--until-idle").finish() == 0
    assert site.sql("SELECT entries, count(*) FROM loan GROUP BY entries") == [(1, 499)]
    site.settle()


def test_a_row_that_cannot_be_read_faults_alone(site, app, caplog):
    run_in_shell(site, "INSERT INTO loan (title, binding) VALUES ('Emma', 'Cloth'), ('Kim', 'Vellum')")
    app.work(until_idle=True)
    assert site.sql("SELECT title, entries FROM loan ORDER BY title") == [("Emma", 1), ("Kim", 0)]
    assert "its binding 'Vellum' is no Binding" in caplog.text


def test_a_slow_transactions_row_starts_though_later_rows_came_first(make_site, postgres_url):
    with make_site(postgres_url) as site:
        app = site.open()
        with site.connect() as slow, slow.transaction():
            slow.execute("INSERT INTO loan (title) VALUES ('slow')")
            site.sql("INSERT INTO loan (title) VALUES ('quick')")
            app.work(until_idle=True)
        eventually(lambda: site.value("SELECT sum(entries) FROM loan") == 2)


def test_an_update_from_the_shell_satisfies_a_conditional_autostart(site, app):
    run_in_shell(site, "INSERT INTO repair (title) VALUES ('spine')")
    app.work(until_idle=True)
    [repair] = app.find("Repair")
    assert (repair.State, app.run(repair).status) == ("Noted", None)
    run_in_shell(site, "UPDATE repair SET urgent = true; UPDATE repair SET title = 'torn spine'")
    app.work(until_idle=True)
    assert app.get("Repair", repair).State == "Mending"
    assert [entry.Kind for entry in app.run(repair).history] == ["Started"]


def test_changes_from_the_shell_complete_a_state(site, app):
    loan = app.create("Loan")
    app.create("Fee", Loan=loan)
    run_in_shell(site, "UPDATE loan SET back = true")
    app.work(until_idle=True)
    assert app.run(loan).state == "Out"
    run_in_shell(site, "UPDATE fee SET paid = true")
    assert app.run(loan).wait(30).state == "Returned"


def test_a_delete_from_the_shell_ends_the_run_and_calls_off_its_child(site, app):
    loan = app.raise_event(app.create("Loan"), "Inspect")
    app.work(until_idle=True)
    run_in_shell(site, "DELETE FROM loan")
    assert app.run(loan).wait(30).status == "Cancelled"
    assert app.run(app.find("Repair")[0]).wait(30).state == "Dropped"
    site.settle()
    assert site.value("SELECT count(*) FROM osy_job") == 0


def test_a_child_deleted_from_the_shell_cancels_the_wait(site, app):
    loan = app.raise_event(app.create("Loan"), "Inspect")
    app.work(until_idle=True)
    run_in_shell(site, "DELETE FROM repair")
    site.settle()
    assert app.get("Loan", loan).Title == "repair cancelled"


@pytest.mark.parametrize("text", ["UPDATE loan SET state = 'Lost'", "INSERT INTO loan (state) VALUES ('Lost')"])
def test_the_shell_cannot_write_the_tracked_field(site, app, text):
    app.create("Loan")
    result = site.shell(text)
    assert result.returncode != 0
    assert "Lending" in result.stderr
    assert "event" in result.stderr
    run_in_shell(site, "UPDATE loan SET state = 'Out', title = 'a write that repeats the value'")
    assert site.sql("SELECT state FROM loan") == [("Out",)]


def test_python_cannot_write_the_tracked_field(site, app):
    loan = app.create("Loan")
    with pytest.raises(osyflow.NotAuthorized, match=r"Lending\.Raise"):
        app.update(loan, State="Lost", Title="changed")
    with pytest.raises(osyflow.NotAuthorized, match="Lending"):
        app.create("Loan", State="Lost")
    assert app.find("Loan") == [loan]
    assert entries(app.run(loan), "Transitioned") == []


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("Loan.First().State = LoanState.Lost;", "tracked-field-assigned"),
        ("Loan.Where(l => l.Back).Update(l => { l.State = LoanState.Lost; });", "tracked-field-in-bulk"),
    ],
)
def test_a_function_cannot_write_the_tracked_field(tmp_path, statement, code):
    source = tmp_path / "model.osy"
    source.write_text(f"{PROGRAM}\nvoid Cheat() {{ {statement} }}")
    with pytest.raises(osyflow.CompileError, match=code) as caught:
        osyflow.open(source, db=f"sqlite:///{tmp_path}/app.db")
    assert "Lending" in str(caught.value)
    assert "RaiseLose" in str(caught.value)


SHARER = """
import contextlib, os, sqlite3, sys, threading, osyflow
app = osyflow.open(sys.argv[1])
def insert(count):
    for _ in range(count):
        with contextlib.closing(sqlite3.connect(sys.argv[2], timeout=30)) as connection, connection:
            connection.execute("INSERT INTO loan (title) VALUES ('plain')")
insert(1)
other = threading.Thread(target=insert, args=(19,))
other.start()
for _ in range(20):
    app.create("Loan", Title="app")
other.join()
app.work(until_idle=True)
os._exit(0)
"""


def test_pythons_own_sqlite3_module_can_share_the_file_in_the_apps_process(sqlite_site):
    """It is a second copy of SQLite, which sees none of the first one's locks if those belong to the process."""
    sharer = sqlite_site.python("-c", SHARER, sqlite_site.project, sqlite_site.file)
    assert sharer.finish() == 0, sharer.output
    assert sqlite_site.sql("PRAGMA integrity_check") == [("ok",)]
    totals = sqlite_site.sql("SELECT title, sum(entries) FROM loan GROUP BY title ORDER BY title")
    assert totals == [("app", 20), ("plain", 20)]
