"""Diagnostics while typing."""

import random
from pathlib import Path

from lsprotocol import types

from osyflow import project
from osyflow.lsp.documents import Document
from osyflow.lsp.observing import Observation
from osyflow.lsp.projects import Project
from tests.lsp.editor import document, text_at

LIBRARY = Path(__file__).with_name("library.osy").read_text(encoding="utf-8")


def test_a_mistake_comes_and_goes_without_a_save(editor, app):
    text = 'string F(int count) => "😀\u2028é" + cuont;'
    [found] = editor.edit(app, text)
    assert (found.code, found.severity) == ("unknown-name", types.DiagnosticSeverity.Error)
    assert text_at(text, found.range) == "cuont"
    assert found.message.endswith("Did you mean 'count'?")
    assert editor.edit(app, text.replace("cuont", "count")) == []


def test_windows_line_ends(editor, app):
    [found] = editor.edit(app, "int A() => 1;\r\n\r\nint B() => nope;\r\n")
    assert found.range == types.Range(types.Position(2, 11), types.Position(2, 15))


def test_a_mistake_moves_with_its_text(editor, app):
    editor.edit(app, "int A() => 1;\nint B() => nope;")
    [found] = editor.edit(app, "int A() {\n  return 1;\n}\nint B() => nope;")
    assert found.range.start.line == 3


def test_an_unsaved_edit_breaks_a_closed_file_until_it_is_dropped(editor, app):
    app.write_text("int Size() => 1;")
    user, third = app.with_name("user.osy"), app.with_name("third.osy")
    user.write_text("int Twice() => Size() * 2;")
    third.write_text("")
    editor.write(third, "")
    editor.write(app, "int Length() => 1;")
    editor.expect(user, "unknown-name")
    editor.close(app)
    editor.expect(user)


def test_closing_the_last_file_clears_the_project(editor, app):
    other = app.with_name("other.osy")
    other.write_text("int F() => nope;")
    editor.write(app, "")
    editor.expect(other, "unknown-name")
    editor.close(app)
    editor.expect(other)


def test_related_places(editor, app):
    app.with_name("z.osy").write_text("class Twin { }")
    editor.write(app, "\n\nclass Twin { }")
    [found] = editor.expect(app.with_name("z.osy"), "duplicate-name")
    [related] = found.related_information
    assert (related.location.uri, related.location.range.start.line) == (app.as_uri(), 2)


def test_lints_follow_and_outlast_an_edit_elsewhere(editor, app):
    text = LIBRARY.replace("/*workflow*/", "event Lose();")
    editor.write(app, text)
    [found] = editor.expect(app, "workflow-event-unheard")
    assert found.severity == types.DiagnosticSeverity.Warning
    [kept] = editor.edit(app, "\n" + text)
    assert kept.range.start.line == found.range.start.line + 1
    editor.write(app, LIBRARY.replace("/*body*/", "Loan.Any(l => Settle(l, till) > 0);"))
    editor.expect(app, "query-untranslatable")


def test_a_file_that_changes_on_disk(editor, app):
    editor.write(app, "int F() => Size();")
    editor.expect(app, "unknown-name")
    assert [each.method for each in editor.registered] == ["workspace/didChangeWatchedFiles"]
    added = app.with_name("size.osy")
    added.write_text("int Size() => 1;")
    event = types.FileEvent(added.as_uri(), types.FileChangeType.Created)
    editor.tell("workspace/didChangeWatchedFiles", types.DidChangeWatchedFilesParams([event]))
    editor.expect(app)


def test_saving_the_app_block_brings_files_in(editor, app):
    app.with_name("size.osy").write_text("int Size() => 1;")
    app.write_text('app Shop { model "model/*.osy"; }\nint F() => Size();')
    editor.write(app, app.read_text())
    editor.expect(app, "unknown-name")
    app.write_text(app.read_text().replace("model/", ""))
    editor.write(app, app.read_text())
    editor.tell("textDocument/didSave", types.DidSaveTextDocumentParams(document(app)))
    editor.expect(app)


def test_which_project_a_file_is_in(editor, app):
    app.write_text('app Shop { model "model/*.osy"; }\nint Size() => 1;')
    left_out = app.with_name("scratch.osy")
    left_out.write_text("")
    (editor.root / "size.osy").write_text("int Size() => 1;")
    uses = "int F() => Size();"
    assert editor.edit(app.parent / "model" / "never saved.osy", uses) == []
    assert editor.edit(editor.root / "in the workspace.osy", uses) == []
    for alone in (left_out, "untitled:Untitled-1"):
        assert [each.code for each in editor.edit(alone, uses)] == ["unknown-name"]


