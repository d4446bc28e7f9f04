"""Which files make up a project, and their text."""

import glob
import marshal
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from osyflow.project import cache
from osyflow.project.errors import ProjectError
from osyflow.project.limits import SOURCE_BYTES, limit
lazy from osyflow.project import stages

MANIFEST = "app.osy"

_MAY_HOLD_APP_BLOCK = re.compile(r"\bapp(\s+[\w@]|\s*/)")


class Files(NamedTuple):
    """`sources` holds each file's text by its path within `folder`, which is as the user wrote it."""

    folder: Path
    sources: dict[str, str]

    def shown(self) -> dict[str, str]:
        """The texts by the paths that messages show: those that lead to them from the working directory."""
        return {str(self.folder / name): text for name, text in self.sources.items()}


def find_files(path: str | os.PathLike[str], *, tests: bool = False) -> Files:
    """Read one file, or a folder's project. Files that only a `tests` glob names are read only with `tests`."""
    path = Path(path)
    try:
        if path.is_dir():
            return Files(path, _read_project(path, tests))
        if not path.exists():
            raise ProjectError(f"{path}: there is no such file or folder")
        if not _is_source(path.name):
            raise ProjectError(f"{path}: a program is a folder, or a file whose name ends in .osy")
        return Files(path.parent, {path.name: _read(path)})
    except OSError as error:
        raise ProjectError(f"{error.filename or path}: {error.strerror}") from error


def default_database(folder: Path) -> str:
    """The URL of the project's own database, whose folder this makes."""
    home = folder.absolute() / ".osy"
    try:
        home.mkdir(mode=0o700, exist_ok=True)  # the database holds the key that signs tokens
    except OSError as error:
        raise ProjectError(f"{home}: {error.strerror}. Name another database with --db.") from error
    return f"sqlite:///{home / 'app.db'}"


def _read_project(folder: Path, with_tests: bool) -> dict[str, str]:
    texts: dict[str, str] = {}

    def text_of(name: str) -> str:
        if name not in texts:
            texts[name] = _read(folder / name)
        return texts[name]

    always = [MANIFEST] if (folder / MANIFEST).exists() else []
    globs = _globs_in(text_of(MANIFEST)) if always else None
    if globs is None:
        for name in _walk(folder):
            if (globs := _globs_in(text_of(name))) is not None:
                always.append(name)
                break
    model_globs, test_globs = globs or ((), ())
    tests = set(_expand(folder, test_globs))
    model = set(_expand(folder, model_globs)) if model_globs else set(_walk(folder)) - tests
    # A file that links make reachable by several paths is still one file.
    chosen = sorted({*always, *model, *(tests if with_tests else ())}, key=len, reverse=True)
    names = sorted({os.path.realpath(folder / name): name for name in chosen}.values())
    if not names:
        raise ProjectError(f"{folder}: no .osy files here. Name a project's folder, or one file.")
    return {name: text_of(name) for name in names}


def _is_source(name: str) -> bool:
    return name.lower().endswith(".osy")


def _walk(folder: Path) -> Iterator[str]:
    """Every source file at any depth, apart from hidden ones and those of projects within this one."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and not os.path.exists(os.path.join(parent, name, MANIFEST))
        )
        for name in sorted(names):
            if _is_source(name) and not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()


def _expand(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        if "\0" in pattern:
            raise ProjectError(f"the glob {pattern!r} in the app block holds a NUL character")
        for name in glob.iglob(pattern, root_dir=folder, recursive=True):
            if _is_source(name) and not (folder / name).is_dir():
                yield Path(name).as_posix()


def _globs_in(text: str) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The `model` and `tests` globs of the file's `app` block, if it has one."""

    def parse() -> bytes:
        return marshal.dumps(stages.on_deep_stack(lambda: stages.read_globs(text)))

    if not _MAY_HOLD_APP_BLOCK.search(text):
        return None
    return marshal.loads(cache.remembered(("globs", text), parse))  # type: ignore[no-any-return]


def _read(path: Path) -> str:
    most = limit(SOURCE_BYTES)
    if path.stat().st_size > most:
        raise ProjectError(f"{path}: the file is over the limit of {most:,} bytes. Split it, or raise {SOURCE_BYTES}.")
    if not path.is_file():
        raise ProjectError(f"{path}: not an ordinary file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ProjectError(f"{path}:{line}: the file is not UTF-8 text. Save it as UTF-8.") from error
