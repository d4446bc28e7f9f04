"""Finding names in a syntax tree. A path is a declaration, and then each node on the way down to a name."""

from collections.abc import Iterator, Sequence

from osyflow.diagnostics import Span
from osyflow.syntax import ParsedFile, tree

Named = tree.Identifier | tree.Name | tree.NamedType
Path = Sequence[tree.Node]


def text_of(node: Named) -> str:
    return node.name if isinstance(node, tree.NamedType) else node.text


def span_of(node: Named) -> Span:
    """Of the name alone, without its qualifier or type arguments."""
    span, text = node.span, text_of(node)
    index = span.text.partition("<")[0].rfind(text)
    if isinstance(node, tree.Identifier) or index < 0:
        return span
    return Span(span.source, span.start + index, span.start + index + len(text))


def mentions(piece: ParsedFile, word: str) -> Iterator[tuple[Path, Named]]:
    """Each name that ends in `word`, as `RaisePay` does in `Pay`."""
    if word not in piece.source.text:
        return
    path: list[tree.Node] = []
    pending: list[tuple[tree.Node, int]] = [(node, 0) for node in reversed(piece.declarations)]
    while pending:
        node, depth = pending.pop()
        path[depth:] = [node]
        if isinstance(node, Named) and text_of(node).endswith(word):
            yield path[:], node
        pending += [(child, depth + 1) for child in reversed(list(tree.children(node)))]


def around(piece: ParsedFile, offset: int) -> Path:
    """The nodes that hold the offset, outermost first. They end at a name if the offset touches one."""
    best: Path = ()
    pending: list[tuple[tree.Node, int]] = [(node, 0) for node in piece.declarations]
    path: list[tree.Node] = []
    while pending:
        node, depth = pending.pop()
        if not node.span.start <= offset <= node.span.end:
            continue
        path[depth:] = [node]
        if isinstance(node, Named) and span_of(node).start <= offset <= span_of(node).end:
            # In `new { row.Total }` the member's own name is also the last name of its value.
            if not (depth and isinstance(path[-2], tree.AnonymousMember) and path[-2].span.end == node.span.end):
                return path
        elif len(path) > len(best):
            best = path[:]
        pending += [(child, depth + 1) for child in tree.children(node)]
    return best


def innermost[Node: tree.Node](path: Path, kind: type[Node]) -> Node | None:
    return next((node for node in reversed(path) if isinstance(node, kind)), None)
