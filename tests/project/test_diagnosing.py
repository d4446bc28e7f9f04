"""Diagnosing generates no code for a sound program, and must still find all that compiling refuses."""

from pathlib import Path

import pytest

from osyflow import project
from osyflow.project import stages

PROGRAM = """
bool Odd(int size) { while (size > 1) { size -= 2; } return size == 1; }
enum Stage { Open, Done }
entity Box {
  Stage Stage = Stage.Open; int Size;
  security { allow read where <rule>; }
}
policy Fits(Box box) => <policy>;
workflow Boxes {
  Tracks = Box.Stage; Initial = Open;
  [Authorize(<authorize>)] event Shut();
  [CorrelateOn(<correlate>)] event Weigh(int size);
  state Open { on Shut { var count = <body>; goto Done; } on Weigh(int size) { } }
  terminal success Done { }
}
int InLambda(List<int> sizes) => sizes.Sum(size => <lambda>);
int InArgument() => Box.Take(<argument>).Count();
[Test] void counts() { Assert.Equal(0, <test>); }
"""
QUERY = ("Box.Count(b => b.Size > 1)", "Box.Count(b => Odd(b.Size))")
PLACES = {
    "rule": ("Size > 1", "Odd(Size)"),
    "policy": ("box.Size > 1", "Box.Any(b => Odd(b.Size))"),
    "authorize": ("this.Item.Size > 1", "Odd(this.Item.Size)"),
    "correlate": ("this.Item.Size == size", "this.Item.Size == size && Odd(this.Item.Size)"),
    **dict.fromkeys(["body", "lambda", "argument", "test"], QUERY),
}


def sources(wrong):
    text = PROGRAM
    for place, forms in PLACES.items():
        text = text.replace(f"<{place}>", forms[place == wrong])
    return {"main.osy": text}


def errors(diagnostics):
    return [(each.code, each.primary.span.start) for each in diagnostics if each.severity == "error"]


@pytest.mark.parametrize("wrong", PLACES)
def test_it_refuses_what_compiling_refuses(wrong):
    found = errors(project.diagnose(project.Files(Path(), sources(wrong))))
    assert [code for code, _ in found] == ["query-untranslatable"]
    assert found == errors(stages.analyse(sources(wrong), tests=True)[1])


def test_a_sound_program_is_not_generated(monkeypatch):
    monkeypatch.delattr("osyflow.emit.generate")
    assert errors(project.diagnose(project.Files(Path(), sources(None)))) == []
