"""The functions that the product itself calls: tests, fixtures, schedules and handlers of app events."""

from datetime import UTC, datetime
from typing import Literal
lazy import zoneinfo

lazy from cronsim import CronSim, CronSimError

from osyflow.check import types
from osyflow.check.declarations.attributes import Attribute, Attributes, wrong_arguments
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.written import dotted_name
from osyflow.check.names import Scope
from osyflow.check.report import did_you_mean
from osyflow.check.symbols import Function, Handler, Principal, Schedule, Test
from osyflow.syntax import tree

_ROLES = ("Test", "TestFixture", "Schedule", "On")
_ANY_INSTANT = datetime(2000, 1, 1, tzinfo=UTC)


def declare_entry_point(declarer: Declarer, function: Function, attributes: Attributes, scope: Scope) -> None:
    report = declarer.report
    roles = [role for name in _ROLES if (role := attributes.get(name))]
    if (run_as := attributes.get("runas")) is not None and "Test" not in attributes:
        hint = "Add [Test], or write a 'runas (...) { }' block in the body."
        report.error("attribute-misplaced", run_as.node.span, "[runas] is only for a test", hint)
    if not roles:
        return
    role = roles[0]
    others = [*roles[1:]]
    if role.name in ("Test", "TestFixture"):
        others += [*attributes.all("Authorize"), *attributes.all("AllowAnonymous")]
    if others:
        message = f"'{function.name}' cannot be both [{role.name}] and [{others[0].name}]"
        report.error("attribute-misplaced", others[0].node.span, message, "Write two functions.")
    if role.name == "On":
        _add_handler(declarer, function)
        return
    if (
        function.parameters
        or function.is_extern
        or (role.name == "Test" and function.returns not in (types.VOID, types.ERROR))
    ):
        message = f"'{function.name}' does not have the form of a [{role.name}] function"
        report.error("entry-point-signature", function.span, message, f"Write 'void {function.name}() {{ ... }}'.")
    if role.name == "TestFixture":
        declarer.model.fixtures.append(function)
    elif role.name == "Test":
        declarer.postpone(_add_test, declarer, function, role, run_as, scope)
    else:
        declarer.postpone(_add_schedule, declarer, function, role, scope)


def _add_handler(declarer: Declarer, function: Function) -> None:
    heard = [parameter.type for parameter in function.parameters if parameter.mode == "value"]
    match heard:
        case [types.ClassType(event)] if event.is_event and len(function.parameters) == 1:
            declarer.model.handlers.append(Handler(function, event))
        case [types.ClassType(event)] if not event.is_event:
            message = f"'{function.name}' handles '{event.name}', which is not an app event"
            declarer.report.error("entry-point-signature", function.span, message, f"Mark '{event.name}' [Event].")
        case _ if not any(map(types.has_error, heard)):
            message = f"'{function.name}' must take one parameter, of an [Event] class"
            hint = f"Write 'void {function.name}(SomeEvent e)'."
            declarer.report.error("entry-point-signature", function.span, message, hint)


def _add_test(declarer: Declarer, function: Function, test: Attribute, run_as: Attribute | None, scope: Scope) -> None:
    fixtures = [_fixture(declarer, test, written, scope) for written in test.arguments]
    caller = _caller(declarer, run_as, scope) if run_as else None
    declarer.model.tests.append(Test(function, [*filter(None, fixtures)], caller))


def _fixture(declarer: Declarer, test: Attribute, written: tree.Expression, scope: Scope) -> Function | None:
    parts = dotted_name(written)
    if parts is None:
        wrong_arguments(test, "needs the name of a fixture", declarer.report)
        return None
    name, fixtures = parts[-1], declarer.model.fixtures
    named = scope.functions(name, parts[:-1])
    found = [function for function in named if function in fixtures]
    if named and not found:
        declarer.report.error("not-a-fixture", written.span, f"'{name}' is not a fixture", "Mark it [TestFixture].")
        return None
    return declarer.one_of(found, "fixture", name, written.span, (fixture.name for fixture in fixtures))


def _caller(declarer: Declarer, run_as: Attribute, scope: Scope) -> Principal | Literal["Anonymous", "System"] | None:
    [written] = run_as.arguments
    parts = dotted_name(written)
    if parts is None:
        wrong_arguments(run_as, "needs the name of a principal", declarer.report)
        return None
    if parts == ("Anonymous",):
        return "Anonymous"
    if parts == ("System",):
        return "System"
    found = [value for value in scope.values(parts[-1], parts[:-1]) if isinstance(value, Principal)]
    known = ["Anonymous", "System", *(principal.name for principal in declarer.model.principals)]
    return declarer.one_of(found, "principal", parts[-1], written.span, known)


def _add_schedule(declarer: Declarer, function: Function, attribute: Attribute, scope: Scope) -> None:
    [written] = attribute.arguments
    cron = declarer.text(attribute, written, scope)
    if cron is not None and (problem := _cron_problem(cron)):
        hint = 'Give the minute, hour, day of the month, month and day of the week: "30 6 * * MON-FRI".'
        declarer.report.error("invalid-schedule", written.span, f'"{cron}" is not a schedule: {problem}', hint)
    zone = None
    if (setting := attribute.named.get("Zone")) is not None and (
        zone := declarer.text(attribute, setting, scope)
    ) is not None:
        _check_zone(declarer, zone, setting)
    declarer.model.schedules.append(Schedule(function, cron or "", zone or "UTC"))


def _cron_problem(cron: str) -> str | None:
    try:
        next(CronSim(cron, _ANY_INSTANT))
    except CronSimError as error:
        return str(error).lower()
    except StopIteration:
        return "it never comes due"
    return None


def _check_zone(declarer: Declarer, zone: str, written: tree.Expression) -> None:
    try:
        zoneinfo.ZoneInfo(zone)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        hint = did_you_mean(zone, zoneinfo.available_timezones(), 'Use an IANA name, such as "Europe/Paris".')
        declarer.report.error("unknown-time-zone", written.span, f'there is no time zone "{zone}"', hint)
