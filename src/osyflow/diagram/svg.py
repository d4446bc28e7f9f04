"""A diagram as SVG.

Colors are attributes, so the picture stands alone. Every part also has a class, so a page's stylesheet can take over.
"""

from collections.abc import Collection, Iterator, Mapping
from html import escape
from unicodedata import east_asian_width

from msgspec import Struct

from osyflow.diagram.graph import ANYWHERE, Arrow, Cause, Diagram, Node
from osyflow.diagram.layout import Box, Point, Route, Size, lay_out
from osyflow.diagram.notations import OUTCOME_COLORS

_TITLE, _SMALL, _LINE = 13.5, 11.5, 16
_HEAD = 7
_NOTE_WIDTH = 132
_INK, _FAINT, _WIRE, _PAPER = "#1c2230", "#5d6675", "#8d96a5", "#ffffff"
_CAUSE_COLORS = {"event": "#3d47c2", "clock": "#8a5a00", "fault": "#b42318", "automatic": _FAINT}


class Mark(Struct, frozen=True):
    """What a page adds to one state. `badge` is a count on its corner, and `alert` one of what is wrong."""

    classes: str = ""
    link: str = ""
    note: str = ""
    badge: str = ""
    alert: str = ""


class Picture:
    """A diagram that has been laid out once, and can be drawn many times. `with_notes` leaves a line for each note."""

    def __init__(self, diagram: Diagram, *, with_notes: bool = False) -> None:
        self.diagram = diagram
        self._with_notes = with_notes
        self._layout = lay_out(diagram, self._node_size, _label_size)

    def _node_size(self, node: Node) -> Size:
        if node.kind == "start":
            return 14, 14
        has_note = self._with_notes and node.kind == "state"
        widths = [_width(node.title, _TITLE) + 36, *(_width(_loop(cause), _SMALL) + 24 for cause in node.loops)]
        return max(_NOTE_WIDTH if has_note else 92, *widths), 38 + _LINE * (len(node.loops) + has_note)

    def to_svg(self, marks: Mapping[str, Mark] | None = None, moves: Collection[tuple[str, str]] = ()) -> str:
        """`moves` are the pairs of states that a run has gone between. Their arrows get the class `taken`."""
        layout, marks = self._layout, marks or {}
        direct = {(arrow.source, arrow.target) for arrow in layout.routes}
        taken = {move if move in direct else (ANYWHERE, move[1]) for move in moves}
        arrows = sorted(layout.routes.items(), key=lambda each: (each[0].source, each[0].target) in taken)
        width, height = round(layout.width), round(layout.height)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="diagram" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="Inter, system-ui, sans-serif" text-anchor="middle"'
            f' role="group" aria-label="The states of {escape(self.diagram.name)}">',
            f'<rect class="paper" width="100%" height="100%" fill="{_PAPER}"/>',
        ]
        for arrow, route in arrows:
            parts += _arrow(arrow, route, (arrow.source, arrow.target) in taken)
        for node in self.diagram.nodes:
            parts += _node(node, layout.boxes[node.name], marks.get(node.name, Mark()))
        return "\n".join([*parts, "</svg>"])


def _width(text: str, size: float) -> float:
    """An estimate, on the generous side, since the reader's font is not known."""
    ems = (1 if east_asian_width(each) in "WF" or each in "MWmw" else 0.7 if each.isupper() else 0.56 for each in text)
    return size * sum(ems)


def _loop(cause: Cause) -> str:
    return f"↺ {cause.text}"


def _label_size(arrow: Arrow) -> Size:
    return max((_width(cause.text, _SMALL) + 6 for cause in arrow.causes), default=0), _LINE * len(arrow.causes)


def _text(x: float, y: float, classes: str, color: str, text: str, size: float = _SMALL, weight: int = 400) -> str:
    """`y` is the middle of the line."""
    place = f'x="{x:.1f}" y="{y + size * 0.35:.1f}"'
    style = f'fill="{color}" font-size="{size}" font-weight="{weight}"'
    return f'<text class="{classes}" {place} {style}>{escape(text)}</text>'


