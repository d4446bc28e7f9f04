"""The members of classes, interfaces and entities. Top-level functions and constants are written the same way."""

from typing import Literal, NamedTuple

from osyflow.diagnostics import suggest
from osyflow.syntax import (
    expressions,
    functions,
    operands,
    recovery,
    rules,
    statements,
    tokens,
    tree,
    type_names,
    unsupported,
    worded,
)
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.tokens import NAME

_MODIFIERS = tokens.words(
    "public private protected internal static abstract virtual override sealed readonly const extern"
)
_CONTEXTUAL_MODIFIERS = tokens.words("partial async required file")
_UNSUPPORTED_MODIFIERS = tokens.words("unsafe volatile")
_UNSUPPORTED = {
    **{word: word for word in ("struct", "delegate", "event", "ref")},
    **dict.fromkeys(("class", "enum", "interface"), "nested type"),
    **dict.fromkeys(("implicit", "explicit", "operator"), "operator"),
    "~": "destructor",
    "this": "indexer",
}
_ACCESSORS: dict[str, Literal["get", "set", "init"]] = {"get": "get", "set": "set", "init": "init"}


class Heading(NamedTuple):
    """What stands before a declaration: the index of its first token, its attributes and its modifiers."""

    first: int
    attributes: tuple[tree.Attribute, ...]
    modifiers: frozenset[str]


def heading(cursor: Cursor) -> Heading:
    return Heading(cursor.position, functions.attributes(cursor), _modifiers(cursor))


def _modifiers(cursor: Cursor) -> frozenset[str]:
    found: set[str] = set()
    while cursor.kind in _MODIFIERS or cursor.kind in _UNSUPPORTED_MODIFIERS or _is_contextual_modifier(cursor):
        if cursor.kind in _UNSUPPORTED_MODIFIERS:
            unsupported.report(cursor, cursor.kind)
        elif cursor.text in found:
            cursor.report("repeated-modifier", cursor.here(), f"'{cursor.text}' is given twice", "Remove one.")
        found.add(cursor.texts[cursor.advance()])
    return frozenset(found)


def _is_contextual_modifier(cursor: Cursor) -> bool:
    """In `file Report;` the word is a type, and in `file class Report` a modifier."""
    if cursor.text not in _CONTEXTUAL_MODIFIERS:
        return False
    if cursor.peek() in tokens.KEYWORDS:
        return True
    end = type_names.type_end(cursor, cursor.position + 1)
    return end is not None and (cursor.kinds[end] == NAME or cursor.kinds[end] in tokens.KEYWORDS)


def class_members(cursor: Cursor, owner: str) -> tuple[tree.ClassMember, ...]:
    groups = recovery.braced(cursor, lambda _: _class_member(cursor, owner))
    return tuple(member for group in groups for member in group)


def entity_members(cursor: Cursor, owner: str) -> tuple[tree.EntityMember, ...]:
    groups = recovery.braced(cursor, lambda _: _entity_member(cursor, owner))
    return tuple(member for group in groups for member in group)


def _entity_member(cursor: Cursor, owner: str) -> tuple[tree.EntityMember, ...]:
    if cursor.text == "invariant":
        return (rules.invariant(cursor),)
    if cursor.kind == NAME and cursor.peek() == "{":
        if cursor.text != "security":
            worded.meant_word(cursor, cursor.here(), "a block of an entity", ["security"])
        return (rules.security(cursor),)
    return _member(cursor, owner)


def _class_member(cursor: Cursor, owner: str) -> tuple[tree.ClassMember, ...]:
    is_invariant = cursor.text == "invariant" and cursor.peek(2) not in (";", "=", "{", "=>")
    if is_invariant or (cursor.text == "security" and cursor.peek() == "{"):
        message = f"only an entity can have '{cursor.text}'"
        cursor.fail("unknown-member", cursor.here(), message, f"Remove it, or declare '{owner}' as an entity.")
    return _member(cursor, owner)


def _member(cursor: Cursor, owner: str) -> tuple[tree.ClassMember, ...]:
    before = heading(cursor)
    if cursor.accept("new"):
        before = before._replace(modifiers=before.modifiers | {"new"} | _modifiers(cursor))
    if cursor.text in ("entity", "workflow") and cursor.peek() == NAME and cursor.peek(2) in ("{", ":"):
        unsupported.refuse(cursor, "nested type")
    if cursor.kind == NAME and cursor.peek() == "(":
        return (_constructor(cursor, before, owner),)
    return typed_member(cursor, before)


