"""Text in a CSV cell.

Reading tidies what editors and spreadsheets add. Writing puts an apostrophe before text that a spreadsheet would run
or that tidying would change, and reading takes exactly those apostrophes off again.
"""

from unicodedata import normalize

_FORMULA_STARTS = frozenset("=+-@＝＋－＠")


def _tidy(text: str) -> str:
    text = text.strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text if text.isascii() else normalize("NFC", text)


def _needs_mark(text: str) -> bool:
    bare = text.lstrip("'")
    return not bare or bare[0] in _FORMULA_STARTS or _tidy(bare) != bare


def to_cell(text: str) -> str:
    return f"'{text}" if _needs_mark(text) else text


def from_cell(cell: str) -> str | None:
    """None for a blank cell."""
    if cell[:1] == "'" and _needs_mark(cell):
        return cell[1:]
    return _tidy(cell) or None
