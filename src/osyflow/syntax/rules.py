"""An entity's `security` block and its invariants."""

from osyflow.syntax import expressions, operands, tokens, tree, worded
from osyflow.syntax.cursor import Cursor

_VERBS: dict[str, tree.Verb] = {"read": "read", "create": "create", "update": "update", "delete": "delete"}
_MEMBERS = ("allow", "deny", "message")


def invariant(cursor: Cursor) -> tree.Invariant:
    first = cursor.advance()
    condition = expressions.expression(cursor)
    guard = expressions.expression(cursor) if cursor.accept("when") else None
    message = operands.string_literal(cursor) if cursor.accept("message") else None
    cursor.semicolon()
    return tree.Invariant(cursor.span_from(first), condition, guard, message)


def security(cursor: Cursor) -> tree.Security:
    first = cursor.advance()
    message = worded.Member("message", _message)
    allows = worded.Member("allow", lambda _: _rule(cursor, denies=False), repeats=True)
    denies = worded.Member("deny", lambda _: _rule(cursor, denies=True), repeats=True)
    worded.read(cursor, "a security block", allows, denies, message)
    rules = sorted([*allows.found, *denies.found], key=lambda rule: rule.span.start)
    return tree.Security(cursor.span_from(first), message.first, tuple(rules))


def _message(cursor: Cursor) -> str:
    cursor.advance()
    text = operands.string_literal(cursor)
    cursor.semicolon()
    return text


def _rule(cursor: Cursor, *, denies: bool) -> tree.SecurityRule:
    first = cursor.advance()
    verbs = [_verb(cursor)]
    while cursor.accept(",") and not _ends_list(cursor):
        verbs.append(_verb(cursor))
    fields = []
    if cursor.kind == tokens.NAME and not _ends_list(cursor) and cursor.text not in _MEMBERS:
        if not denies:
            hint = "Part verbs with ',', and start a condition with 'when' or 'where'. Only 'deny' takes fields."
            cursor.fail_expecting("'when', 'where' or ';'", hint)
        fields.append(cursor.identifier())
        while cursor.accept(",") and not _ends_list(cursor):
            fields.append(cursor.identifier("a field's name"))
    when = expressions.expression(cursor) if cursor.accept("when") else None
    where = expressions.expression(cursor) if cursor.accept("where") else None
    if cursor.text in ("when", "where"):
        cursor.fail_expecting("';'", "A rule has at most one 'when' and then one 'where'. Join conditions with '&&'.")
    cursor.semicolon()
    span = cursor.span_from(first)
    return tree.SecurityRule(span, "deny" if denies else "allow", tuple(verbs), tuple(fields), when, where)


def _ends_list(cursor: Cursor) -> bool:
    return cursor.text in ("when", "where", ";")


def _verb(cursor: Cursor) -> tree.Verb:
    if cursor.kind != tokens.NAME:
        cursor.fail_expecting("a verb", "Write 'read', 'create', 'update' or 'delete'.")
    word = cursor.text
    if word not in _VERBS:
        word = worded.meant_word(cursor, cursor.here(), "a verb of a rule", _VERBS, "unknown-verb")
    cursor.advance()
    return _VERBS[word]
