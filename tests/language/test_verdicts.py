"""What a passing Osy# test cannot show: programs that are refused, and tests that must fail."""

import pytest

from osyflow import cli, project
from osyflow.testing import run_tests

MODEL = """
enum Tide { Low, High }
entity Buoy { [Required] string Name; Buoy[] Chained; Buoy? To; security { allow read, create; } }
bool IsRed(Buoy buoy) => buoy.Name == "red";
extern int Sound();
"""


def compiled(*texts):
    return project.compile_sources({f"{number}.osy": text for number, text in enumerate(texts)}, tests=True)


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("int F() => Buoy.Count(b => IsRed(b));", "query-untranslatable", "IsRed"),
        ("void F(Buoy b) { b.Chained = null; }", "not-assignable", "read-only"),
        ("class A { [JsonPropertyName] public int N; }", "unknown-attribute", "ExternalName"),
        ("class A { public required int N; } A F() => new();", "value-required", "'N'"),
        ("class A : IDisposable { void Dispose() { } }", "member-not-implemented", "public void Dispose()"),
        ("class A : IComparable<A> { }", "member-not-implemented", "CompareTo(A other)"),
        ("class A { static A(int n) { } }", "invalid-member", "static A()"),
        ("class A : Exception { public override int Message => 1; }", "invalid-override", "string"),
        ("void G(Func<int, int> f) { } void G(Func<bool, int> f) { } void F() => G(x => 1);", "ambiguous-call", "G("),
        ("void F() { Console.WriteLine(1); }", "not-supported", "Log.Information"),
        ("object F() => new Kettle(1);", "unknown-type", "Kettle"),
        ("bool F(int n) => n is [1];", "not-indexable", "list pattern"),
        ("int F(int[] a) => a[1, 2];", "wrong-arguments", "2 arguments"),
        ("void F() { Assert.True(sizeof(int) > 1); }", "not-supported", "sizeof"),
        ("void F() { foreach (var (a, b, c) in [1]) { } }", "not-supported", "tuples"),
        ("void F(int n) { switch (n) { case 1: goto case 2; } }", "misplaced-jump", "no such case"),
        ("void F(int n) { switch (n) { case 1: goto default; } }", "misplaced-jump", "no 'default'"),
        ("void F(int n) { switch (n) { case 1: while (true) goto case 1; } }", "misplaced-jump", "a loop"),
        ("void F(int n) { switch (n) { case 1: goto case n; } }", "constant-required", "constant"),
        ("int F(int n) => n switch { _ => 1, 2 => 3 };", "duplicate-case", "every value"),
        ("void F(Buoy b) { b?.Chained = null; }", "not-assignable", "read-only"),
        ("class A { static int F(this int n) => n; }", "invalid-parameter", "static class"),
        ("static class A { static int F(int m, this int n) => n; }", "invalid-parameter", "first"),
        ("static class A { public static int G(this long n) => 1; } int F() => 1.G();", "unknown-member", "'G'"),
        ("void F() { goto default; }", "misplaced-jump", "inside a 'switch'"),
    ],
)
def test_a_mistake_gets_one_error(text, code, said):
    with pytest.raises(project.CompileError) as refusal:
        compiled(MODEL, text)
    [error] = refusal.value.diagnostics
    assert error.code == code
    assert said in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("new Buoy();", "Name"),
        ("try { Assert.True(false); } catch { }", "Assert.True"),
        ('try { Assert.Throws(() => Assert.Fail("inner")); } catch (Exception) { }', "inner"),
        ("try { Sound(); } catch (Exception) { }", "Sound"),
        ('try { Http.Get("https://sea.example/"); } catch (Exception) { }', "Http.Get"),
        ("Assert.Throws<FormatException>(() => throw new OverflowException());", "Assert.Throws"),
        ("Assert.Throws<string>(() => throw new Exception());", "type of an exception"),
        ("Assert.Denied(() => new Buoy());", "Assert.Denied"),
        ('new Buoy(); Assert.Throws(() => throw new Exception("x"));', "Name"),
        ('Assert.Equal("1", 1);', "Assert.Equal"),
        ('Assert.Null(1, "it is set");', "it is set"),
    ],
)
def test_a_test_fails(body, said):
    [result] = run_tests(compiled(MODEL, f"[Test] void fails() {{ {body} }}"))
    assert said in result.failure.message


def test_namespaces_files_and_line_ends_mix():
    [result] = run_tests(
        compiled(
            "namespace Port.Tests;\rusing Sea;\r// a comment\r[Test] void t() { Assert.Equal(6, F() + Land.F()); }",
            "namespace Sea;\r\npublic int F() => 1 + Depth;\r\ninternal const int Depth = 1;",
            "namespace Land;\nint F() => 4;",
        )
    )
    assert result.failure is None


def test_validate_says_once_that_pages_are_skipped_and_succeeds(tmp_path, capsys):
    path = tmp_path / "shop.osy"
    path.write_text("component Home() { <b>it's</b> }\ntheme Dark { }\nint F() => 1;\n", encoding="utf-8")
    assert cli.main(["validate", str(path)]) == 0
    assert capsys.readouterr().out.count("warning[page-skipped]") == 1
