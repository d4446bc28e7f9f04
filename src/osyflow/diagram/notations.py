"""A diagram as text for other tools to draw."""

from osyflow.diagram.graph import Diagram, Node

OUTCOME_COLORS = {"success": ("#e6f6ec", "#1b7a43"), "error": ("#fdecea", "#b42318"), "cancel": ("#eef0f3", "#5d6675")}
"""The fill and the line of each kind of terminal."""


def to_mermaid(diagram: Diagram) -> str:
    # States go by number, since a name such as `Note` or `End` would be one of Mermaid's keywords.
    ids = {node.name: "[*]" if node.kind == "start" else f"s{number}" for number, node in enumerate(diagram.nodes)}
    states = [node for node in diagram.nodes if node.kind != "start"]
    lines = [f'state "{node.title}" as {ids[node.name]}' for node in states]
    for arrow in diagram.arrows:
        lines.append(f"{ids[arrow.source]} --> {ids[arrow.target]}{arrow.label and f': {arrow.label}'}")
    for node in states:
        if node.loops:
            lines.append(f"{ids[node.name]} --> {ids[node.name]}: {_loop_label(node)}")
        if node.kind in OUTCOME_COLORS:
            lines += [f"{ids[node.name]} --> [*]", f"class {ids[node.name]} {node.kind}"]
    for kind, (fill, line) in OUTCOME_COLORS.items():
        if any(node.kind == kind for node in states):
            lines.append(f"classDef {kind} fill:{fill},stroke:{line},color:{line}")
    return "\n  ".join([f"---\ntitle: {diagram.name}\n---\nstateDiagram-v2", *lines])


def to_dot(diagram: Diagram) -> str:
    lines = ['node [shape=box, style=rounded, fontname="sans-serif"]', 'edge [fontname="sans-serif", fontsize=11]']
    for node in diagram.nodes:
        lines.append(f'"{node.name}"{_dot_shape(node)}')
        if node.loops:
            lines.append(f'"{node.name}" -> "{node.name}" [label="{_loop_label(node)}"]')
    for arrow in diagram.arrows:
        dashes = ", style=dashed" if arrow.is_timed else ""
        lines.append(f'"{arrow.source}" -> "{arrow.target}" [label="{arrow.label}"{dashes}]')
    return "\n".join([f'digraph "{diagram.name}" {{', *(f"  {line};" for line in lines), "}"])


def _loop_label(node: Node) -> str:
    return ", ".join(cause.text for cause in node.loops)


def _dot_shape(node: Node) -> str:
    if node.kind == "start":
        return " [shape=point, width=0.15]"
    if node.kind == "anywhere":
        return f' [label="{node.title}", style="rounded,dashed"]'
    if node.kind == "state":
        return ""
    fill, line = OUTCOME_COLORS[node.kind]
    return f' [style="rounded,filled", peripheries=2, fillcolor="{fill}", color="{line}"]'
