import signal
from itertools import takewhile
from xml.etree import ElementTree

from tests.testing.test_chaos import PROGRAM


def test_init_makes_a_project_that_passes_check(osy):
    assert "cd 'new/my shop'" in osy("init", "new/my shop")[1]
    assert osy("check", "new/my shop")[0] == 0
    assert ".osy/" in (osy.folder / "new/my shop/.gitignore").read_text()


def test_init_overwrites_nothing(osy):
    osy.write("tests.osy", "mine")
    osy.write(".gitignore", "mine")
    status, _, errors = osy("init")
    assert (status, "tests.osy already exists" in errors, (osy.folder / "app.osy").exists()) == (1, True, False)
    assert "is not a folder" in osy("init", "tests.osy")[2]

    (osy.folder / "tests.osy").unlink()
    assert osy("init")[0] == 0
    assert (osy.folder / ".gitignore").read_text() == "mine"


def test_only_a_changed_result_fails_a_chaos_run(osy):
    osy.write("app.osy", PROGRAM)
    status, output, _ = osy("test", "--chaos", "-k", "counts_calls")
    assert (status, "app.osy:16  Print, with the same idempotency key" in output) == (0, True)

    status, output, _ = osy("test", "--chaos", "-k", "static", "--junit", "report.xml")
    assert (status, output.splitlines()[-1]) == (1, "4 crashes, 1 changed a test's result")
    assert ElementTree.parse(osy.folder / "report.xml").getroot().get("failures") == "1"


def test_watch_runs_again_at_each_save_and_outlives_a_mistake(osy):
    osy.write("app.osy", "[Test] void first() { }")
    with osy.start("test", "--watch") as process:

        def next_run(ending):
            assert any("waiting for a file" in line for line in process.stderr)
            return "".join(takewhile(lambda line: ending not in line, process.stdout))

        def save(text):
            osy.write("draft.tmp", text)
            (osy.folder / "draft.tmp").replace(osy.folder / "app.osy")

        try:
            assert "ok   first" in next_run("1 passed")
            save("[Test] void second() { Missing(); }")
            assert "Missing" in next_run("1 error")
            save("[Test] void third() { }")
            assert "ok   third" in next_run("1 passed")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()
