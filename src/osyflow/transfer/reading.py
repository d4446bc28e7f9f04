"""A file's records, one at a time, each with the line on which it begins."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from osyflow.transfer.options import Options
from osyflow.transfer.problems import Unreadable

Record = tuple[int, tuple[str, ...], Sequence[Any]]
"""A line, the columns' names, and their values. Numbers are still text."""

_DELIMITERS = ",;\t|"
_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")


class _Counted(io.RawIOBase):
    """Counts the bytes that pass, which `tell` cannot do for a pipe."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._source.read(len(buffer))
        buffer[: len(content)] = content
        self.count += len(content)
        return len(content)


class Reader:
    """Raises `Unreadable` where the file stops making sense. `check_header` is given a CSV header and its line."""

    def __init__(self, source: BinaryIO, options: Options, check_header: Callable[[int, Sequence[str]], None]) -> None:
        self.bytes = _Counted(source)
        self.delimiter: str | None = None
        self._options = options
        self._check_header = check_header
        self._text = io.TextIOWrapper(io.BufferedReader(self.bytes), encoding=options.encoding, newline="")
        self._line = 1

    def __iter__(self) -> Iterator[Record]:
        try:
            lines = self._lines()
            while self._line <= self._options.skip and next(lines, None):
                self._line += 1
            yield from self._csv(lines) if self._options.format == "csv" else self._json()
        except UnicodeError:
            raise Unreadable(
                self._line,
                f"here or further on, the file is not {self._options.encoding.removesuffix('-sig').upper()} text."
                " Save it as 'CSV UTF-8', or name its encoding: --encoding cp1252 for Western Windows,"
                " or --encoding utf-16 for 'Unicode Text'.",
            ) from None

    def _too_long(self) -> Unreadable:
        limit = self._options.max_row
        return Unreadable(
            self._line, f"the row is over {limit:,} characters long (--max-row), or a quote is not closed."
        )

    def _lines(self) -> Iterator[str]:
        limit = self._options.max_row
        for line in iter(partial(self._text.readline, limit + 1), ""):
            if len(line) > limit:
                raise self._too_long()
            yield line

    def _csv(self, lines: Iterator[str]) -> Iterator[Record]:
        self.delimiter = self._options.delimiter
        for first in lines:
            if told := re.fullmatch(r'"?sep=(.)"?[\r\n]*', first, re.IGNORECASE):
                self.delimiter = self.delimiter or told[1]
            elif first.strip(f"{_DELIMITERS} \r\n"):
                break
            self._line += 1
        else:
            raise Unreadable(1, "the file is empty. It needs at least a header that names the columns.")
        self.delimiter = self.delimiter or max(_DELIMITERS, key=first.count)
        csv.field_size_limit(max(csv.field_size_limit(), self._options.max_row))
        rows = csv.reader(chain([first], lines), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        start = self._line
        try:
            header = tuple(name.strip() for name in next(rows))
            self._check_header(start, header)
            self._line = start + rows.line_num
            for cells in rows:
                if (cells and cells[0].strip()) or "".join(cells).strip():
                    yield self._line, header, cells
                self._line = start + rows.line_num
        except csv.Error as error:
            if "field limit" in str(error):
                raise self._too_long() from None
            raise Unreadable(
                self._line, f'a quote is not closed, or has text after it. Inside quotes, write " as "" ({error}).'
            ) from None

    def _json(self) -> Iterator[Record]:
        """Objects, whether they are in one array or simply follow each other."""
        decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False).raw_decode
        self._buffer, self._at = "", 0
        sign = self._next_sign()
        if not sign and self._options.format == "json":
            raise Unreadable(1, "the file is empty. It needs an array of objects.")
        in_array = sign == "["
        if in_array:
            self._at += 1
            sign = self._next_sign()
        while sign == "{":
            line = self._line
            found = self._object(decode)
            yield line, tuple(found), tuple(found.values())
            if (sign := self._next_sign()) == ",":
                self._at += 1
                sign = self._next_sign()
        if in_array and sign == "]":
            self._at += 1
            sign, in_array = self._next_sign(), False
        if sign:
            raise Unreadable(
                self._line,
                f"the JSON has {self._buffer[self._at : self._at + 20]!r} where an object should begin. It must hold"
                " one object for each row and nothing else. --skip N passes over lines at the top.",
            )
        if in_array:
            raise Unreadable(self._line, "the JSON array is not closed: the file seems to have been cut short.")

    def _read_more(self) -> bool:
        """It doubles what is held, so that a large object is not parsed over and over."""
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _next_sign(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self._advance(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _object(self, decode: Callable[[str, int], tuple[dict[str, Any], int]]) -> dict[str, Any]:
        failure = None
        while True:
            try:
                found, end = decode(self._buffer, self._at)
            except RecursionError:
                raise Unreadable(self._line, "the JSON is nested too deep. A row holds plain values only.") from None
            except json.JSONDecodeError as error:
                # A complaint that more text does not change is not about where the buffer happened to end.
                previous, failure = failure, (error.msg, error.pos - self._at)
                settled = previous == failure and not error.msg.startswith("Unterminated")
                line = self._line + self._buffer.count("\n", self._at, error.pos)
                if not settled and len(self._buffer) - self._at > self._options.max_row:
                    raise self._too_long() from None
                if settled or not self._read_more():
                    raise Unreadable(
                        line, f"the JSON is not valid: {error.msg}. Look for a stray comma, quote or comment."
                    ) from None
            else:
                self._advance(end)
                return found
