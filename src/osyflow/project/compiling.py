"""Sources to a program, through the cache."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from osyflow.project import cache
from osyflow.project.files import Files, find_files
from osyflow.project.limits import NESTING, limit
lazy from osyflow.linker import link
lazy from osyflow.project import stages

if TYPE_CHECKING:
    from osyflow.diagnostics import Diagnostic
    from osyflow.model.program import Program


class Compiled(NamedTuple):
    """A program of its own, whose statics no other shares.

    `sources` holds each file's text by its path within `folder`. `digest` is a hash of those alone, so it is the same
    wherever the project lies.
    """

    program: Program
    sources: dict[str, str]
    digest: str
    folder: Path


def load(path: str | os.PathLike[str], *, tests: bool = False) -> Compiled:
    """Compile a project's folder or one file. Raises `ProjectError`, which for a faulty program is `CompileError`."""
    return compile_files(find_files(path, tests=tests), tests=tests)


def compile_sources(sources: Mapping[str, str], *, tests: bool = False) -> Compiled:
    """Compile texts that are given by path. Each path should end in `.osy`, or stack traces will leave it out."""
    return compile_files(Files(Path(), dict(sorted(sources.items()))), tests=tests)


def compile_files(files: Files, *, tests: bool = False) -> Compiled:
    shown = files.shown()

    def translate() -> bytes:
        return stages.on_deep_stack(lambda: stages.translate(shown, tests))

    inputs = chain(("program", str(tests), str(limit(NESTING))), *shown.items())
    program = link(cache.remembered(inputs, translate))
    return Compiled(program, files.sources, cache.digest(chain(*files.sources.items())), files.folder)


def diagnose(files: Files) -> list[Diagnostic]:
    """Every error and warning, in source order."""
    return stages.on_deep_stack(lambda: stages.diagnose(files.shown()))
