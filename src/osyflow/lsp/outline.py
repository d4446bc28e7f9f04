"""A file's declarations, as a tree. It needs only syntax."""

from collections.abc import Callable, Iterable

from lsprotocol.types import DocumentSymbol, Range
from lsprotocol.types import SymbolKind as Kind

from osyflow.diagnostics import Span
from osyflow.syntax import tree


def outline(
    nodes: Iterable[tree.Node], range_of: Callable[[Span], Range], nested: bool = False
) -> list[DocumentSymbol]:
    found = []
    for node in nodes:
        entry = _entry(node, nested)
        if entry is None or not entry[0].text:
            continue
        name, kind, detail = entry
        is_code = isinstance(node, tree.Function | tree.Constructor | tree.Property | tree.Arm)
        inner = () if is_code else sorted(tree.children(node), key=lambda child: child.span.start)
        title = f"on {name.text}" if isinstance(node, tree.Arm) else name.text
        whole = Span(node.span.source, min(node.span.start, name.span.start), max(node.span.end, name.span.end))
        children = outline(inner, range_of, nested=True)
        found.append(DocumentSymbol(title, kind, range_of(whole), range_of(name.span), detail, children=children))
    return found


def _entry(node: tree.Node, nested: bool) -> tuple[tree.Identifier, Kind, str] | None:
    match node:
        case tree.Entity():
            return node.name, Kind.Struct, "entity"
        case tree.Class():
            return node.name, Kind.Class, "class"
        case tree.Interface():
            return node.name, Kind.Interface, "interface"
        case tree.Enum():
            return node.name, Kind.Enum, "enum"
        case tree.EnumMember():
            return node.name, Kind.EnumMember, ""
        case tree.Field():
            return node.name, Kind.Constant if "const" in node.modifiers else Kind.Field, node.type.span.text
        case tree.Property():
            return node.name, Kind.Property, node.type.span.text
        case tree.Function():
            detail = f"{node.return_type.span.text} {_listed(node.parameters)}"
            return node.name, Kind.Method if nested else Kind.Function, detail
        case tree.Constructor():
            return node.name, Kind.Constructor, _listed(node.parameters)
        case tree.Policy():
            return node.name, Kind.Boolean, "policy"
        case tree.Principal():
            return node.name, Kind.Constant, "principal"
        case tree.App() | tree.AppSetting():
            return node.name, Kind.Package, "app"
        case tree.Workflow():
            return node.name, Kind.Module, "workflow"
        case tree.State():
            return node.name, Kind.Object, "state"
        case tree.Terminal():
            return node.name, Kind.Object, f"terminal {node.outcome}"
        case tree.Event():
            return node.name, Kind.Event, _listed(node.parameters)
        case tree.Subscribe():
            return node.alias or node.event, Kind.Event, f"subscribe {node.event.text}"
        case tree.Arm():
            return node.trigger, Kind.Method, ""
    return None


def _listed(parameters: Iterable[tree.Parameter]) -> str:
    return f"({', '.join(each.span.text for each in parameters)})"
