"""Numbers as people and spreadsheets write them. Each method raises ValueError with the rest of a sentence."""

import math
import re
from decimal import Decimal

from osyflow.library.arithmetic import fit_decimal
from osyflow.library.errors import OverflowException

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?").fullmatch
_TWO_WAYS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_SPACES = " \u00a0\u202f'\u2019"
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?:[1-9][0-9]{{0,2}}(?P<group>[{group}{_SPACES}])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*|[0-9]*)"
        rf"(?:[{mark}][0-9]+)?(?<=[0-9])(?:[eE][-+]?[0-9]{{1,4}})?"
    ).fullmatch
    for mark, group in (".,", ",.")
}
_MARKS = {"point": ".", "comma": ","}
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_LONGEST_QUICK = 18


class Numbers:
    """`decimal` is the option. In a file whose `delimiter` is not a comma, a comma may be the decimal mark."""

    def __init__(self, decimal: str | None, delimiter: str | None) -> None:
        self._mark = _MARKS.get(decimal or "")
        self._doubts_points = self._mark is None and delimiter not in (None, ",")

    def _plain(self, text: str, whole: bool = False) -> str:
        """The number as Python writes it."""
        in_doubt = self._mark is None and (whole or self._doubts_points) and _TWO_WAYS(text)
        if self._mark != "," and not in_doubt and _PLAIN(text):
            return text
        readings = {mark: found for mark, match in _WRITTEN.items() if (found := match(text))}
        if not readings:
            raise ValueError("is not a number. Write digits alone, with no unit, word or currency sign.")
        if self._mark is None and _TWO_WAYS(text):
            sign = "comma" if "," in text else "point"
            raise ValueError(
                f"is ambiguous: the {sign} may mark decimals or thousands."
                " Say which the file's decimal mark is, with --decimal point or --decimal comma."
            )
        mark = self._mark or ("," if "." not in readings and self._doubts_points else ".")
        if mark not in readings:
            other = "comma" if mark == "." else "point"
            raise ValueError(f"seems to be written with a decimal {other}. If the file is, pass --decimal {other}.")
        group = readings[mark]["group"]
        return (text.replace(group, "") if group else text).replace(mark, ".")

    def whole(self, lowest: int, highest: int, text: str) -> int:
        number: int | Decimal
        if text.isdigit() and text.isascii() and len(text) <= _LONGEST_QUICK:
            number = int(text)
        else:
            number = Decimal(self._plain(text, whole=True))
        if not lowest <= number <= highest:
            raise ValueError(f"is out of range: the field holds {lowest:,} to {highest:,}.")
        if number != int(number):
            raise ValueError("is not a whole number.")
        return int(number)

    def decimal(self, text: str) -> Decimal:
        number = Decimal(self._plain(text))
        try:
            return fit_decimal(number)
        except OverflowException, ArithmeticError:
            raise ValueError("is too large for a decimal.") from None

    def double(self, text: str) -> float:
        if text in _NOT_FINITE:
            return float(text)
        if math.isinf(number := float(self._plain(text))):
            raise ValueError("is too large for a double.")
        return number
