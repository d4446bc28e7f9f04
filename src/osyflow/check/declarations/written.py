"""Small questions about syntax."""

from osyflow.syntax import tree


def dotted_name(written: tree.Expression) -> tuple[str, ...] | None:
    """The parts of `A.B.C`, or None for any other kind of expression."""
    parts = []
    while isinstance(written, tree.MemberAccess) and not written.conditional:
        parts.append(written.name.text)
        written = written.target
    return (written.text, *reversed(parts)) if isinstance(written, tree.Name) else None


def is_broken(written: tree.Node) -> bool:
    """Whether the parser has already reported a mistake in it."""
    return any(
        isinstance(node, tree.ErrorExpression | tree.ErrorType) or (isinstance(node, tree.Identifier) and not node.text)
        for node in tree.walk(written)
    )


def member_name(written: tree.Expression) -> str | None:
    """The `Tag` of `Tag`, `Hive.Tag`, `nameof(Tag)` or `"Tag"`."""
    if isinstance(written, tree.Literal):
        return written.value if isinstance(written.value, str) else None
    parts = dotted_name(written.operand if isinstance(written, tree.NameOf) else written)
    return parts[-1] if parts else None
