import signal
import sqlite3
from contextlib import closing

import pytest

PROGRAM = """enum Step { Queued, Printed }
entity Sheet { string Text; Step Step; }
extern string Shout(string text);
workflow Printing {
  Tracks = Sheet.Step; Autostart = true; Initial = Queued;
  state Queued {
    Expire = TimeSpan.Zero;
    on Expire { this.Item.Text = Shout(this.Item.Text); goto Printed; }
  }
  terminal success Printed { }
}
void Add(string text) { new Sheet { Text = text }; }
List<string> Printed() => Sheet.Where(s => s.Step == Step.Printed).Select(s => s.Text).ToList();
decimal Twice(decimal amount) => amount * 2;
string Loud(string text) => Shout(text);
void Jam() { throw new ValidationException("paper jam"); }
"""


@pytest.fixture(autouse=True)
def printer(osy):
    osy.write("printer.osy", PROGRAM)
    osy.write("externs.py", "def Shout(text):\n    print('shouting')\n    return text.upper()\n")


def test_a_call_prints_only_its_result_with_exact_decimals(osy):
    assert osy("call", ".", "Twice", "--args", '{"amount": 0.10}')[:2] == (0, "0.20\n")
    assert osy("call", ".", "--args", '{"text": "hi"}', "Loud")[:2] == (0, '"HI"\n')


def test_a_worker_finishes_what_a_call_began(osy):
    assert osy("call", ".", "Add", "--args", '{"text": "memo"}')[0] == 0
    assert osy("worker", "--until-idle")[0] == 0
    assert osy("call", ".", "Printed")[1] == '["MEMO"]\n'
    assert osy("doctor")[:2] == (0, "No problems found.\n")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["Jam"], 1, "ValidationException: paper jam\n   at Jam() in printer.osy:line 16"),
        (["Twise"], 1, "Did you mean 'Twice'?"),
        (["Twice"], 1, "amount"),
        (["Twice", "--args", '{"amount": "lots"}'], 1, "amount"),
        (["Twice", "--args", "[1]"], 2, "--args must be a JSON object"),
        (["Printed", "--as", "nobody"], 1, "nobody"),
        (["Printed", "--db", "sqlite:///externs.py"], 1, "externs.py"),
    ],
)
def test_a_failed_call_names_its_cause(osy, words, status, cause):
    result = osy("call", ".", *words)
    assert result[:2] == (status, "")
    assert cause in result[2]


def test_the_doctor_does_not_vouch_for_a_database_that_is_not_there(osy):
    assert osy("doctor", "--db", "sqlite:///typo.db") == (1, "", "osy: there is no database at typo.db\n")


def test_a_row_that_another_tool_has_spoilt_is_named(osy):
    osy.write("printer.osy", "enum Ink { Black } entity Pen { Ink? Ink; } List<Pen> Pens() => Pen.ToList();")
    assert osy("call", ".", "Pens")[:2] == (0, "[]\n")
    with closing(sqlite3.connect(osy.folder / ".osy/app.db")) as database, database:
        database.execute("INSERT INTO pen (ink) VALUES ('Mauve')")
    status, _, errors = osy("call", ".", "Pens")
    assert (status, "of the table 'pen' cannot be read: its ink 'Mauve' is no Ink." in errors) == (1, True)


def test_a_broken_externs_file_is_reported_with_its_line(osy):
    osy.write("externs.py", "\nimport no_such_module\n")
    status, _, errors = osy("call", ".", "Printed")
    assert (status, "externs.py:2: loading it failed with ModuleNotFoundError" in errors) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_worker_cleanly(osy, number):
    with osy.start("worker") as worker:
        try:
            assert "the worker is running" in worker.stderr.readline()
            worker.send_signal(number)
            assert worker.wait(timeout=60) == 0
        finally:
            worker.kill()
        assert "Traceback" not in worker.stderr.read()