def typed_member(cursor: Cursor, before: Heading) -> tuple[tree.Field | tree.Property | tree.Function, ...]:
    """A function, a property or some fields: all start with a type and a name."""
    if cursor.text == "record" and cursor.peek() in (NAME, "class", "struct") and cursor.peek(2) not in (";", "="):
        unsupported.refuse(cursor, "record")
    _refuse_unsupported(cursor)
    _refuse_misspelt_modifier(cursor)
    written = type_names.type_name(cursor)
    if cursor.kind in ("operator", "this"):
        _refuse_unsupported(cursor)
    if cursor.peek() in ("(", "<"):
        return (functions.function(cursor, *before, written, cursor.identifier()),)
    if cursor.peek() in ("{", "=>"):
        return (_property(cursor, before, written),)
    if cursor.kind == NAME and cursor.peek() == ".":
        hint = "Name it without the interface, and make it public."
        cursor.fail("not-supported", cursor.here(), "explicit interface members are not supported", hint)
    declarators = [statements.declarator(cursor, written)]
    while cursor.accept(","):
        declarators.append(statements.declarator(cursor, written))
    cursor.semicolon()
    span = cursor.span_from(before.first)
    return tuple(
        tree.Field(span, before.attributes, before.modifiers, written, each.name, each.value) for each in declarators
    )


def _refuse_unsupported(cursor: Cursor) -> None:
    if cursor.kind in _UNSUPPORTED:
        unsupported.refuse(cursor, _UNSUPPORTED[cursor.kind])


def _refuse_misspelt_modifier(cursor: Cursor) -> None:
    """`pubic int Count;` has one word too many to be a type and a name."""
    two_names_follow = cursor.peek() == cursor.peek(2) == NAME
    if cursor.kind != NAME or not (two_names_follow or cursor.peek() in tokens.KEYWORDS):
        return
    if not cursor.starts_line(cursor.position + 2) and (
        meant := suggest(cursor.text, _MODIFIERS | _CONTEXTUAL_MODIFIERS | {"invariant"})
    ):
        cursor.fail("unknown-modifier", cursor.here(), f"'{cursor.text}' is not a modifier", f"Did you mean '{meant}'?")


def _constructor(cursor: Cursor, before: Heading, owner: str) -> tree.Constructor:
    name = cursor.identifier()
    if name.text != owner:
        hint = f"Put a type or 'void' before it. A constructor is named '{owner}'."
        cursor.fail("missing-return-type", name.span, f"'{name.text}' has no return type", hint)
    parameters = functions.parameters(cursor)
    chained = _constructor_call(cursor) if cursor.accept(":") else None
    body = functions.body(cursor)
    span = cursor.span_from(before.first)
    return tree.Constructor(span, before.attributes, before.modifiers, name, parameters, chained, body)


def _constructor_call(cursor: Cursor) -> tree.ConstructorCall:
    if cursor.kind not in ("base", "this"):
        cursor.fail_expecting("'base' or 'this'", "Write ': base(arguments)' or ': this(arguments)'.")
    first = cursor.advance()
    arguments = functions.arguments(cursor)
    return tree.ConstructorCall(cursor.span_from(first), "base" if cursor.kinds[first] == "base" else "this", arguments)


def _property(cursor: Cursor, before: Heading, written: tree.Type) -> tree.Property:
    name = cursor.identifier()
    accessors: dict[bool, tree.Accessor] = {}
    value = None
    if cursor.accept("=>"):
        computed = expressions.terminated(cursor)
        accessors[True] = tree.Accessor(computed.span, "get", frozenset(), computed)
    else:
        if cursor.texts[cursor.position + 1] not in _ACCESSORS and cursor.peek() not in _MODIFIERS:
            hint = f"Write '{{ get; set; }}' for a property, or '{name.text}()' for a function."
            cursor.fail("missing-member", name.span, f"'{name.text}' has neither parameters nor accessors", hint)
        for accessor in recovery.braced(cursor, _accessor):
            earlier = accessors.setdefault(accessor.kind == "get", accessor)
            if earlier is not accessor:
                worded.report_repeated(cursor, accessor.span, earlier.span, "a property", accessor.kind)
        if (value := operands.initial_value(cursor, written)) is not None:
            cursor.semicolon()
    getter, setter = accessors.get(True), accessors.get(False)
    span = cursor.span_from(before.first)
    return tree.Property(span, before.attributes, before.modifiers, written, name, getter, setter, value)


def _accessor(cursor: Cursor) -> tree.Accessor:
    first = cursor.position
    modifiers = _modifiers(cursor)
    if cursor.text not in _ACCESSORS:
        cursor.fail_expecting("'get' or 'set'", "A property holds only its accessors.")
    kind = _ACCESSORS[cursor.texts[cursor.advance()]]
    body = functions.optional_body(cursor)
    return tree.Accessor(cursor.span_from(first), kind, modifiers, body)