def test_a_project_that_cannot_be_read_is_reported(editor, app):
    app.with_name("old.osy").write_bytes(b"// caf\xe9")
    assert [each.code for each in editor.edit(app, "int F() => nope;")] == ["unknown-name"]
    assert "old.osy:1: the file is not UTF-8 text" in editor.messages.pop()


def test_deep_nesting_is_a_diagnostic(editor, app):
    assert editor.edit(app, f"int F() => {'(' * 190}1{')' * 190};") == []
    editor.write(app, f"int F() => {'(' * 5000}1{')' * 5000};")
    editor.expect(app, "nesting-too-deep")


def test_an_edit_parses_and_first_checks_only_its_own_declaration():
    edited = Project()
    edited.update({"app.osy": LIBRARY})
    edited.analyse()
    before = edited.documents["app.osy"].pieces
    edited.update({"app.osy": LIBRARY.replace("/*body*/", "till.Add(1);")})
    [new] = [piece for piece in edited.documents["app.osy"].pieces if piece not in before]
    assert [each.name.text for each in new.declarations] == ["Settle"]
    checked = [code.key for code in edited.analyse().model.code if code.checked and code.kind != "value"]
    assert checked == ["Settle(Loan,Till)"]


def test_pieces_do_not_depend_on_the_edits_that_led_to_a_sound_text():
    chance, current = random.Random(3), Document("app.osy", LIBRARY)
    insertions = ["", "/*", "*/", "{", "}", '@"', "//", "\n", "\nclass Extra { }\n", "\nclass Outer {\n", LIBRARY[:300]]
    sound = 0
    for step in range(600):
        text = current.text if step % 3 else LIBRARY
        start = chance.choice([0, len(text), chance.randint(0, len(text)), text.find("\n\n", chance.randint(0, 900))])
        text = text[:start] + chance.choice(insertions) + text[start + chance.choice([0, 0, 1, 400]) :]
        current, afresh = Document("app.osy", text, current), Document("app.osy", text)
        assert "".join(piece.source.text for piece in current.pieces) == text
        assert bool(current.parsed.diagnostics) == bool(afresh.parsed.diagnostics)
        if not afresh.parsed.diagnostics:
            assert current.starts == afresh.starts
            sound += 1
    assert sound > 30


def test_after_any_edits_the_early_errors_are_the_compilers_own():
    chance, edited, compared = random.Random(7), Project(), 0
    words = LIBRARY.split(" ")
    for _ in range(100):
        changed = words[:]
        changed[chance.randrange(len(words))] = chance.choice(words)
        texts = {"app.osy": " ".join(changed)}
        edited.update(texts)
        while edited.check_more():
            pass
        if edited.documents["app.osy"].parsed.diagnostics:
            continue
        early = {(each.code, edited.in_file(each.primary.span).start) for each in edited.diagnostics()}
        whole = project.diagnose(project.Files(Path(), texts))
        assert early == {(each.code, each.primary.span.start) for each in whole if each.severity == "error"}
        compared += bool(early)
    assert compared > 5


def last_word(edited):
    while edited.check_more() or edited.lint_more():
        pass
    return sorted((each.code, edited.in_file(each.primary.span).start) for each in edited.diagnostics())


def test_the_last_word_is_that_of_osy_lint():
    cases = sorted(Path(__file__).parent.parent.glob("check/*/*.osy"))
    texts = [case.read_text(encoding="utf-8") for case in cases]
    for text in [*texts, "namespace A;\nnamespace B;", "theme Day { }\ntheme Night { }"]:
        edited = Project()
        edited.update({"app.osy": text})
        whole = project.diagnose(project.Files(Path(), {"app.osy": text}))
        assert last_word(edited) == sorted((each.code, each.primary.span.start) for each in whole)


def test_looking_at_a_body_does_not_hide_a_mistake_in_what_it_uses():
    edited, text = Project(), "const int Size = Nope;\nint Twice() => Size * 2;"
    for version in (text, f"{text}\nint More() => 1;\nint Most() => 2;"):
        edited.update({"app.osy": version})
        analysis = edited.analyse()
        [twice] = [code for code in analysis.model.code if code.key == "Twice()"]
        Observation(analysis.checker, twice)
        assert [code for code, _ in last_word(edited)] == ["unknown-name"]
