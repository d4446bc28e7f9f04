"""Osy# counts a string in UTF-16 units, and Python in code points. These move between the two."""

import re
from functools import lru_cache

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def _pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


@lru_cache(8)
def _split(text: str) -> str:
    """Remembered, or a loop that indexes one string would be quadratic."""
    return _ASTRAL.sub(_pair, text)


def split_pairs(text: str) -> str:
    """The text with one code point for each UTF-16 unit, so that Python's indexes are Osy#'s."""
    return text if text.isascii() else _split(text)


def join_pairs(text: str) -> str:
    """Undo `split_pairs`. A concatenation with a `char` in it needs this, as two chars may make one pair."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def length(text: str) -> int:
    return len(text if text.isascii() else _split(text))


def to_utf8(text: str) -> bytes:
    """Half a pair becomes U+FFFD, as in .NET."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").encode()
