from xml.etree import ElementTree

import pytest

from osyflow import project
from osyflow.testing import reports, run_tests

PROGRAM = """enum Step { Warming, Ready }
entity Oven {
  [Max(300)] int Heat;
  Step Step;
  security { allow read, create, update when IsAnonymous; }
}
workflow Baking {
  Tracks = Oven.Step; Autostart = true; Initial = Warming;
  event Beep();
  state Warming { on Beep { goto Ready; } }
  terminal success Ready { }
}
[TestFixture] void Kitchen() { new Oven { }; }
int Share(int people) => 12 / people;

[Test(Kitchen)] void leaves_a_row() { new Oven { }; }
[Test(Kitchen)] void sees_only_the_fixture() { Assert.Equal(1, Oven.Count()); }
[Test] void expects_too_much() {
  var oven = new Oven { Heat = 20 };
  Baking.RaiseBeep(oven);
  Log.Warning("still at {Heat}", oven.Heat);
  Assert.Equal(180, oven.Heat);
}
[Test] void divides_by_zero() { Share(0); }
[Test] void ends_on_a_bad_write() { new Oven { Heat = 301 }; }
[Test] void fails_with_odd_text() { Assert.Fail("<&\\0\\u001b>"); }
[Test] void starts_empty() { Assert.Equal(0, Oven.Count()); }
"""


@pytest.fixture
def compiled():
    return project.compile_sources({"oven.osy": PROGRAM}, tests=True)


def failure_of(compiled, name):
    [result] = run_tests(compiled, containing=name)
    return result.failure


def test_each_test_starts_from_its_fixture_whatever_came_before(compiled, database_url):
    passed = [result.name for result in run_tests(compiled, database=database_url) if result.passed]
    assert passed == ["leaves_a_row", "sees_only_the_fixture", "starts_empty"]


def test_a_failed_assertion_shows_the_values_the_line_the_timeline_and_the_log(compiled):
    text = reports.describe(failure_of(compiled, "TOO_MUCH"))
    assert "Expected: 180\nActual:   20" in text
    assert "at oven.osy:22 in expects_too_much()\n  22 | Assert.Equal(180, oven.Heat);" in text
    assert "Succeeded in Ready" in text
    assert "Warming -> Ready" in text
    assert "warning: still at 20" in text


def test_an_exception_shows_its_osy_name_and_stack(compiled):
    failure = failure_of(compiled, "divides")
    assert failure.kind == "DivideByZeroException"
    assert [place.line for place in failure.stack] == [14, 24]


def test_a_bad_pending_write_fails_at_the_tests_own_line(compiled):
    failure = failure_of(compiled, "bad_write")
    assert (failure.kind, failure.stack[-1].line) == ("ValidationException", 25)


def test_the_junit_report_is_well_formed_whatever_the_messages_hold(compiled):
    suite = ElementTree.fromstring(reports.junit("oven", list(run_tests(compiled)))).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["7", "2", "2"]
    assert "<&\\u0000\\u001b>" in suite.find("testcase[@name='fails_with_odd_text']/failure").get("message")
