"""A project as the editor has it, and what is known to be wrong with it."""

import gc
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from osyflow.diagnostics import Diagnostic, Source, Span
from osyflow.lsp.analysis import Analysis
from osyflow.lsp.documents import Document
from osyflow.project import find_files
from osyflow.project.files import MANIFEST
from osyflow.syntax import ParsedFile

_SLICE_SECONDS = 0.02
_WORD = re.compile(r"\w+")
_MOST_CLUES = 20


def home_of(file: Path, workspaces: Iterable[Path]) -> Path | None:
    """The folder whose project a file would belong to: the nearest with an `app.osy`, else the nearest workspace."""
    nearest = next((folder for folder in file.parents if (folder / MANIFEST).is_file()), None)
    roots = set(workspaces)
    return nearest or next((folder for folder in file.parents if folder in roots), None)


def read_project(folder: Path) -> dict[str, str]:
    """The texts on disk, tests included, by absolute path."""
    return {os.path.normpath(path): text for path, text in find_files(folder, tests=True).shown().items()}


def _clues(before: set[ParsedFile], after: set[ParsedFile]) -> list[str]:
    """Words that code would hold if the edit mattered to it: those that went, and the changed declarations' names."""
    old, new = (
        {word for piece in changed for word in _WORD.findall(piece.source.text)}
        for changed in (before - after, after - before)
    )
    names = {declaration.name.text for piece in before - after for declaration in piece.declarations}
    return sorted(names | (old - new))[:_MOST_CLUES]


class Project:
    """Every span in `diagnostics` is one of a piece, so it stays right while other pieces change."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self._analysis: Analysis | None = None
        self._pieces: list[ParsedFile] = []
        self._in_bodies: dict[Source, list[Diagnostic]] = {}
        self._unchecked: list[Source] = []
        self._passes: Iterator[list[Diagnostic] | None] = iter(())
        self._only_linted: list[Diagnostic] = []
        self._linted: list[Diagnostic] | None = None

    def update(self, texts: Mapping[str, str]) -> None:
        """Take in the files' texts, and parse what is new."""
        earlier, documents = self.documents, {}
        for path, text in texts.items():
            known = earlier.get(path)
            documents[path] = known if known is not None and known.text == text else Document(path, text, known)
        if list(documents.items()) != list(earlier.items()):
            self.documents, self._analysis, self._linted = documents, None, None

    def analyse(self) -> Analysis:
        """The symbols of the present texts. Declaring them also checks the bodies that are new."""
        if self._analysis is not None:
            return self._analysis
        # Symbols form cycles. Collected here while young, they never add up to a long pause at some later keystroke.
        gc.collect(0)
        analysis = Analysis([document.parsed for document in self.documents.values()])
        pieces = [piece for document in self.documents.values() for piece in document.pieces]
        known, clues = self._in_bodies, _clues(set(self._pieces), set(pieces))
        sources = [piece.source for piece in pieces]
        self._in_bodies = {each: known[each] if each in known else analysis.check_bodies(each) for each in sources}
        # They are taken from the end: first those that the edit may have mended or broken.
        self._unchecked = sorted(
            (each for each in sources if each in known),
            key=lambda each: bool(known[each]) or any(clue in each.text for clue in clues),
        )
        self._only_linted = [each for each in self._only_linted if each.primary.span.source in self._in_bodies]
        self._pieces, self._analysis, self._passes = pieces, analysis, analysis.finish()
        return analysis

    def check_more(self) -> bool:
        """Check some of the bodies that the last edit may have affected. False once there are none left."""
        analysis = self.analyse()
        until = time.monotonic() + _SLICE_SECONDS
        while self._unchecked and time.monotonic() < until:
            piece = self._unchecked.pop()
            self._in_bodies[piece] = analysis.check_bodies(piece)
        return bool(self._unchecked)

    def lint_more(self) -> bool:
        """Run the next pass over the whole program, once `check_more` is done. False when there are none left."""
        self.analyse()
        if self._linted is None:
            # A pass that raised has ended them all, and the early errors are then all there is to show.
            self._linted = next(self._passes, self._early())
            if self._linted is None:
                return True
            early = set(self._early())
            self._only_linted = [each for each in self._linted if each not in early]
        return False

    def _early(self) -> list[Diagnostic]:
        return [*self.analyse().declaration_errors, *(each for found in self._in_bodies.values() for each in found)]

    def diagnostics(self) -> list[Diagnostic]:
        """Until the project is linted again, what only linting finds is kept for the pieces that have not changed."""
        return list(dict.fromkeys([*self._early(), *self._only_linted])) if self._linted is None else self._linted

    def in_file(self, span: Span) -> Span | None:
        """None for a place that is built in, or gone."""
        document = self.documents.get(span.source.path)
        return None if document is None else document.in_file(span)
