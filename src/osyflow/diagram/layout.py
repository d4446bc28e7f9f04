"""Places a diagram's boxes in layers, top to bottom, and finds each arrow's way between them.

An arrow's label is a vertex of its own, so the layout leaves room for it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout, VertexViewer
from msgspec import Struct

from osyflow.diagram.graph import ANYWHERE, START, Arrow, Diagram, Node

Point = tuple[float, float]
Size = tuple[float, float]

MARGIN = 12
_ACROSS, _DOWN = 18, 28
_ORDERING_ROUNDS = 4


class Box(Struct):
    """`x` and `y` are its middle."""

    x: float
    y: float
    width: float
    height: float


class Route(Struct):
    """`points` go from source to target. The stretches between them are upright and curved by turns."""

    label: Box
    points: list[Point]


class Layout(Struct):
    width: float
    height: float
    boxes: dict[str, Box]
    routes: dict[Arrow, Route]


class _Layers(SugiyamaLayout):  # type: ignore[misc]
    def rank_all(self, roots: list[Any], optimize: bool = False) -> None:
        """Sink "any state" to just above what it leads to, or its arrows would run the length of the diagram."""
        super().rank_all(roots, optimize)
        for root in (each for each in roots if each.data == ANYWHERE):
            targets = [target for label in root.N(+1) for target in label.N(+1)]
            own = [target for target in targets if len(target.e) == 1]
            rank = min((self.grx[target].rank for target in targets if target not in own), default=2)
            for vertices, height in ((own, 0), (root.N(+1), 1), ([root], 2)):
                for vertex in vertices:
                    self.layers[self.grx[vertex].rank].remove(vertex)
                    self.grx[vertex].rank = rank - height
                    self.layers[rank - height].append(vertex)


def lay_out(diagram: Diagram, node_size: Callable[[Node], Size], label_size: Callable[[Arrow], Size]) -> Layout:
    nodes = {node.name: _vertex(node.name, node_size(node)) for node in diagram.nodes}
    labels = {arrow: _vertex(arrow, label_size(arrow)) for arrow in diagram.arrows}
    upward = set(_returning(diagram))
    halves = {}
    for arrow, label in labels.items():
        upper, lower = (arrow.target, arrow.source) if arrow in upward else (arrow.source, arrow.target)
        halves[arrow] = Edge(nodes[upper], label), Edge(label, nodes[lower])
    graph = Graph([*nodes.values(), *labels.values()], [edge for pair in halves.values() for edge in pair])

    boxes: dict[Any, Box] = {}
    bands: dict[Any, tuple[float, float]] = {}
    bends: dict[Any, list[Any]] = defaultdict(list)
    right = float(MARGIN)
    for component in graph.C:
        placed = _place(component)
        shift = right - min(each.view.xy[0] - each.view.w / 2 for layer in placed.layers for each in layer)
        for layer in placed.layers:
            reach = max(each.view.h for each in layer) / 2
            for each in layer:
                x, y = each.view.xy[0] + shift, each.view.xy[1] + MARGIN
                boxes[each], bands[each] = Box(x, y, each.view.w, each.view.h), (y - reach, y + reach)
                right = max(right, x + each.view.w / 2 + _ACROSS)
        bends.update((edge, [ranks[rank] for rank in sorted(ranks)][1:-1]) for edge, ranks in placed.ctrls.items())

    chains = {arrow: [a.v[0], *bends[a], labels[arrow], *bends[b], b.v[1]] for arrow, (a, b) in halves.items()}
    exits, entries = _ports(chains, boxes, 0, 1), _ports(chains, boxes, -1, -2)
    routes = {}
    for arrow, (first, *between, last) in chains.items():
        points = [(exits[arrow], boxes[first].y + boxes[first].height / 2), (exits[arrow], bands[first][1])]
        points += [(boxes[each].x, y) for each in between for y in bands[each]]
        points += [(entries[arrow], bands[last][0]), (entries[arrow], boxes[last].y - boxes[last].height / 2)]
        routes[arrow] = Route(boxes[labels[arrow]], points[::-1] if arrow in upward else points)
    height = max(bottom for _, bottom in bands.values()) + MARGIN
    return Layout(right - _ACROSS + MARGIN, height, {name: boxes[each] for name, each in nodes.items()}, routes)


def _vertex(data: object, size: Size) -> Any:
    vertex = Vertex(data)
    vertex.view = VertexViewer(*size)
    return vertex


def _place(component: Any) -> _Layers:
    placed = _Layers(component)
    placed.xspace, placed.yspace, placed.dw, placed.dh = _ACROSS, _DOWN, 0, 0
    placed.init_all(inverted_edges=[])
    placed.draw(_ORDERING_ROUNDS)
    return placed


def _returning(diagram: Diagram) -> Iterator[Arrow]:
    """The arrows to draw upwards, so that the rest have no cycle. States tend to be written in a run's order."""
    first = [START, ANYWHERE, *(arrow.target for arrow in diagram.arrows if arrow.source == START)]
    places = {name: place for place, name in enumerate(dict.fromkeys([*first, *(node.name for node in diagram.nodes)]))}
    below: dict[str, set[str]] = defaultdict(set)
    for arrow in sorted(diagram.arrows, key=lambda arrow: places[arrow.source] - places[arrow.target]):
        pending = [arrow.target] if places[arrow.source] > places[arrow.target] else []
        reached = set(pending)
        for name in pending:
            pending += (new := below[name] - reached)
            reached |= new
        if arrow.source in reached:
            yield arrow
        else:
            below[arrow.source].add(arrow.target)


def _ports(chains: dict[Arrow, list[Any]], boxes: dict[Any, Box], end: int, beside: int) -> dict[Arrow, float]:
    """Where each arrow meets the box at one of its ends: spread along the side, in an order that crosses nothing."""
    meeting: dict[Any, list[Arrow]] = defaultdict(list)
    for arrow in sorted(chains, key=lambda arrow: boxes[chains[arrow][beside]].x):
        meeting[chains[arrow][end]].append(arrow)
    ports: dict[Arrow, float] = {}
    for vertex, arrows in meeting.items():
        box = boxes[vertex]
        gap = min(28, box.width * 0.7 / len(arrows))
        ports |= {arrow: box.x + gap * (place - (len(arrows) - 1) / 2) for place, arrow in enumerate(arrows)}
    return ports
