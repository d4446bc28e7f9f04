"""What is raised for a project that cannot be used."""

from collections.abc import Sequence

lazy from osyflow.diagnostics import Diagnostic, render


class ProjectError(Exception):
    """The project cannot be found, read or compiled. The message is for the user."""


class CompileError(ProjectError):
    """The program has errors. `diagnostics` holds all of them, and the message shows them."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.diagnostics = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return render(self.diagnostics).rstrip("\n")
