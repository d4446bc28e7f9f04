"""Every code has a page, and every page tells the truth."""

import ast
import json
import re
from pathlib import Path

import pytest

import osyflow
from osyflow import explain, project
from osyflow.cli import main
from osyflow.diagnostics import render

PACKAGE = Path(osyflow.__file__).parent
KEBAB_CASE = re.compile(r"[a-z]+(-[a-z]+)+")
AND_SO_ON = re.compile(r"(.*\n) *// \.\.\. and so on, (\d+) times\n")


def codes_in_source():
    """Each kebab-case literal of the compiler, with a place where it stands."""
    return {
        node.value: f"{file.relative_to(PACKAGE)}:{node.lineno}"
        for folder in ("syntax", "check", "emit/queries")
        for file in (PACKAGE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and KEBAB_CASE.fullmatch(node.value)
    }


def written_out(match):
    """The line before an "and so on", that many times, with its numbers counting up."""
    return "".join(re.sub(r"\d+", lambda n, by=by: str(int(n[0]) + by), match[1]) for by in range(int(match[2])))


def diagnose(example):
    """A line such as `// sales.osy` starts another file."""
    first, *named = re.split(r"^// (\w+\.osy)\n", AND_SO_ON.sub(written_out, example), flags=re.MULTILINE)
    sources = {"app.osy": first, **dict(zip(named[::2], named[1::2], strict=True))}
    return project.diagnose(project.Files(Path(), sources))


def test_every_code_has_a_page():
    missing = [
        f"Add src/osyflow/explain/pages/{code}.md, for the code at {place}."
        for code, place in sorted(codes_in_source().items())
        if code not in explain.codes()
    ]
    form = explain.TEMPLATE.format(
        severity="error (or warning)",
        summary="One sentence.",
        explanation="Why, and what to do.",
        wrong="a whole program that gives this code\n",
        right="the same, mended, with no error or warning\n",
    )
    if missing:
        pytest.fail("\n".join([*missing, "", "A page has this form:", "", form]), pytrace=False)


def test_every_page_has_a_code():
    stale = set(explain.codes()) - set(codes_in_source())
    assert not stale, f"Delete these from src/osyflow/explain/pages/, since nothing reports them: {sorted(stale)}"


@pytest.mark.parametrize("code", explain.codes())
def test_the_wrong_example_gives_the_code_and_the_right_one_is_clean(code):
    page = explain.read(code)
    wrong = diagnose(page.wrong)
    assert (code, page.severity) in {(each.code, each.severity) for each in wrong}, render(wrong)
    right = diagnose(page.right)
    assert not right, render(right)


@pytest.mark.parametrize("given", ["unknown-name", "error[unknown-name]:", "Unknown-Name"])
def test_a_code_is_explained(given, capsys):
    assert main(["explain", given]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("error[unknown-name]: Nothing in sight has this name.\n")
    assert re.search(r"Wrong:\n\n    .*nubmer.*\n\nRight:\n\n    .*=> number", shown)


def test_codes_are_listed(capsys):
    assert main(["explain"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == explain.codes()


def test_json(capsys):
    main(["explain", "workflow-goto-cycle", "--json"])
    page = json.loads(capsys.readouterr().out)
    assert list(page) == ["code", "severity", "summary", "explanation", "wrong", "right"]
    assert page["severity"] == "warning"
    main(["explain", "--json"])
    assert page in json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("unkown-nmae", "Did you mean 'unknown-name'?"),
        ("saga", "Did you mean 'saga-needs-using'?"),
        ("../__init__", "'osy explain' lists them all."),
        ("", "'osy explain' lists them all."),
    ],
)
def test_an_unknown_code_gets_advice(given, advice, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["explain", given])
    assert stop.value.code == 2
    assert advice in capsys.readouterr().err
