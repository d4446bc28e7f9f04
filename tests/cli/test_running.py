import signal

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
    assert osy("call", ".", "Loud", "--args", '{"text": "hi"}')[:2] == (0, '"HI"\n')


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
