"""The project's Markdown pages, and their fenced blocks."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    line: int
    language: str
    text: str


def blocks(text):
    return [Block(text.count("\n", 0, found.start()) + 1, found[2], found[3]) for found in _FENCED.finditer(text)]


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))
