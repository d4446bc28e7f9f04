"""How to read a file, where it cannot say so itself."""

from collections.abc import Callable
from datetime import UTC, tzinfo
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}

Progress = Callable[[str, int, int | None], None]
"""Told the stage, how much of it is done, and how much there is, if that is known. "reading" counts bytes."""


class Options(Struct, frozen=True, kw_only=True):
    """Each is an option of `osy import`, and messages name it so."""

    format: str = "csv"
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    """None takes the one that splits the header into the most columns."""
    decimal: Literal["point", "comma"] | None = None
    dates: str | None = None
    """`day-first`, `month-first`, `excel`, or a `strptime` pattern."""
    zone: tzinfo = UTC
    """For times that name none."""
    skip: int = 0
    """Lines before the data."""
    ignore: tuple[str, ...] = ()
    keep_total: bool = False
    max_problems: int = 100
    max_row: int = 16 * 1024 * 1024
    """Characters."""
    dry_run: bool = False


def format_of(name: str) -> str | None:
    """The format that a file's name suggests."""
    return _SUFFIXES.get(PurePath(name).suffix.lower())


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The `Progress` for when nobody is watching."""
