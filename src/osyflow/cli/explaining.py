"""`osy explain`."""

import textwrap
from argparse import Namespace

from osyflow import explain as pages
from osyflow.cli.arguments import UsageError
from osyflow.cli.output import show_json
from osyflow.diagnostics import suggest

_WIDTH = 100


def explain(arguments: Namespace) -> int:
    codes = pages.codes()
    if arguments.code is None:
        listed = [pages.read(code) for code in codes]
        if arguments.json:
            show_json([page._asdict() for page in listed])
        else:
            width = max(map(len, codes))
            print("\n".join(f"{page.code:{width}}  {page.summary}" for page in listed))
        return 0
    # A code is often pasted with what stands around it in a message: `error[unknown-name]:`.
    code = arguments.code.lower().rpartition("[")[2].partition("]")[0].strip()
    if code not in codes:
        raise UsageError(f"there is no code {code!r}. {_advice(code, codes)}")
    page = pages.read(code)
    if arguments.json:
        show_json(page._asdict())
    else:
        explanation = textwrap.fill(page.explanation, _WIDTH, break_on_hyphens=False)
        wrong, right = (textwrap.indent(example, "    ") for example in (page.wrong, page.right))
        print(
            f"{page.severity}[{code}]: {page.summary}\n\n{explanation}\n\nWrong:\n\n{wrong}\nRight:\n\n{right}", end=""
        )
    return 0


def _advice(code: str, codes: list[str]) -> str:
    closest = suggest(code, codes)
    near = [closest] if closest else [each for each in codes if code and code in each]
    return f"Did you mean {' or '.join(map(repr, near))}?" if near else "'osy explain' lists them all."