def _rectangle(box: Box, classes: str, radius: float, paint: str = "") -> str:
    corner = f'x="{box.x - box.width / 2:.1f}" y="{box.y - box.height / 2:.1f}"'
    return f'<rect class="{classes}" {corner} width="{box.width:.1f}" height="{box.height:.1f}" rx="{radius}" {paint}/>'


def _path(points: list[Point]) -> str:
    commands = ["M{:.1f} {:.1f}".format(*points[0])]
    for index in range(1, len(points)):
        (x0, y0), (x1, y1) = points[index - 1], points[index]
        middle = (y0 + y1) / 2
        commands.append(
            f"V{y1:.1f}" if index % 2 else f"C{x0:.1f} {middle:.1f} {x1:.1f} {middle:.1f} {x1:.1f} {y1:.1f}"
        )
    return "".join(commands)


def _arrow(arrow: Arrow, route: Route, taken: bool) -> Iterator[str]:
    *way, (_, bend), (x, tip) = route.points
    downward = tip > way[0][1]
    neck = tip - _HEAD if downward else tip + _HEAD
    points = [*way, (x, min(bend, neck) if downward else max(bend, neck)), (x, neck)]
    dashes = ' stroke-dasharray="5 4"' if arrow.is_timed else ""
    yield f'<g class="arrow{" taken" * taken}" data-from="{escape(arrow.source)}" data-to="{escape(arrow.target)}">'
    yield f'<path class="wire" d="{_path(points)}" fill="none" stroke="{_WIRE}" stroke-width="1.3"{dashes}/>'
    yield f'<path class="head" d="M{x - 4:.1f} {neck:.1f}h8L{x:.1f} {tip:.1f}z" fill="{_WIRE}"/>'
    label = route.label
    if arrow.causes:
        yield _rectangle(label, "paper", 4, f'fill="{_PAPER}"')
    for place, cause in enumerate(arrow.causes):
        y = label.y - label.height / 2 + _LINE * (place + 0.5)
        yield _text(label.x, y, f"cause {cause.kind}", _CAUSE_COLORS[cause.kind], cause.text)
    yield "</g>"


def _node(node: Node, box: Box, mark: Mark) -> Iterator[str]:
    if node.kind == "start":
        yield f'<circle class="start {mark.classes}" cx="{box.x:.1f}" cy="{box.y:.1f}" r="7" fill="{_INK}"/>'
        if mark.note:
            yield _text(box.x + 12 + _width(mark.note, _SMALL) / 2, box.y, f"aside {mark.classes}", _FAINT, mark.note)
        return
    fill, line = OUTCOME_COLORS.get(node.kind, (_PAPER, _WIRE))
    ended, top = node.kind in OUTCOME_COLORS, box.y - box.height / 2
    dashes = ' stroke-dasharray="3 3"' if node.kind == "anywhere" else ""
    tag, link = ("a", f' href="{escape(mark.link)}"') if mark.link else ("g", "")
    yield f'<{tag} class="node {node.kind} {mark.classes}" data-state="{escape(node.name)}"{link}>'
    yield _rectangle(box, "box", 19 if ended else 9, f'fill="{fill}" stroke="{line}" stroke-width="1.3"{dashes}')
    yield _text(box.x, top + 19, "title", line if ended else _INK, node.title, _TITLE, 600)
    for place, text in enumerate(filter(None, [mark.note, *map(_loop, node.loops)])):
        yield _text(box.x, top + 21 + _LINE * (place + 1), "note", _FAINT, text)
    for classes, text, side in (("badge", mark.badge, 1), ("badge alert", mark.alert, -1)):
        if text:
            width = max(20, _width(text, _SMALL) + 12)
            pill = Box(box.x + side * (box.width / 2 - width / 2 + 7), top, width, 19)
            number = _text(pill.x, top, "number", _PAPER, text, weight=600)
            yield f'<g class="{classes}">{_rectangle(pill, "pill", 9.5)}{number}</g>'
    yield f"</{tag}>"
