"""Writes docs/library.md from the declarations: run `python -m tests.library.manual`."""

from pathlib import Path

from osyflow.library import declare

PATH = Path(__file__).parents[2] / "docs" / "library.md"

INTRODUCTION = """\
# The library

<!-- Generated from the declarations by `python -m tests.library.manual`. -->

These types are built in, and need no `using`. They behave as in C#, with these differences:

- Text is formatted and parsed in the invariant culture. Strings compare by code point, whatever the `StringComparison`.
- Every `DateTime` is UTC, `Now` included. Parsing converts an offset to UTC. Times are exact to the microsecond.
- Integer overflow always throws.
- Walking a collection walks a snapshot, so changing it meanwhile does not throw.
- A list or a dictionary cannot be a dictionary's key or an element of a set.
- JSON writes enums by name, and ignores case when it reads.

A member marked `// query` can be applied to a row's fields inside a database query. Any member can be used there on
values that do not come from the row.
"""


def title(found):
    return found.name + (f"<{', '.join(found.parameters)}>" if found.parameters and found.name != "T[]" else "")


def section(found):
    notes = [found.summary] if found.summary else []
    if found.bases:
        notes.append("It is also " + ", ".join(f"`{base}`" for base in found.bases) + ".")
    lines = [
        member.signature + ("  // query" if member.sql else "")
        for name in sorted(found.members, key=lambda name: (name != "new", name))
        for member in found.members[name]
    ]
    parts = [f"## `{title(found)}`", " ".join(notes), "\n".join(["```csharp", *lines, "```"]) if lines else ""]
    return "\n\n".join(filter(None, parts)) + "\n"


def render():
    types = [declare.find_type(name) for name in declare.type_names()]
    enums = [found for found in types if found.kind == "enum"]
    plain = [found for found in types if found.kind == "exception" and list(found.members) == ["new"]]
    enum_rows = "".join(f"| `{found.name}` | {', '.join(found.python.members)} |\n" for found in enums)
    exception_rows = "".join(f"| `{found.name}` | `{found.bases[0]}` |\n" for found in plain)
    return "\n".join(
        [
            INTRODUCTION,
            *(section(found) for found in types if found not in enums + plain),
            "## Other exceptions\n\nEach has the constructors of `Exception`.\n",
            f"| Exception | Base |\n|---|---|\n{exception_rows}",
            f"## Enums\n\n| Enum | Members |\n|---|---|\n{enum_rows}",
        ]
    )


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")
