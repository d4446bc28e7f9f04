"""Blocks whose members each start with one of a few words, in any order: workflows, states, `security`, `app`."""

from collections.abc import Callable, Collection
from typing import Any

from osyflow.diagnostics import Label, Span, suggest
from osyflow.syntax import expressions, functions, recovery, tokens, tree
from osyflow.syntax.cursor import Abandoned, Cursor


class Member[T]:
    """One kind of member of one block, and what was found of it.

    `parse` starts at the word. If the member is `attributed`, it starts at the attributes before the word.
    """

    def __init__(
        self, word: str, parse: Callable[[Cursor], T], *, repeats: bool = False, attributed: bool = False
    ) -> None:
        self.word = word
        self.parse = parse
        self.repeats = repeats
        self.attributed = attributed
        self.found: list[T] = []
        self.first_seen: Span | None = None

    @property
    def first(self) -> T | None:
        return self.found[0] if self.found else None


def setting(word: str) -> Member[tree.Expression]:
    """`Word = expression;`"""
    return Member(word, setting_value)


def setting_value(cursor: Cursor) -> tree.Expression:
    word = cursor.texts[cursor.advance()]
    cursor.expect("=", f"Write '{word} = value;'.")
    return expressions.terminated(cursor)


def read(cursor: Cursor, owner: str, *members: Member[Any], required: Collection[Member[Any]] = ()) -> None:
    """Read a braced block into `members`. `owner` names the block in messages, as in "a state"."""
    by_word = {member.word: member for member in members}
    heading, mistakes = cursor.token_span(cursor.position - 1), cursor.mistakes
    recovery.braced(cursor, lambda _: _read_member(cursor, owner, by_word))
    # After a mistake in the block, the member that seems to be missing may be the one that was lost.
    if cursor.mistakes == mistakes:
        for member in required:
            if member.first_seen is None:
                report_missing(cursor, heading, owner, member.word)


def report_missing(cursor: Cursor, heading: Span, owner: str, word: str) -> None:
    cursor.reporter.error("missing-member", heading, f"{owner} needs '{word}'", f"Add '{word} = ...'.")


def report_repeated(cursor: Cursor, span: Span, earlier: Span, owner: str, word: str) -> None:
    related = (Label(earlier, "first given here"),)
    cursor.report("repeated-member", span, f"{owner} takes only one '{word}'", "Keep one of them.", related)


def meant_word(cursor: Cursor, span: Span, what: str, known: Collection[str], code: str = "unknown-member") -> str:
    """Report that the word at `span` is not `what`, and give the word that was meant. Abandon if there is none."""
    message = f"'{span.text}' is not {what}"
    meant = suggest(span.text, known)
    cursor.report(code, span, message, f"Did you mean '{meant}'?" if meant else _choices(known))
    if meant is None:
        raise Abandoned
    return meant


def _choices(known: Collection[str]) -> str:
    return "Write one of: " + ", ".join(f"'{word}'" for word in known) + "."


def _read_member(cursor: Cursor, owner: str, by_word: dict[str, Member[Any]]) -> None:
    first = cursor.position
    word = _after_attributes(cursor)
    if cursor.kinds[word] != tokens.NAME and cursor.kinds[word] not in tokens.KEYWORDS:
        functions.attributes(cursor)
        cursor.fail_expecting(f"a member of {owner}", _choices(by_word))
    span = cursor.token_span(word)
    member = by_word.get(span.text) or by_word[meant_word(cursor, span, f"a member of {owner}", by_word)]
    if word != first and not member.attributed:
        cursor.report("misplaced-attribute", cursor.here(), f"'{member.word}' takes no attributes", "Remove them.")
        cursor.seek(word)
    if member.first_seen is not None and not member.repeats:
        report_repeated(cursor, span, member.first_seen, owner, member.word)
    member.first_seen = member.first_seen or span
    member.found.append(member.parse(cursor))


def _after_attributes(cursor: Cursor) -> int:
    index = cursor.position
    while cursor.kinds[index] == "[" and index in cursor.partners:
        index = cursor.partners[index] + 1
    return index
