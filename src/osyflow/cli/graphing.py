"""`osy graph`: prints a workflow's state diagram."""

from argparse import Namespace
from pathlib import Path

from osyflow import diagram, project
from osyflow.cli.arguments import UsageError
lazy from osyflow.diagram.svg import Picture


def graph(arguments: Namespace) -> int:
    path, name = arguments.path, arguments.workflow
    if name is None and path.isidentifier() and not Path(path).exists():
        path, name = ".", path
    workflows = project.load(path).program.workflows
    if not workflows:
        raise project.ProjectError("the program has no workflow to draw")
    if name is not None and name not in workflows:
        raise project.ProjectError(f"there is no workflow '{name}'. The program has {', '.join(workflows)}")
    chosen = [diagram.describe(each) for each in workflows.values() if name in (None, each.name)]
    if arguments.format == "dot":
        print("\n\n".join(map(diagram.to_dot, chosen)))
    elif len(chosen) > 1:
        raise UsageError(f"name the workflow to draw: {', '.join(workflows)}")
    elif arguments.format == "mermaid":
        print(diagram.to_mermaid(chosen[0]))
    else:
        # Character references keep the file right whatever the terminal's encoding is.
        print(Picture(chosen[0]).to_svg().encode("ascii", "xmlcharrefreplace").decode())
    return 0
