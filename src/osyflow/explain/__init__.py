"""What each diagnostic code means, with a wrong and a right example.

Each code has a file in `pages/`, in the form of `TEMPLATE`. This package never imports the compiler.
"""

import re
from importlib.resources import files
from typing import NamedTuple

TEMPLATE = """\
# {severity}: {summary}

{explanation}

## Wrong

```osy
{wrong}```

## Right

```osy
{right}```
"""

_PAGE = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>.+?)", TEMPLATE), re.DOTALL)
_FOLDER = files(__name__) / "pages"


class Page(NamedTuple):
    """Each example is a whole program. A very long one is cut short by a comment that says how it goes on."""

    code: str
    severity: str
    summary: str
    explanation: str
    wrong: str
    right: str


def codes() -> list[str]:
    return sorted(file.name.removesuffix(".md") for file in _FOLDER.iterdir() if file.name.endswith(".md"))


def read(code: str) -> Page:
    """`code` must be one of `codes()`."""
    parts = _PAGE.fullmatch((_FOLDER / f"{code}.md").read_text(encoding="utf-8"))
    if parts is None:
        raise ValueError(f"the page of '{code}' does not have this form:\n{TEMPLATE}")
    return Page(code, **{**parts.groupdict(), "explanation": " ".join(parts["explanation"].split())})
