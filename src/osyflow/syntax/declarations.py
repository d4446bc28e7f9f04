"""What stands at the top level of a file."""

from collections.abc import Callable

from osyflow.syntax import (
    expressions,
    functions,
    members,
    operands,
    recovery,
    tokens,
    tree,
    type_names,
    unsupported,
    worded,
    workflows,
)
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.members import Heading
from osyflow.syntax.tokens import NAME

_PAGE_WORDS = tokens.words("component control theme translations")


def declaration(cursor: Cursor) -> tuple[tree.Declaration, ...]:
    """One declaration: none for a page, and several for `const int A = 1, B = 2;`."""
    before = members.heading(cursor)
    if cursor.text in _PAGE_WORDS and cursor.peek() not in (".", "<", "?", "["):
        _skip_page(cursor, before.first)
        return ()
    if cursor.text == "app" and cursor.peek() == "." and cursor.peek(3) != NAME:
        _refuse_heading(cursor, before)
        return (_app_setting(cursor),)
    word = _keyword(cursor)
    if word is not None:
        cursor.advance()
        return (_BY_KEYWORD[word](cursor, before),)
    if not _starts_typed_member(cursor):
        hint = "Statements belong in a function. Here, write an entity, enum, class, workflow or function."
        cursor.fail_expecting("a declaration", hint, "unknown-declaration")
    found: list[tree.Declaration] = []
    for member in members.typed_member(cursor, before):
        if isinstance(member, tree.Property) or (isinstance(member, tree.Field) and "const" not in member.modifiers):
            hint = "Make it a 'const', a function, or a static member of a class."
            cursor.report("top-level-variable", member.name.span, "a variable cannot stand at the top level", hint)
        else:
            found.append(member)
    return tuple(found)


def _starts_typed_member(cursor: Cursor) -> bool:
    if cursor.kind in ("struct", "delegate", "event") or cursor.kind in tokens.TYPE_KEYWORDS:
        return True
    end = type_names.type_end(cursor, cursor.position)
    return end is not None and (cursor.kinds[end] == NAME or cursor.kinds[end] in tokens.KEYWORDS)


def _keyword(cursor: Cursor) -> str | None:
    """The word that starts this declaration, or the one that was meant. None if it starts with a type."""
    if cursor.text in _BY_KEYWORD:
        names_a_type = cursor.kind == NAME and cursor.text != "policy" and cursor.peek(2) == "("
        return None if names_a_type or cursor.peek() in (".", "<", "?", "[") else cursor.text
    if cursor.kind == NAME and cursor.text != "record" and cursor.peek() == NAME and cursor.peek(2) in ("{", ":"):
        return worded.meant_word(cursor, cursor.here(), "a kind of declaration", _BY_KEYWORD, "unknown-declaration")
    return None


def _skip_page(cursor: Cursor, first: int) -> None:
    word, index = cursor.here(), cursor.position
    while cursor.kinds[index] not in ("{", ";", "}", tokens.END):
        index = cursor.partners.get(index, index) + 1
    if cursor.kinds[index] not in ("{", ";"):
        cursor.seek(index)
        cursor.fail_expecting("'{'", f"Give the '{word.text}' a body between braces.")
    cursor.seek(cursor.partners.get(index, index) + 1)
    cursor.reporter.skipped_page(cursor.span_from(first), word)


def _refuse_heading(cursor: Cursor, before: Heading) -> None:
    if before.attributes or before.modifiers:
        where = cursor.token_span(before.first)
        cursor.report("misplaced-attribute", where, "'app' takes no attributes or modifiers", "Remove them.")


def _type_heading(cursor: Cursor) -> tuple[tree.Identifier, tuple[tree.Type, ...]]:
    name = cursor.identifier()
    if cursor.kind in ("<", "("):
        unsupported.refuse(cursor, "generic" if cursor.kind == "<" else "primary constructor")
    bases = []
    if cursor.accept(":"):
        bases.append(type_names.type_name(cursor))
        while cursor.accept(","):
            bases.append(type_names.type_name(cursor))
    return name, tuple(bases)


def _class(cursor: Cursor, before: Heading) -> tree.Class:
    name, bases = _type_heading(cursor)
    body = members.class_members(cursor, name.text)
    return tree.Class(cursor.span_from(before.first), before.attributes, before.modifiers, name, bases, body)


