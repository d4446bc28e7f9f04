"""Statements."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from osyflow.diagnostics import suggest
from osyflow.syntax import expressions, functions, operands, patterns, recovery, tokens, tree, type_names, unsupported
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.tokens import NAME

_UNSUPPORTED = {
    **{word: word for word in ("lock", "fixed", "unsafe", "struct")},
    **dict.fromkeys(("class", "enum", "interface"), "nested type"),
}
_MISPLACED = {
    "else": "An 'else' follows the body of an 'if'. Look for a stray ';' or missing braces before it.",
    "catch": "A 'catch' follows the block of a 'try', before any 'finally'.",
    "finally": "A 'finally' follows a 'try' or its last 'catch'.",
    "case": "A 'case' stands directly inside a 'switch'.",
}


def block(cursor: Cursor) -> tree.Block:
    first = cursor.position
    items = recovery.braced(cursor, statement, lambda lost: tree.ErrorStatement(cursor.span_from(lost)))
    return tree.Block(cursor.span_from(first), tuple(items))


def statement(cursor: Cursor) -> tree.Statement:
    first, kind = cursor.position, cursor.kind
    if kind in _BY_KEYWORD:
        return _BY_KEYWORD[kind](cursor)
    if kind == NAME:
        if cursor.text == "runas" and cursor.peek() == "(" and cursor.after_group(first + 1) in ("{", None):
            return _run_as(cursor)
        _refuse_unsupported_word(cursor)
    elif kind in _UNSUPPORTED:
        unsupported.refuse(cursor, _UNSUPPORTED[kind])
    elif kind == "checked" and cursor.peek() == "{":
        cursor.advance()
        return block(cursor)
    elif kind not in tokens.EXPRESSION_STARTS and kind not in ("static", "ref"):
        cursor.fail_expecting("a statement", _MISPLACED.get(kind, "Remove it, or complete the statement before it."))
    if kind == "static" or (cursor.text == "async" and _declared_name(cursor, first + 1) is not None):
        return _local_function(cursor)
    name = _declared_name(cursor, first)
    if name is None:
        return _expression_statement(cursor)
    if cursor.kinds[name + 1] in ("(", "<"):
        return _local_function(cursor)
    return _declaration_statement(cursor)


def _refuse_unsupported_word(cursor: Cursor) -> None:
    text, following = cursor.text, cursor.peek()
    if following == ":":
        unsupported.refuse(cursor, "label")
    if text == "yield" and following in ("return", "break"):
        unsupported.refuse(cursor, "yield")
    if text == "await" and following in ("using", "foreach"):
        unsupported.refuse(cursor, "await using")
    if text == "var" and following == "(" and cursor.after_group(cursor.position + 1) == "=":
        unsupported.refuse(cursor, "tuple")


def _declared_name(cursor: Cursor, first: int) -> int | None:
    """If a variable or a function is declared at the token `first`, the index of its name."""
    name = type_names.type_end(cursor, first)
    if name is None or cursor.texts[first] == "await":
        return None
    kinds = cursor.kinds
    if kinds[name] != NAME:
        is_misnamed = kinds[name] in tokens.KEYWORDS and kinds[name + 1] == "="
        lacks_name = kinds[first] in tokens.TYPE_KEYWORDS and kinds[name] != "."
        return name if is_misnamed or lacks_name else None
    if kinds[name + 1] == "(":
        return name if cursor.after_group(name + 1) in ("{", "=>", None) else None
    # `a ? b : c` starts like a declaration, and so does a name whose line lacks its semicolon.
    doubtful = kinds[name - 1] == "?" or cursor.starts_line(name)
    return name if not doubtful or kinds[name + 1] in ("=", ";", ",") else None


def _expression_statement(cursor: Cursor) -> tree.Statement:
    first = cursor.position
    value = expressions.expression(cursor)
    if cursor.kind != ";":
        _refuse_misspelt_keyword(cursor, value)
    cursor.semicolon()
    return tree.ExpressionStatement(cursor.span_from(first), value)


def _refuse_misspelt_keyword(cursor: Cursor, value: tree.Expression) -> None:
    word = value.callee if isinstance(value, tree.Call) and cursor.kind == "{" else value
    if isinstance(word, tree.Name) and (meant := suggest(word.text, [*_BY_KEYWORD, *_MISPLACED, "runas"])):
        cursor.fail(
            "unknown-statement", word.span, f"no statement starts with '{word.text}'", f"Did you mean '{meant}'?"
        )


def _local_function(cursor: Cursor) -> tree.Function:
    first = cursor.position
    modifiers = set()
    while cursor.text in ("static", "async"):
        modifiers.add(cursor.texts[cursor.advance()])
    return_type = type_names.type_name(cursor)
    return functions.function(cursor, first, (), frozenset(modifiers), return_type, cursor.identifier())


def _declaration_statement(cursor: Cursor) -> tree.LocalDeclaration:
    first = cursor.position
    kind: Literal["variable", "const", "using"] = (
        "const" if cursor.accept("const") else "using" if cursor.accept("using") else "variable"
    )
    declared = _declaration(cursor)
    cursor.semicolon()
    return tree.LocalDeclaration(cursor.span_from(first), declared.type, declared.declarators, kind)


def _declaration(cursor: Cursor) -> tree.LocalDeclaration:
    first = cursor.position
    written = type_names.type_or_var(cursor)
    declarators = [declarator(cursor, written)]
    while cursor.accept(","):
        declarators.append(declarator(cursor, written))
    return tree.LocalDeclaration(cursor.span_from(first), written, tuple(declarators))


def declarator(cursor: Cursor, written: tree.Type | None) -> tree.Declarator:
    first = cursor.position
    name = cursor.identifier()
    value = operands.initial_value(cursor, written)
    return tree.Declarator(cursor.span_from(first), name, value)


def _embedded(cursor: Cursor) -> tree.Statement:
    """The body of an `if` or a loop."""
    if cursor.kind == "{":
        return block(cursor)
    if cursor.kind == ";":
        return tree.Block(cursor.token_span(cursor.advance()), ())
    body = cursor.nested(statement)
    if isinstance(body, tree.LocalDeclaration | tree.Function):
        message = "a declaration cannot be the whole body of a statement"
        cursor.report("misplaced-declaration", body.span, message, "Put it between '{' and '}'.")
    return body


def _if(cursor: Cursor) -> tree.If:
    first = cursor.position
    branches = []
    while True:
        keyword = cursor.advance()
        condition = expressions.parenthesized(cursor)
        body = _embedded(cursor)
        branches.append(tree.Branch(cursor.span_from(keyword), condition, body))
        has_else = cursor.accept("else")
        if not has_else or cursor.kind != "if":
            otherwise = _embedded(cursor) if has_else else None
            return tree.If(cursor.span_from(first), tuple(branches), otherwise)


def _while(cursor: Cursor) -> tree.While:
    first = cursor.advance()
    condition = expressions.parenthesized(cursor)
    body = _embedded(cursor)
    return tree.While(cursor.span_from(first), condition, body)


def _do(cursor: Cursor) -> tree.DoWhile:
    first = cursor.advance()
    body = _embedded(cursor)
    cursor.expect("while", "End the loop with 'while (condition);'.")
    condition = expressions.parenthesized(cursor)
    cursor.semicolon()
    return tree.DoWhile(cursor.span_from(first), body, condition)


_Initializers = tuple[tree.LocalDeclaration | tree.ExpressionStatement, ...]


def _for(cursor: Cursor) -> tree.Statement:
    first = cursor.advance()
    header = recovery.enclosed(cursor, "(", _for_header)
    body = _embedded(cursor)
    span = cursor.span_from(first)
    return tree.ErrorStatement(span) if header is None else tree.For(span, *header, body)


def _for_header(cursor: Cursor) -> tuple[_Initializers, tree.Expression | None, tuple[tree.Expression, ...]]:
    hint = "Write 'for (start; condition; step)', or 'foreach (var item in items)'."
    initializers: _Initializers
    if _declared_name(cursor, cursor.position) is not None:
        initializers = (_declaration(cursor),)
    else:
        initializers = tuple(tree.ExpressionStatement(each.span, each) for each in _expression_list(cursor, ";"))
    cursor.expect(";", hint)
    condition = None if cursor.kind == ";" else expressions.expression(cursor)
    cursor.expect(";", hint)
    return initializers, condition, _expression_list(cursor, ")")


def _expression_list(cursor: Cursor, ending: str) -> tuple[tree.Expression, ...]:
    found = [] if cursor.kind == ending else [expressions.expression(cursor)]
    while cursor.accept(","):
        found.append(expressions.expression(cursor))
    return tuple(found)


def _foreach(cursor: Cursor) -> tree.Statement:
    first = cursor.advance()
    if cursor.texts[cursor.position + 1 : cursor.position + 3] == ["var", "("]:
        return _foreach_pair(cursor, first)
    header = recovery.enclosed(cursor, "(", _foreach_header)
    body = _embedded(cursor)
    span = cursor.span_from(first)
    return tree.ErrorStatement(span) if header is None else tree.ForEach(span, *header, body)


def _foreach_pair(cursor: Cursor, first: int) -> tree.Statement:
    """`foreach (var (key, value) in pairs)`, as a loop whose body begins by naming each `Key` and `Value`."""
    header = recovery.enclosed(cursor, "(", _pair_header)
    body = _embedded(cursor)
    span = cursor.span_from(first)
    if header is None:
        return tree.ErrorStatement(span)
    names, collection = header
    pair = tree.Identifier(names[0].span.to(names[1].span), f"({names[0].text}, {names[1].text})")
    declarators = tuple(
        tree.Declarator(at, name, tree.MemberAccess(at, tree.Name(at, pair.text), tree.Identifier(at, member)))
        for name, at, member in ((names[0], names[0].span, "Key"), (names[1], names[1].span, "Value"))
        if name.text != "_"
    )
    named = tree.LocalDeclaration(pair.span, None, declarators)
    return tree.ForEach(span, None, pair, collection, tree.Block(pair.span.to(body.span), (named, body)))


def _pair_header(cursor: Cursor) -> tuple[tuple[tree.Identifier, ...], tree.Expression]:
    start = cursor.token_span(cursor.advance())
    names = recovery.separated(cursor, "(", Cursor.identifier)
    if len(names) != 2:
        unsupported.refuse(cursor, "tuple", start)
    cursor.expect("in", "Write 'foreach (var (key, value) in dictionary)'.")
    return names, expressions.expression(cursor)


def _foreach_header(cursor: Cursor) -> tuple[tree.Type | None, tree.Identifier, tree.Expression]:
    hint = "Write 'foreach (var item in items)'."
    if cursor.kind == "(":
        unsupported.refuse(cursor, "tuple")
    if cursor.peek() == "in":
        cursor.fail("unexpected-token", cursor.here(), "a loop's variable needs a type or 'var', and a name", hint)
    written = type_names.type_or_var(cursor)
    name = cursor.identifier()
    cursor.expect("in", hint)
    return written, name, expressions.expression(cursor)


def _switch(cursor: Cursor) -> tree.Switch:
    first = cursor.advance()
    subject = expressions.parenthesized(cursor)
    if cursor.kind == "{" and cursor.peek() not in ("case", "default", "}"):
        hint = "Start each section with 'case value:' or 'default:'."
        cursor.fail("unexpected-token", cursor.token_span(cursor.position + 1), "expected 'case' or 'default'", hint)
    sections: list[tuple[list[tree.CaseLabel], list[tree.Statement]]] = []
    for item in recovery.braced(cursor, _label_or_statement):
        if not sections or (isinstance(item, tree.CaseLabel) and sections[-1][1]):
            sections.append(([], []))
        if isinstance(item, tree.CaseLabel):
            sections[-1][0].append(item)
        else:
            sections[-1][1].append(item)
    pairs = pairwise(cursor.kinds[first : cursor.position])
    has_jumps = any(kind == "goto" and following in ("case", "default") for kind, following in pairs)
    return tree.Switch(cursor.span_from(first), subject, tuple(_section(*each) for each in sections), has_jumps)


def _section(labels: list[tree.CaseLabel], body: list[tree.Statement]) -> tree.SwitchSection:
    parts: list[tree.Node] = [*labels, *body]
    return tree.SwitchSection(parts[0].span.to(parts[-1].span), tuple(labels), tuple(body))


def _label_or_statement(cursor: Cursor) -> tree.CaseLabel | tree.Statement:
    if cursor.kind not in ("case", "default"):
        return statement(cursor)
    first = cursor.advance()
    pattern = patterns.pattern(cursor) if cursor.kinds[first] == "case" else None
    guard = expressions.expression(cursor) if pattern is not None and cursor.accept("when") else None
    cursor.expect(":", "End the label with ':'.")
    return tree.CaseLabel(cursor.span_from(first), pattern, guard)


def _break_or_continue(cursor: Cursor) -> tree.Statement:
    first = cursor.advance()
    cursor.semicolon()
    span = cursor.span_from(first)
    return tree.Break(span) if cursor.kinds[first] == "break" else tree.Continue(span)


def _return_or_throw(cursor: Cursor) -> tree.Statement:
    first = cursor.advance()
    value = None if cursor.kind in (";", "}") else expressions.expression(cursor)
    cursor.semicolon()
    span = cursor.span_from(first)
    return tree.Return(span, value) if cursor.kinds[first] == "return" else tree.Throw(span, value)


def _goto(cursor: Cursor) -> tree.Goto | tree.GotoCase:
    first = cursor.advance()
    if cursor.kind in ("case", "default"):
        value = expressions.expression(cursor) if cursor.kinds[cursor.advance()] == "case" else None
        cursor.semicolon()
        return tree.GotoCase(cursor.span_from(first), value)
    state = cursor.identifier("a state's name")
    if cursor.kind == ".":
        cursor.fail_expecting("';'", "Name the state without its enum: 'goto Done;'.")
    fresh = cursor.accept("fresh")
    cursor.semicolon()
    return tree.Goto(cursor.span_from(first), state, fresh)


def _try(cursor: Cursor) -> tree.Try:
    first = cursor.advance()
    body = block(cursor)
    if cursor.kind not in ("catch", "finally"):
        cursor.report_expecting("'catch' or 'finally'", "Add one of them, or remove the 'try'.")
    catches = []
    while cursor.kind == "catch":
        catches.append(_catch(cursor))
    finally_body = block(cursor) if cursor.accept("finally") else None
    return tree.Try(cursor.span_from(first), body, tuple(catches), finally_body)


def _catch(cursor: Cursor) -> tree.Catch:
    first = cursor.advance()
    written, name = None, None
    if cursor.kind == "(":
        caught = recovery.enclosed(cursor, "(", _caught)
        written, name = caught or (tree.ErrorType(cursor.span_from(first)), None)
    condition = expressions.parenthesized(cursor) if cursor.accept("when") else None
    body = block(cursor)
    return tree.Catch(cursor.span_from(first), written, name, condition, body)


def _caught(cursor: Cursor) -> tuple[tree.Type, tree.Identifier | None]:
    return type_names.type_name(cursor), cursor.identifier() if cursor.kind == NAME else None


def _using(cursor: Cursor) -> tree.Statement:
    if cursor.peek() != "(":
        return _declaration_statement(cursor)
    first = cursor.advance()
    resource = recovery.enclosed(cursor, "(", _resource) or tree.ErrorExpression(cursor.span_from(first))
    body = _embedded(cursor)
    return tree.Using(cursor.span_from(first), resource, body)


def _resource(cursor: Cursor) -> tree.LocalDeclaration | tree.Expression:
    return expressions.expression(cursor) if _declared_name(cursor, cursor.position) is None else _declaration(cursor)


def _run_as(cursor: Cursor) -> tree.RunAs:
    first = cursor.advance()
    principal = expressions.parenthesized(cursor)
    body = block(cursor)
    return tree.RunAs(cursor.span_from(first), principal, body)


_BY_KEYWORD: dict[str, Callable[[Cursor], tree.Statement]] = {
    "{": block,
    "break": _break_or_continue,
    "const": _declaration_statement,
    "continue": _break_or_continue,
    "do": _do,
    "for": _for,
    "foreach": _foreach,
    "goto": _goto,
    "if": _if,
    "return": _return_or_throw,
    "switch": _switch,
    "throw": _return_or_throw,
    "try": _try,
    "using": _using,
    "while": _while,
}
