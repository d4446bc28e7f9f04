"""How long an editor waits on `osy lsp`, in a project of 10,000 lines: `python -m bench.editor`.

Each time runs from sending the edit or the request to having read the answer, through a real client.
"""

import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.lsp.editor import CURSOR, Editor

LINES = 10_000
ROUNDS = 5

EXAMPLE = Path(__file__).parent.parent / "examples" / "fulfilment" / "app.osy"
EDITED = "\nint Probe(Order0 order) {\n  return order.Quantity;\n}\n"
CALLER = "\nint Caller(Order0 order) => Probe(order);\n"


def copies() -> list[str]:
    """The example, again and again under other names."""
    text = EXAMPLE.read_text(encoding="utf-8")
    declared = re.findall(r"^(?:extern )?\w+ (\w+)", text, re.MULTILINE)
    names = re.compile(rf"\b(Raise)?({'|'.join(declared)})\b")
    return [names.sub(rf"\g<0>{number}", text) for number in range(LINES // text.count("\n") + 1)]


def measure(title: str, texts: list[str], folder: Path) -> None:
    texts = [texts[0] + EDITED, *texts[1:]]
    texts[-1] += CALLER
    files = [folder / f"part{number}.osy" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    file, text = files[0], texts[0]
    print(f"\n{title}: {sum(each.count(chr(10)) for each in texts):,} lines")
    started = time.perf_counter()
    editor = Editor(folder)
    assert editor.edit(file, text) == []
    print(f"  {'start, to the first diagnostics':48}{(time.perf_counter() - started) * 1000:6.0f} ms")

    def report(what: str, action: Callable[[], object]) -> None:
        times = []
        for _ in range(ROUNDS):
            # The server is still at work on this edit when the next comes, as it is while somebody types.
            editor.edit(file, text)
            editor.expect(file)
            editor.expect(files[-1])
            started = time.perf_counter()
            assert action()
            times.append((time.perf_counter() - started) * 1000)
        print(f"  {what:48}{statistics.median(times):6.0f} ms (from {min(times):.0f} to {max(times):.0f})")

    def breaking(old: str, new: str, where: Path, code: str) -> Callable[[], object]:
        def action() -> object:
            editor.write(file, text.replace(old, new))
            editor.wait(lambda: any(each.code == code for each in editor.diagnostics(where)))
            return True

        return action

    def at(marked: str) -> str:
        return text.replace("return order.Quantity;", f"return {marked.replace('|', CURSOR)}")

    body = "return order.Quantity;"
    report("a mistake in a body", breaking(body, "return order.Nope;", file, "unknown-member"))
    report("an unclosed brace", breaking(body, f"if (true) {{\n  {body}", file, "unclosed-brace"))
    report("a rename that breaks a distant caller", breaking("int Probe(", "int Probed(", files[-1], "unknown-name"))
    lint = breaking("workflow Paying0 {", "workflow Paying0 { event Idle();", file, "workflow-event-unheard")
    report("a lint, which needs the whole program", lint)
    report("completion after typing a dot", lambda: editor.complete(file, at("order.|")))
    report("hover", lambda: editor.hover(file, at("order.Quan|tity;")))
    report("references", lambda: editor.references(file, at("order.Quan|tity;")))
    editor.quit()


if __name__ == "__main__":
    parts = copies()
    for title, texts in (("One file", ["".join(parts)]), (f"{len(parts)} files", parts)):
        with tempfile.TemporaryDirectory() as folder:
            measure(title, texts, Path(folder))
