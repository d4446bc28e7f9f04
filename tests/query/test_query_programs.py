import re
from pathlib import Path

import pytest

from osyflow import project

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.osy"))
assert PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program_passes_its_own_tests(program, passes_its_tests):
    passes_its_tests(program.read_text(encoding="utf-8"))


MODEL = """
class Card { public string Title; public Card(string title) { Title = title; } }
entity Shelf { Book[] Books; }
entity Book {
  string Title; Shelf? Shelf; Book? Sequel; int Pages; DateTime Bought = DateTime.UtcNow;
  bool Long => IsLong(Pages);
  int Depth => Sequel == null ? 0 : Sequel.Depth + 1;
}
bool IsLong(int pages) => pages > 500;
"""


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("Book.Count(b => IsLong(b.Pages))", "'IsLong' on each row"),
        ("Book.Count(b => b.Long)", "'IsLong' on each row"),
        ("Book.Count(b => b.Depth > 1)", "uses itself"),
        ("Book.Count(b => { var n = b.Pages; return n > 1; })", "a lambda made of statements"),
        ("Book.Count(b => (total += b.Pages) > 1)", "an assignment"),
        ('Book.Count(b => b.Title.Split(",").Length > 1)', "cannot run"),
        ('Book.Select(b => $"{b.Bought:yyyy}").ToList()', "the formatting of a 'DateTime'"),
        ("Book.Select(b => new Book { Title = b.Title }).ToList()", "'new Book', which inserts a row"),
        ("Shelf.SelectMany(s => s.Books.Take(2)).ToList()", "'Take' inside 'SelectMany'"),
        ("Book.SelectMany(b => new[] { 1, 2 }).ToList()", "anything but an entity's rows"),
        ("Book.OrderBy(b => b.Shelf).ToList()", "a comparison of 'Shelf' values"),
        ('Book.Select(b => new Card(b.Title)).Count(c => c.Title == "x")', "no initialiser in the query sets"),
    ],
)
def test_what_the_database_cannot_run_is_refused_when_compiling(query, cause):
    with pytest.raises(project.CompileError, match=re.escape(cause)) as refusal:
        project.compile_sources({"books.osy": f"{MODEL}void Use() {{ var total = 0; var result = {query}; }}"})
    assert [each.code for each in refusal.value.diagnostics if each.severity == "error"] == ["query-untranslatable"]


def test_a_rule_that_the_database_cannot_judge_is_refused_when_compiling():
    source = MODEL + "bool Stocked() { var count = Book.Count(); return count > 0; }"
    source += "entity Loan { security { allow read when Stocked(); } }"
    with pytest.raises(project.CompileError, match="a rule runs in the database"):
        project.compile_sources({"books.osy": source})
