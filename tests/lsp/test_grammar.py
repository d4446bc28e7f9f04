"""The TextMate grammar keeps up with the lexer, and the extension names files that exist."""

import json
from pathlib import Path

import regex

from osyflow.syntax import tokens

EXTENSION = Path(__file__).parents[2] / "editors" / "vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())
GRAMMAR = (EXTENSION / MANIFEST["contributes"]["grammars"][0]["path"]).read_text()


def test_every_reserved_word_is_highlighted_unless_it_is_escaped():
    words = regex.compile("|".join(rule["match"] for rule in json.loads(GRAMMAR)["repository"]["words"]["patterns"]))
    assert [word for word in tokens.KEYWORDS if not words.fullmatch(word) or words.search(f"@{word}")] == []


def test_every_rule_is_used_and_every_use_has_a_rule():
    assert set(regex.findall(r'"include": "#(\w+)"', GRAMMAR)) == set(json.loads(GRAMMAR)["repository"])


def test_the_extension_has_its_files():
    assert (EXTENSION / MANIFEST["main"]).is_file()
    assert json.loads((EXTENSION / MANIFEST["contributes"]["languages"][0]["configuration"]).read_text())
