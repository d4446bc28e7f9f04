"""What the tree of a piece of code looks like, above all where the grammar is ambiguous."""

from decimal import Decimal

import pytest

from osyflow.diagnostics import Source, render
from osyflow.syntax import parse, tree


def declarations(text):
    parsed = parse(Source("shape.osy", text))
    assert render(parsed.diagnostics) == ""
    return parsed.declarations


def expression(text):
    return declarations(f"object F() => {text};")[0].body


def shape(node):
    """`Kind(children)`, with a binary operator in place of its kind, and a name or literal as its text."""
    if isinstance(node, tree.Name | tree.Identifier | tree.Literal) and not list(tree.children(node)):
        return node.span.text
    if isinstance(node, tree.Type):
        return f"<{node.span.text}>"
    if isinstance(node, tree.Argument | tree.ConstantPattern | tree.ExpressionStatement):
        return " ".join(map(shape, tree.children(node)))
    kind = node.operator if isinstance(node, tree.Binary | tree.BinaryPattern) else type(node).__name__
    mark = "?" if getattr(node, "conditional", False) else ""
    return f"{kind}{mark}({' '.join(map(shape, tree.children(node)))})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - c * d", "-(-(a b) *(c d))"),
        ("a || b && c | d ^ e & f == g", "||(a &&(b |(c ^(d &(e ==(f g))))))"),
        ("a < b >> c + d", "<(a >>(b +(c d)))"),
        ("a >>> b >= c", ">=(>>>(a b) c)"),
        ("a ?? b ?? throw c", "??(a ??(b ThrowExpression(c)))"),
        ("a = b >>= c", "Assignment(a Assignment(b c))"),
        ("a ? b : c ? d : e = f", "Conditional(a b Conditional(c d Assignment(e f)))"),
        ("-a.b++ * c", "*(Unary(Increment(MemberAccess(a b))) c)"),
        ("await a.b() + c", "+(Await(Call(MemberAccess(a b))) c)"),
        ("a[1..^2]", "Index(a Range(1 FromEnd(2)))"),
        ("a + b switch { _ => c } * d", "+(a *(SwitchExpression(b SwitchArm(DiscardPattern() c)) d))"),
        ("(a) - b", "-(Parenthesized(a) b)"),
        ("(int) - b", "Cast(<int> Unary(b))"),
        ("(A.B)(c).d", "Cast(<A.B> MemberAccess(Parenthesized(c) d))"),
        ("(a)!.b", "MemberAccess(NullForgiving(Parenthesized(a)) b)"),
        ("(a)[0]", "Index(Parenthesized(a) 0)"),
        ("(List<int>)[0]", "Cast(<List<int>> Collection(0))"),
        ("F(a < b, c > d)", "Call(F <(a b) >(c d))"),
        ("F<A, List<B?>>(d)", "Call(Name(<A> <List<B?>>) d)"),
        ("a < b ? c > d : e", "Conditional(<(a b) >(c d) e)"),
        ("a?[0]", "Index?(a 0)"),
        ("a ? [0] : []", "Conditional(a Collection(0) Collection())"),
        ("a?[0]:[1]", "Conditional(a Collection(0) Collection(1))"),
        ("a ? b?[0] : c", "Conditional(a Index?(b 0) c)"),
        ("a?.5:b?.c", "Conditional(a .5 MemberAccess?(b c))"),
        ("a is int ? b : c", "Conditional(Is(a TypePattern(<int>)) b c)"),
        ("a is int ? [] : c", "Conditional(Is(a TypePattern(<int>)) Collection() c)"),
        ("a as int? ?? b", "??(As(a <int?>) b)"),
        ("a is B c && d", "&&(Is(a TypePattern(<B> c)) d)"),
        ("a is not B or C and > 1", "Is(a or(NotPattern(B) and(C RelationalPattern(1))))"),
        ("a is not (B or C)", "Is(a NotPattern(or(B C)))"),
        ("a is B { C.D: null } e", "Is(a PropertyPattern(<B> Subpattern(C D null) e))"),
        ("a switch { B when c => d => e }", "SwitchExpression(a SwitchArm(B c Lambda(Parameter(d) e)))"),
        ("F(x: 1, out var y, out _, out z)", "Call(F 1 x OutVariable(y) OutVariable() z)"),
        ("new int[2][]", "NewArray(<int[2][]> 2)"),
        ("new A { [0] = 1 }", "New(<A> Initializer(IndexInitializer(0 1)))"),
        ("new A { [0], { 1, 2 } }", "New(<A> Initializer(ElementInitializer(Collection(0)) ElementInitializer(1 2)))"),
        ("new { a.B }", "AnonymousObject(AnonymousMember(B MemberAccess(a B)))"),
        ("[..a ?? b, c]", "Collection(Spread(??(a b)) c)"),
    ],
)
def test_expression(text, expected):
    assert shape(expression(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A<B> c;", "LocalDeclaration(<A<B>> Declarator(c))"),
        ("A? b = c;", "LocalDeclaration(<A?> Declarator(b c))"),
        ("a ? b(c) : d;", "Conditional(a Call(b c) d)"),
        ("await a;", "Await(a)"),
        ("A b(C d) => d;", "Function(<A> b Parameter(<C> d) d)"),
        ("if (a) b(); else if (c) d(); else e();", "If(Branch(a Call(b)) Branch(c Call(d)) Call(e))"),
        ("if (a) if (b) c(); else d();", "If(Branch(a If(Branch(b Call(c)) Call(d))))"),
        ("switch (a) { case 1: default: break; }", "Switch(a SwitchSection(CaseLabel(1) CaseLabel() Break()))"),
    ],
)
def test_statement(text, expected):
    [statement] = declarations(f"void F() {{ {text} }}")[0].body.statements
    assert shape(statement) == expected


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("1_000", "int", 1000),
        ("0x1e", "int", 30),
        ("0b_101L", "long", 5),
        ("2147483648", "long", 2**31),
        ("-2147483648", "int", -(2**31)),
        ("-9223372036854775808", "long", -(2**63)),
        ("1e-3", "double", 0.001),
        ("2d", "double", 2.0),
        ("1.50m", "decimal", Decimal("1.50")),
        ("1e2M", "decimal", Decimal("100")),
        ("0.66666666666666666666666666666666m", "decimal", Decimal("0.6666666666666666666666666667")),
        ("79228162514264337593543950335m", "decimal", Decimal(2**96 - 1)),
        (r"'\''", "char", "'"),
        (r'"\t\u00e9\uD83D\uDE00\\n"', "string", "\té😀\\n"),
        (r'@"a\""b"', "string", 'a\\"b'),
        ('"""a "b" {c}"""', "string", 'a "b" {c}'),
        ('"""\n    a\n\n      b\n    """', "string", "a\n\n  b"),
    ],
)
def test_literal(text, kind, value):
    literal = expression(text)
    assert (literal.kind, repr(literal.value)) == (kind, repr(value))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r'$"{{\n{a}}}"', ["{\n", ("a", None, None), "}"]),
        ('$"{a,-5:HH:mm}{b:,}"', [("a", "-5", "HH:mm"), ("b", None, ",")]),
        ('$"{F(x: $"{\'}\'}")}"', [("F(x: $\"{'}'}\")", None, None)]),
        ('$"{new A { B = c ? 1 : 2 }}"', [("new A { B = c ? 1 : 2 }", None, None)]),
        (r'$@"\""{a}"', ['\\"', ("a", None, None)]),
        ('$$"""\n  {"n": {{a}}}\n  """', ['{"n": ', ("a", None, None), "}"]),
    ],
)
def test_interpolated_string(text, expected):
    def plain(hole):
        return hole.value.span.text, hole.alignment and hole.alignment.span.text, hole.format

    assert [part if isinstance(part, str) else plain(part) for part in expression(text).parts] == expected


