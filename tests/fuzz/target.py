"""What is fuzzed, the programs that it starts from, and how they are mutated."""

import re
from pathlib import Path

from osyflow.diagnostics import has_errors, render
from osyflow.linker import link
from osyflow.project import stages

TESTS = Path(__file__).parents[1]
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|\w+|\s+|[-+*/<>=!&|?.]{1,2}|.')
_DECLARATION = re.compile(r"^(?=[\[A-Za-z])(?<!\]\n)", re.MULTILINE)
_LARGEST_SEED = 3000


def compile_fully(text):
    """Every stage, down to the linked program or the rendered diagnostics. True if it is a program."""
    compiled, diagnostics = stages.analyse({"fuzzed.osy": text}, tests=True)
    render(diagnostics)
    assert (compiled is None) == has_errors(diagnostics)
    if compiled is not None:
        link(compiled)
    return compiled is not None


def seeds():
    """The suite's programs. A large one is cut into its declarations, each with those that it names."""
    for path in sorted(TESTS.rglob("*.osy")):
        text = path.read_text(encoding="utf-8")
        yield from [text] if len(text) <= _LARGEST_SEED else _slices(_DECLARATION.split(text))


def _slices(parts):
    words = [set(re.findall(r"\w+", part)) for part in parts]
    declares = {}
    for number, part in enumerate(parts):
        if name := re.search(r"(\w+)(?: *:.*?)? *(?:[({=]|$)", re.sub(r"^(\[.*?\]\s*)+", "", part)):
            declares.setdefault(name[1], []).append(number)
    for number in range(len(parts)):
        kept = [number]
        for each in kept:
            kept += sorted({other for word in words[each] for other in declares.get(word, ())}.difference(kept))
        text = "".join(parts[each] for each in sorted(kept))
        if 200 < len(text) <= _LARGEST_SEED:
            yield text


def _sort(token):
    return "word" if token[0].isalpha() else "literal" if token[0] in '"0123456789' else "mark"


def mutate(text, donor, random):
    """One small change. Most keep the syntax sound, so that they reach the checker and the emitter."""
    if random.random() < 0.25:
        lines = text.split("\n")
        at = random.randrange(len(lines))
        lines[at : at + random.randrange(2)] = random.choices(
            random.choice([lines, donor.split("\n")]), k=random.randrange(2)
        )
        return "\n".join(lines)
    tokens = _TOKEN.findall(text) or ["x"]
    pool = [token for token in _TOKEN.findall(random.choice([text, text, donor])) if not token.isspace()] or ["x"]
    at = random.choice([at for at, token in enumerate(tokens) if not token.isspace()] or [0])
    choice = random.random()
    if choice < 0.6:
        tokens[at] = random.choice([token for token in pool if _sort(token) == _sort(tokens[at])] or pool)
    elif choice < 0.75:
        tokens[at] = random.choice(["null", "default", "new()", "[]", "this", "(() => 1)", "int?", "object", "0", '""'])
    else:
        start = random.randrange(len(pool))
        tokens[at : at + random.randrange(3)] = [f" {token}" for token in pool[start : start + random.randrange(4)]]
    return "".join(tokens)
