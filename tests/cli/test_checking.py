import json
from xml.etree import ElementTree

import pytest

TESTED = "[Test] void adds() { Assert.Equal(2, 1 + 1); }\n[Test] void errs() { Assert.Equal(3, 1 + 1); }\n"
WARNED = "component Page { }\n[Test] void adds() { Assert.Equal(2, 1 + 1); }\n"


def test_the_version(osy):
    status, output, _ = osy("--version")
    assert (status, output[:4]) == (0, "osy ")


@pytest.mark.parametrize("words", [(), ("fly",), ("test", "--fast"), ("test", "--db", "mysql://me:hunter2@here/x")])
def test_wrong_usage_is_status_2(osy, words):
    status, _, errors = osy(*words)
    assert status == 2
    assert "usage: osy" in errors
    assert "hunter2" not in errors


def test_a_missing_path_is_named(osy):
    assert osy("validate", "nowhere") == (1, "", "osy: nowhere: there is no such file or folder\n")


def test_validate_reports_every_error_as_text_and_as_json(osy):
    osy.write("a.osy", "int A() => nothing;\nint B() => nobody;\n")
    status, output, _ = osy("validate")
    assert (status, output.startswith("a.osy:1:12: error["), output.endswith("2 errors\n")) == (1, True, True)
    report = json.loads(osy("validate", "--json")[1])
    assert (report["ok"], [each["line"] for each in report["diagnostics"]]) == (False, [1, 2])


def test_a_warning_fails_lint_and_check_but_not_validate(osy):
    osy.write("a.osy", WARNED)
    assert [osy("validate")[0], osy("lint")[0]] == [0, 1]
    status, output, _ = osy("check")
    assert (status, "warning[" in output, output.endswith("1 passed, 0 failed\n")) == (1, True, True)


def test_tests_are_counted_filtered_and_reported(osy):
    osy.write("a.osy", TESTED)
    status, output, _ = osy("test", "--junit", "out/report.xml")
    assert (status, output.splitlines()[-1]) == (1, "1 passed, 1 failed")
    cases = ElementTree.parse(osy.folder / "out/report.xml").iter("testcase")
    assert {case.get("name"): len(case) for case in cases} == {"adds": 0, "errs": 1}
    assert osy("test", "-k", "add")[:2] == (0, "ok   adds\n\n1 passed, 0 failed\n")
    failure = json.loads(osy("test", "--json")[1])["tests"][1]["failure"]
    assert (failure["expected"], failure["actual"]) == ("3", "2")


def test_finding_no_test_is_a_failure(osy):
    osy.write("a.osy", "int A() => 1;")
    assert osy("test") == (1, "0 passed, 0 failed\n", "osy: found no [Test] function\n")


def test_a_bad_setting_is_named(osy):
    osy.write("a.osy", TESTED)
    status, _, errors = osy("test", OSY_CPU_SECONDS="plenty")
    assert (status, "cpu_seconds" in errors) == (1, True)


def test_tests_leave_the_named_database_alone(osy):
    osy.write("a.osy", TESTED)
    osy.write("real.db", "precious")
    assert osy("test", "-k", "add", OSY_DB="sqlite:///real.db")[0] == 0
    assert sorted(path.name for path in osy.folder.iterdir()) == ["a.osy", "real.db"]
    assert (osy.folder / "real.db").read_text() == "precious"


@pytest.mark.parametrize(("stage", "shown"), [("syntax", "Function"), ("typed", "Return"), ("python", "def ")])
def test_each_stage_can_be_printed(osy, stage, shown):
    osy.write("a.osy", "int Twice(int n) { return n * 2; }")
    status, output, _ = osy("inspect", "--stage", stage)
    assert (status, shown in output) == (0, True)