def _interface(cursor: Cursor, before: Heading) -> tree.Interface:
    name, bases = _type_heading(cursor)
    body = members.class_members(cursor, name.text)
    return tree.Interface(cursor.span_from(before.first), before.attributes, before.modifiers, name, bases, body)


def _entity(cursor: Cursor, before: Heading) -> tree.Entity:
    name, bases = _type_heading(cursor)
    body = members.entity_members(cursor, name.text)
    return tree.Entity(cursor.span_from(before.first), before.attributes, before.modifiers, name, bases, body)


def _enum(cursor: Cursor, before: Heading) -> tree.Enum:
    name, bases = _type_heading(cursor)
    if bases and bases[0].span.text != "int":
        unsupported.report(cursor, "enum base", bases[0].span)
    body = recovery.separated(cursor, "{", _enum_member)
    return tree.Enum(cursor.span_from(before.first), before.attributes, before.modifiers, name, body)


def _enum_member(cursor: Cursor) -> tree.EnumMember:
    first = cursor.position
    attributes = functions.attributes(cursor)
    name = cursor.identifier("a member's name")
    value = expressions.expression(cursor) if cursor.accept("=") else None
    return tree.EnumMember(cursor.span_from(first), attributes, name, value)


def _policy(cursor: Cursor, before: Heading) -> tree.Policy:
    name = cursor.identifier("the policy's name")
    parameters = functions.parameters(cursor) if cursor.kind == "(" else ()
    cursor.expect("=>", f"Write 'policy {name.text} => condition;'.")
    body = expressions.terminated(cursor)
    return tree.Policy(cursor.span_from(before.first), before.attributes, before.modifiers, name, parameters, body)


def _principal(cursor: Cursor, before: Heading) -> tree.Principal:
    name = cursor.identifier("the principal's name")
    cursor.expect("=>", f"Write 'principal {name.text} => query;'.")
    body = expressions.terminated(cursor)
    return tree.Principal(cursor.span_from(before.first), before.attributes, before.modifiers, name, body)


def _workflow(cursor: Cursor, before: Heading) -> tree.Workflow:
    return workflows.workflow(cursor, *before)


def _app_setting(cursor: Cursor) -> tree.AppSetting:
    first = cursor.advance()
    cursor.advance()
    name = cursor.identifier("a setting's name")
    cursor.expect("=", f"Write 'app.{name.text} = value;'.")
    value = expressions.terminated(cursor)
    return tree.AppSetting(cursor.span_from(first), name, value)


def _app(cursor: Cursor, before: Heading) -> tree.App:
    _refuse_heading(cursor, before)
    name = cursor.dotted_name("the app's name")
    model, tests = worded.Member("model", _strings, repeats=True), worded.Member("tests", _strings, repeats=True)
    uses = worded.Member("use", _use, repeats=True)
    worded.read(cursor, "an app", model, tests, uses)
    return tree.App(cursor.span_from(before.first), name, _flattened(model), _flattened(tests), tuple(uses.found))


def _use(cursor: Cursor) -> tree.Use:
    first = cursor.advance()
    name = cursor.dotted_name("a module's name")
    egress = worded.Member("egress", _strings, repeats=True)
    if cursor.kind == "{":
        worded.read(cursor, "'use'", egress)
    else:
        cursor.semicolon()
    return tree.Use(cursor.span_from(first), name, _flattened(egress))


def _strings(cursor: Cursor) -> list[str]:
    """A word, strings parted by commas, and `;`."""
    cursor.advance()
    found = [operands.string_literal(cursor)]
    while cursor.accept(",") and cursor.kind != ";":
        found.append(operands.string_literal(cursor))
    cursor.semicolon()
    return found


def _flattened(member: worded.Member[list[str]]) -> tuple[str, ...]:
    return tuple(text for texts in member.found for text in texts)


_BY_KEYWORD: dict[str, Callable[[Cursor, Heading], tree.Declaration]] = {
    "entity": _entity,
    "enum": _enum,
    "class": _class,
    "interface": _interface,
    "workflow": _workflow,
    "policy": _policy,
    "principal": _principal,
    "app": _app,
}
