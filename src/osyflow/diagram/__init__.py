"""A workflow's state diagram, as Mermaid, DOT or SVG.

It works from a compiled `Workflow` alone, and never opens a database or starts another program.
"""

from osyflow.diagram.graph import Arrow, Diagram, Node, describe
from osyflow.diagram.notations import to_dot, to_mermaid

__all__ = ["Arrow", "Diagram", "Node", "describe", "to_dot", "to_mermaid"]
