import json

from osyflow.diagnostics import Diagnostic, Label, Source, Span, as_json, render, suggest


def at(source, word, text=""):
    start = source.text.index(word)
    return Label(Span(source, start, start + len(word)), text)


def test_a_related_label_in_another_file_names_that_file():
    first, second = Source("a.osy", "\n\t本 = Stage;"), Source("b.osy", "Tracks = Stage;")
    warning = Diagnostic("some-code", "odd", at(first, "Stage", "here"), (at(second, "Tracks"),), "Mend it.", "warning")
    assert render([warning]).splitlines() == [
        "a.osy:2:6: warning[some-code]: odd",
        " 2 |     本 = Stage;",
        "   |          ^^^^^ here",
        "  --> b.osy:1:1",
        " 1 | Tracks = Stage;",
        "   | ------",
        "   = next: Mend it.",
    ]


def test_a_long_line_is_clipped_around_the_label():
    source = Source("a.osy", "x" * 5000 + "HERE" + "y" * 5000)
    _, excerpt, underline = render([Diagnostic("some-code", "odd", at(source, "HERE"))]).splitlines()
    assert len(excerpt) < 140
    assert excerpt.index("HERE") == underline.index("^^^^")


def test_escape_codes_come_only_from_colour_and_never_from_the_source():
    diagnostic = Diagnostic("some-code", "odd \x1b[2J", at(Source("a.osy", "a \x1b[2J"), "a"))
    assert "\x1b" not in render([diagnostic])
    assert "\x1b[1;31merror[some-code]" in render([diagnostic], color=True)


def test_json_gives_both_ends_of_a_span():
    diagnostic = Diagnostic("some-code", "odd", at(Source("a.osy", "a b\nc d"), "b\nc"))
    written = json.loads(json.dumps(as_json(diagnostic)))
    assert [written[key] for key in ("path", "line", "column", "end_line", "end_column")] == ["a.osy", 1, 3, 2, 2]


def test_a_suggestion_is_close_and_is_not_the_name_itself():
    assert suggest("titel", ["Pages", "Title"]) == "Title"
    assert suggest("Author", ["Pages", "Title", "Author"]) is None
