"""Completion, in code as it stands halfway through being typed."""

from pathlib import Path

import pytest

from tests.lsp.editor import CURSOR

LIBRARY = Path(__file__).with_name("library.osy").read_text(encoding="utf-8")


def offered(editor, app, where, typed):
    return [each.label for each in editor.complete(app, LIBRARY.replace(f"/*{where}*/", typed))]


@pytest.mark.parametrize(
    "typed",
    [
        "loan.‸",
        "loan.Fi‸",
        "loan.F‸ine = 2m;",
        "loan?.‸",
        "var x = loan.‸",
        "var x = (1 + loan.‸",
        "if (loan.‸",
        "if (loan.‸)",
        "if (loan.‸) { return 0m; }",
        "if (true) { loan.‸",
        "if (true) { loan.‸ }",
        "while (true) {\n    loan.‸",
        "foreach (var each in loan.‸",
        "for (var i = 0; i < loan.‸",
        "switch (loan.‸",
        "var x = true ? loan.‸",
        "till.Add(loan.‸",
        "till.Add(\n    loan.‸\n  );",
        "Missing(1, loan.‸);",
        "Loan.Where(l => l.‸",
        "Loan.Where(l => l.‸).ToList();",
        "Loan.ToList().Sum(l => l.‸",
        "Loan.ToList().Select(l => new { l.‸",
        "Book.Any(b => b.Loans.Any(l => l.Fine > 0 && l.‸",
        "Loan.First()\n    .‸",
        'var s = $"owes {loan.‸}";',
        'var s = $"owes {loan.‸',
        'var s = "😀😀" + loan.‸',
        "new Loan { Book = loan.‸",
        "var broken = ;\n  loan.‸",
        "return loan.‸",
    ],
)
def test_members_in_unfinished_code(editor, app, typed):
    found = offered(editor, app, "body", typed)
    assert {"Book", "Reader", "Fine", "Stage", "Id", "Delete"} <= set(found)
    assert "loan" not in found


@pytest.mark.parametrize(
    ("where", "typed", "wanted", "unwanted"),
    [
        ("body", "till.‸", "Add Total", "secret Open"),
        ("body", "Till.‸", "Open", "Add Total"),
        ("method", "this.‸", "secret Add", "Open"),
        ("body", "titles.‸", "Add Count Where", "Substring"),
        ("body", "titles[0].‸", "Substring Length", "IsNullOrEmpty"),
        ("body", "string.‸", "IsNullOrEmpty Join", "Substring"),
        ("body", "DateTime.UtcNow.Add‸", "AddDays Year", "UtcNow"),
        ("body", "loan.Book.Pages.‸", "HasValue Value", "Title"),
        ("body", "Book.‸", "Where Count Include", "Title"),
        ("body", "Lending.‸", "RaiseReturn RaiseWaive For", "Lent"),
        ("body", "Lending.Raise‸", "RaiseReturn RaiseWaive", "Lent"),
        ("body", "Workflow.‸", "Once Run", "RaiseReturn"),
        ("body", "ti‸", "titles till loan Settle Book LongestLoan Math foreach", "later b goto"),
        ("body", "titles.Any(t => ‸", "t titles", "b"),
        ("body", "var x = new ‸", "Till Loan List", "loan"),
        ("method", "‸", "note secret Total", "coins"),
        ("arm", "‸", "damaged actor goto", "loan"),
        ("arm", "this.Item.Book.‸", "Title IsLong", "Fine"),
        ("state", "enter { Pardon.‸ }", "AnsweredBy CallbackUrl", "Name"),
        ("state", "ex‸", "exit Expire", "Tracks"),
        ("workflow", "‸", "state event terminal", "enter"),
        ("top", "[‸", "Test Schedule Authorize", "Book"),
        ("top", "[AllowAnonymous, Te‸]", "Test", "Book"),
        ("top", "entity Shelf { [Max‸\n}", "MaxLength Required", "Book"),
        ("top", "entity Shelf {\n  Bo‸\n}", "Book string security", "Settle"),
        ("top", "ent‸", "entity workflow", "foreach"),
        ("top", "policy Staff => user.‸", "IsStaff Name", "Title"),
    ],
)
def test_what_is_offered(editor, app, where, typed, wanted, unwanted):
    found = set(offered(editor, app, where, typed))
    assert set(wanted.split()) <= found
    assert not set(unwanted.split()) & found


@pytest.mark.parametrize(
    ("where", "typed", "wanted"),
    [
        ("arm", "goto ‸", "Lent Late Returned"),
        ("arm", "if (damaged) goto La‸", "Lent Late Returned"),
        ("arm", "this.‸", "Item"),
        ("state", "on ‸", "Pardon Return Expire Complete Faulted"),
        ("state", "on Re‸ { }", "Pardon Return Expire Complete Faulted"),
        ("workflow", "on ‸", "Return Waive Deadline Faulted"),
        ("state", "subscribe ‸", "Return Waive"),
        ("workflow", "Accrues = [Lent, ‸", "Lent Late Returned"),
        ("workflow", "terminal ‸", "success error cancel"),
        ("body", "Workflow.Raise(loan, ‸", "Return Waive"),
        ("body", "Lending.Raise(loan, Wa‸());", "Return Waive"),
        ("body", "var s = Stage.‸", "Lent Late Returned"),
        ("body", "new Loan { ‸", "Book Reader Fine"),
        ("body", "new Loan { Fine = 1m, ‸ };", "Book Reader"),
        ("body", "new Loan {\n    Fine = 1m,\n    ‸\n  };", "Book Reader"),
        ("top", "workflow Other {\n  Tracks = Loan.‸\n}", "Stage"),
        ("body", "// loan.‸", ""),
        ("body", 'var s = "loan.‸";', ""),
        ("body", "var ‸", ""),
        ("body", "nothing.‸", ""),
    ],
)
def test_exactly_what_is_offered(editor, app, where, typed, wanted):
    assert offered(editor, app, where, typed) == wanted.split()


def test_an_item_has_its_type_and_comment_and_locals_come_first(editor, app):
    items = editor.complete(app, LIBRARY.replace("/*body*/", "loan.Book.‸"))
    [title] = [each for each in items if each.label == "Title"]
    assert (title.detail, title.documentation) == ("string Book.Title", "As printed on the spine.")
    items = sorted(editor.complete(app, LIBRARY.replace("/*body*/", "‸")), key=lambda each: each.sort_text)
    assert [each.label for each in items[:3]] == ["titles", "till", "loan"]


def test_the_members_of_a_namespace(editor, app):
    app.with_name("tax.osy").write_text("namespace Shop.Tax;\nclass Band { }\ndecimal Rate() => 0.2m;")
    assert [each.label for each in editor.complete(app, "void F() { Shop.‸ }")] == ["Tax"]
    assert [each.label for each in editor.complete(app, "void F() { Shop.Tax.‸ }")] == ["Band", "Rate"]


def test_requests_are_answered_wherever_the_file_is_cut_off(editor, app):
    answers = 0
    for end in range(0, len(LIBRARY), 59):
        marked = LIBRARY[:end] + CURSOR
        answers += bool(editor.complete(app, marked))
        editor.references(app, marked)
        editor.outline(app)
    assert answers > 15
