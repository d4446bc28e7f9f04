from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from osyflow.library.errors import FormatException
from osyflow.library.formatting import format_composite, format_value
from osyflow.library.time_parsing import parse_exact, parse_moment, parse_span
from osyflow.library.values import Long

MOMENT = datetime(2029, 11, 4, 0, 7, 3, 120000, UTC)


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (1e15, "", "1E+15"),
        (123456789012345.0, "", "123456789012345"),
        (1234567890123456.0, "", "1234567890123456"),
        (1.2345678901234568e17, "", "1.2345678901234568E+17"),
        (-0.0, "", "-0"),
        (float("-inf"), "F2", "-Infinity"),
        (1.005, "F2", "1.00"),
        (1.005, "0.00", "1.01"),
        (-0.001, "F1", "-0.0"),
        (Decimal("-0.001"), "F1", "0.0"),
        (Decimal("-9876.545"), "N2", "-9,876.55"),
        (Decimal("-9876.5"), "C", "(¤9,876.50)"),
        (0.4567, "P1", "45.7 %"),
        (98765.4321, "E2", "9.88E+004"),
        (9.9996, "e3", "1.000e+001"),
        (98765.4321, "G3", "9.88E+04"),
        (Decimal("2.500"), "G29", "2.5"),
        (100, "G5", "100"),
        (-2, "X", "FFFFFFFE"),
        (Long(-2), "x", "fffffffffffffffe"),
        (5, "B6", "000101"),
        (7654321, "#,##0.0", "7,654,321.0"),
        (7654321, "0,,", "8"),
        (4155550123, "(###) ###-####", "(415) 555-0123"),
        (0.5, "#.#", ".5"),
        (0, "#", ""),
        (12.5, ".00", "12.50"),
        (0.256, "0.0%", "25.6%"),
        (-4, "+0;(0);nil", "(4)"),
        (-0.2, "+0;(0);nil", "nil"),
        (-4, "000", "-004"),
        (86500, "0.0#E+00", "8.65E+04"),
        (3, "0 'in #'\\0", "3 in #0"),
        (MOMENT, "", "11/04/2029 00:07:03"),
        (MOMENT, "O", "2029-11-04T00:07:03.1200000Z"),
        (MOMENT, "R", "Sun, 04 Nov 2029 00:07:03 GMT"),
        (MOMENT, "u", "2029-11-04 00:07:03Z"),
        (MOMENT, "h:mm t 'on' d/M/yy zzz", "12:07 A on 4/11/29 +00:00"),
        (MOMENT, "ss.FFFF", "03.12"),
        (MOMENT.replace(microsecond=0), "ss.FFFF", "03"),
        (MOMENT, "%d", "4"),
        (date(812, 1, 2), "o", "0812-01-02"),
        (time(18, 4, 5), "", "18:04"),
        (-timedelta(2, 3, 500), "", "-2.00:00:03.0005000"),
        (timedelta(0, 3723, 500000), "g", "1:02:03.5"),
        (timedelta(3, 3723), r"d\.hh\:mm", "3.01:02"),
    ],
)
def test_a_format_gives_dotnets_text(value, pattern, text):
    assert format_value(value, pattern) == text


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        (1.5, "D"),
        (1, "Q"),
        (1, "F99999999999"),
        (MOMENT, "q"),
        (MOMENT, "yy'"),
        (date.min, "HH"),
        (timedelta(1), "hh:mm"),
    ],
)
def test_a_format_that_does_not_fit_is_refused(value, pattern):
    with pytest.raises(FormatException):
        format_value(value, pattern)


def test_composite_formats_align_and_escape():
    assert format_composite("{{{1,-4}|{0,6:F1}}}", [2.25, "ab"]) == "{ab  |   2.3}"
    for template in ("{2}", "{", "{a}"):
        with pytest.raises(FormatException):
            format_composite(template, [1, 2])


@pytest.mark.parametrize(
    "text",
    [
        "2029-11-04T00:07:03.12Z",
        "2029-11-03 19:07:03.1200000-05:00",
        "11/4/2029 12:07:03.12 AM",
        "Sun, 4 Nov 2029 0:07:03.12 GMT",
    ],
)
def test_parsing_a_moment_gives_utc(text):
    assert parse_moment(datetime, text) == MOMENT


@pytest.mark.parametrize("text", ["", "2029-02-29", "2029-11-04T24:00", "Mon, 4 Nov 2029", "0001-01-01T00:00+01:00"])
def test_a_moment_that_does_not_exist_is_refused(text):
    with pytest.raises(FormatException):
        parse_moment(datetime, text)


@pytest.mark.parametrize("pattern", ["o", "yyyyMMddHHmmssff", "dddd d MMMM yy h:m:s.FFF tt"])
def test_parse_exact_reads_what_the_format_writes(pattern):
    assert parse_exact(datetime, format_value(MOMENT, pattern), pattern) == MOMENT


def test_spans_parse():
    assert [parse_span(text) for text in ("3", "1:02:03", "-1.00:30")] == [
        timedelta(3),
        timedelta(0, 3723),
        -timedelta(1, 1800),
    ]