def test_a_workflow_keeps_its_states_in_order_and_puts_the_default_case_last():
    [workflow] = declarations(
        "workflow W { terminal cancel A { } Initial = x ? A : B;"
        " state B { on E { default { } when (c) { goto B fresh; } } } }"
    )
    ended, waiting = workflow.states
    assert (ended.outcome, shape(workflow.initial), workflow.tracks) == ("cancel", "Conditional(x A B)", None)
    guarded, fallback = waiting.arms[0].cases
    assert (guarded.body.statements[0].fresh, fallback.condition) == (True, None)


def test_the_clauses_of_a_rule_are_not_taken_for_names():
    [entity] = declarations("entity E { security { deny read, update @when, B when (C) where user is D; } }")
    [rule] = entity.members[0].rules
    assert (rule.effect, rule.verbs, [field.text for field in rule.fields]) == (
        "deny",
        ("read", "update"),
        ["when", "B"],
    )
    assert (shape(rule.when), shape(rule.where)) == ("Parenthesized(C)", "Is(user D)")


def test_pages_are_skipped_with_one_warning_whatever_they_hold():
    text = """[Page("/")] component Home(int n = 1) { Text(don't #fff 12px) { "}" } }
    enum Kept { A }
    theme Dark { ink: #000; }
    translations "nb" { }"""
    parsed = parse(Source("page.osy", text))
    assert [(each.severity, each.code) for each in parsed.diagnostics] == [("warning", "page-skipped")]
    assert [declaration.name.text for declaration in parsed.declarations] == ["Kept"]
