"""The symbols of one version of a project. Its bodies are checked only on demand."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from osyflow.check import symbols
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.passes import check_whole, declare
from osyflow.check.report import Report
from osyflow.diagnostics import Diagnostic, Source, Span, has_errors
from osyflow.emit import refusals
from osyflow.syntax import ParsedFile, tree


class Analysis:
    """Until `finish` it gives errors alone, because a warning may be silenced or may need the whole program."""

    def __init__(self, files: Sequence[ParsedFile]) -> None:
        self._report = Report()
        self._taken = 0
        declarer = Declarer(self._report)
        self.model = declarer.model
        self.checker = declarer.checker
        top = declare(declarer, files)
        self.scopes = {file.source.path: opened.scope for file, opened in zip(files, top.files, strict=True)}
        self.declaration_errors = _errors(self._take_diagnostics())
        self._code_by_piece: dict[Source, list[symbols.Code]] = {}
        for code in self.model.code:
            self._code_by_piece.setdefault(code.syntax.span.source, []).append(code)
        self._body_errors: dict[Source, list[Diagnostic]] = {}

    def check_bodies(self, piece: Source) -> list[Diagnostic]:
        for code in self._code_by_piece.get(piece, ()):
            self.checker.check(code)
        # A constant is checked where it is first used, which may be in another piece.
        for error in _errors(self._take_diagnostics()):
            self._body_errors.setdefault(error.primary.span.source, []).append(error)
        return self._body_errors.setdefault(piece, [])

    def _take_diagnostics(self) -> list[Diagnostic]:
        taken = self._report.diagnostics[self._taken :]
        self._taken += len(taken)
        return taken

    def finish(self) -> Iterator[list[Diagnostic] | None]:
        """Give None after each long pass, and at last what `osy lint` reports."""
        for code in self.model.code:
            self.checker.check(code)
        yield from check_whole(self.model, self._report)
        found = self._report.kept()
        yield found if has_errors(found) else [*found, *refusals(self.model)]

    def code_around(self, path: Sequence[tree.Node]) -> symbols.Code | None:
        """The code that holds the last of these nodes, each of which is the parent of the next."""
        return next((self._code_by_syntax[node] for node in path if node in self._code_by_syntax), None)

    @cached_property
    def _code_by_syntax(self) -> dict[tree.Node, symbols.Code]:
        return {node: code for code in self.model.code for node in (code.syntax, code.chained) if node is not None}

    @cached_property
    def declared(self) -> dict[Span, symbols.Symbol]:
        """Every symbol, by the span of its name."""
        return {symbol.span: symbol for symbol in _symbols(self.model)}


def _errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [each for each in diagnostics if each.severity == "error"]


def _symbols(model: symbols.Model) -> Iterator[symbols.Symbol]:
    pending: list[symbols.Symbol] = [*model.enums, *model.entities, *model.classes, *model.workflows]
    pending += [*model.functions, *model.constants, *model.policies, *model.principals]
    pending += [each for code in model.code for each in (*code.parameters, code.user_parameter) if each is not None]
    for symbol in pending:
        yield symbol
        if isinstance(symbol, symbols.Entity | symbols.Class):
            pending += [method for overloads in symbol.methods.values() for method in overloads]
        match symbol:
            case symbols.Enum():
                pending += symbol.members.values()
            case symbols.Entity():
                for members in (symbol.fields, symbol.collections, symbol.computed, symbol.constants):
                    # The implicit `Id` has its entity's span.
                    pending += [member for member in members.values() if member.span != symbol.span]
            case symbols.Class():
                pending += [*symbol.values.values(), *symbol.constructors]
            case symbols.Workflow():
                pending += [*symbol.events.values(), *symbol.states.values()]
            case symbols.State():
                pending += symbol.slots.values()
            case symbols.Function() | symbols.Event():
                pending += symbol.parameters
