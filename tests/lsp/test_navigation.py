"""Hover, definition, references and the outline."""

import re
from pathlib import Path

import pytest

from tests.lsp.editor import CURSOR, position_at, text_at

LIBRARY = Path(__file__).with_name("library.osy").read_text(encoding="utf-8")


def at(marked):
    plain = marked.replace(CURSOR, "")
    assert plain in LIBRARY
    return LIBRARY.replace(plain, marked, 1)


@pytest.mark.parametrize(
    ("place", "signature", "comment"),
    [
        ("var ti‸tles", "List<string> titles", ""),
        ("b => ‸b.Title", "Book b", ""),
        ("b.Title‸ !=", "string Book.Title", "As printed on the spine."),
        ("Settle(Lo‸an", "entity Loan", "One book, in one reader's hands."),
        ("Days(Longest‸Loan", "const int LongestLoan = 21", ""),
        ("=> Pa‸ges", "int? Book.Pages", ""),
        ("Stage.La‸te", "Stage.Late = 1", ""),
        ('till.A‸dd("', "void Till.Add(string note)", ""),
        ("till.A‸dd(coins", "void Till.Add(int coins)", ""),
        ("Sub‸string", "string string.Substring(int startIndex, int length)", ""),
        ("Book.Wh‸ere", "Query<Book> Where(...)", ""),
        ("Raise‸Return", "event Return(bool damaged)", "The book is back."),
        ("this.It‸em", "Loan this.Item", "The row that this run drives."),
        ("goto Ret‸urned", "terminal success Returned", ""),
        ("== us‸er", "Reader user", ""),
        ("Answered‸By", "Reader AnsweredBy", ""),
        ("Len‸ding.Raise", "workflow Lending { Tracks = Loan.Stage; }", ""),
        ("[Requ‸ired]", '[Required] or [Required("message")]', ""),
    ],
)
def test_hover(editor, app, place, signature, comment):
    assert editor.hover(app, at(place)) == f"```osy\n{signature}\n```\n\n{comment}".rstrip()


@pytest.mark.parametrize("place", ["The bo‸ok is", "5‸m", "ret‸urn loan"])
def test_what_is_no_name_has_no_hover(editor, app, place):
    assert editor.hover(app, at(place)) is None


def test_hover_works_in_a_body_that_has_mistakes(editor, app):
    text = LIBRARY.replace("/*body*/", "var oops = ; Missing(loan.Bo‸ok.Nothing, 1);")
    assert "Book Loan.Book" in editor.hover(app, text)


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("+ ti‸tles", "var ‸titles"),
        ("Select(b => ‸b", "Select(‸b"),
        ("? lo‸an.Fine", "Settle(Loan ‸loan"),
        ("if (dam‸aged", "on Return(bool ‸damaged"),
        ("=> ‸u.IsStaff", "= ‸u =>"),
        ("{ Bo‸ok = loan", "Book ‸Book"),
        ("loan.Sta‸ge ==", "Stage ‸Stage"),
        ("== Sta‸ge.Late", "enum ‸Stage"),
        ("= Bo‸ok.Where", "entity ‸Book"),
        ("Tracks = Loan.St‸age", "Stage ‸Stage"),
        ("Tracks = Lo‸an", "entity ‸Loan"),
        ("Initial = Le‸nt", "state ‸Lent"),
        ("goto La‸te", "state ‸Late"),
        ("subscribe Wai‸ve", "event ‸Waive"),
        ("on Par‸don", "as ‸Pardon"),
        (", Par‸don.Ans", "as ‸Pardon"),
        ("(loan, Ret‸urn(", "event ‸Return"),
        ("(co‸ins: 2", "int ‸coins"),
        ("sec‸ret +=", "int ‸secret"),
        ("update Fi‸ne", "decimal ‸Fine"),
    ],
)
def test_definition(editor, app, use, declaration):
    found = editor.definition(app, at(use))
    assert (found.uri, found.range.start) == (app.as_uri(), position_at(LIBRARY, at(declaration).index(CURSOR)))


def test_what_is_built_in_has_no_definition(editor, app):
    assert editor.definition(app, at("Time‸Span")) is None


@pytest.mark.parametrize(
    ("place", "names"),
    [
        ("decimal Fi‸ne", ["Fine"] * 5),
        ("event Ret‸urn", ["Return", "Return", "RaiseReturn", "Return"]),
        ("state La‸te", ["Late"] * 2),
        ("Where(‸b", ["b"] * 2),
        ("void A‸dd(int", ["Add"] * 2),
        ("entity Bo‸ok", ["Book"] * 3),
        ("int Long‸estLoan", ["LongestLoan"] * 2),
    ],
)
def test_references(editor, app, place, names):
    assert [text_at(LIBRARY, each.range) for each in editor.references(app, at(place))] == names
    assert len(editor.references(app, at(place), declaration=False)) == len(names) - 1


def test_names_lead_into_files_that_are_not_open(editor, app):
    other = app.with_name("prices é.osy")
    other.write_text("namespace Shop.Prices;\n\ndecimal Tax(decimal net) => net / 5;\ndecimal Twice() => Tax(2m);")
    text = "decimal Due() => Shop.Prices.T‸ax(10m);"
    found = editor.definition(app, text)
    assert (found.uri, found.range.start.line) == (other.as_uri(), 2)
    assert [each.uri for each in editor.references(app, text)] == [app.as_uri(), other.as_uri(), other.as_uri()]


def test_every_name_of_a_sound_program_has_a_hover(editor, app):
    code = re.sub(r'//.*|/\*.*?\*/|"[^"]*"', lambda match: " " * len(match[0]), LIBRARY)
    names = [
        match for match in re.finditer(r"\b[A-Z]\w+", code) if not re.match(r"\w+ = |Expire", code[match.start() :])
    ]
    silent = [
        each[0] for each in names if not editor.hover(app, LIBRARY[: each.end()] + CURSOR + LIBRARY[each.end() :])
    ]
    assert len(names) > 80
    assert not silent


def test_outline(editor, app):
    editor.write(app, LIBRARY.replace("/*body*/", "if (loan."))

    def names(symbols):
        return {each.name: names(each.children or ()) for each in symbols}

    found = names(editor.outline(app))
    assert list(found) == ["LongestLoan", "Reader", "Stage", "Book", "Loan", "Till", "Lending", "Settle"]
    assert list(found["Book"]) == ["Title", "Pages", "Loans", "IsLong"]
    assert list(found["Lending"]) == ["Return", "Waive", "Lent", "Late", "Returned"]
    assert list(found["Lending"]["Late"]) == ["Pardon", "on Pardon"]
