"""Finding what lies on a cycle of a graph."""

from collections.abc import Callable, Hashable, Iterable, Iterator


def cycles[Node: Hashable](nodes: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """Each strongly connected component that has a cycle, in the order of discovery: Tarjan's method, unrolled."""
    index: dict[Node, int] = {}
    lowest: dict[Node, int] = {}  # holds just the nodes that are in no component yet, oldest first
    looped: set[Node] = set()
    for start in nodes:
        if start in index:
            continue
        index[start] = lowest[start] = len(index)
        path = [(start, iter(successors(start)))]
        while path:
            node, pending = path[-1]
            for successor in pending:
                if successor not in index:
                    index[successor] = lowest[successor] = len(index)
                    path.append((successor, iter(successors(successor))))
                    break
                if successor in lowest:
                    lowest[node] = min(lowest[node], index[successor])
                if successor == node:
                    looped.add(node)
            else:
                path.pop()
                if lowest[node] < index[node]:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
                    continue
                component = []
                while node in lowest:
                    component.append(lowest.popitem()[0])
                if len(component) > 1 or node in looped:
                    yield component[::-1]
