"""`osyflow.open`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from osyflow import deploys, project, store
from osyflow.app.application import App
from osyflow.app.externs import Externs
from osyflow.engine.engine import Engine, StepListener
from osyflow.engine.settings import Settings
from osyflow.engine.versions import Version
from osyflow.engine.world import World
from osyflow.model.program import Program
from osyflow.model.renames import Renames
from osyflow.store import engine_tables
from osyflow.store.programs import definitions
from osyflow.store.protocol import Store

_SQLITE = "sqlite:///"
_IN_MEMORY = "sqlite:///:memory:"


class StoredPrograms:
    def compile(self, sources: Mapping[str, str]) -> Program:
        return project.compile_sources(sources).program

    def link_onto(self, sources: Mapping[str, str], current: Program, renames: Renames) -> Program:
        return project.link_onto(sources, current, renames)


def open(
    path: str | os.PathLike[str] | project.Compiled = ".",
    db: str | None = None,
    *,
    externs: Mapping[str, Callable[..., Any]] | None = None,
    dispatcher: bool = True,
    deploy: bool = False,
    stored: bool = False,
    step_listeners: Sequence[StepListener] = (),
    **settings: Any,
) -> App:
    """Compile a project's folder or one file, and run it on a database.

    `db` is `sqlite:///file` or `postgresql://...`, and defaults to `OSY_DB`, then to `.osy/app.db` in the project.
    `externs` gives a function, `def` or `async def`, for each of the program's externs. Without a `dispatcher`, clocks,
    retries and children are left to other workers. `deploy` lets this source replace the database's version, and
    `stored` runs that version without looking at the source. `settings` are those of `engine.settings.Settings`.
    `step_listeners` are told of every step, on the engine's thread.
    """
    try:
        limits = Settings.load(**settings)
    except ValueError as error:
        raise project.ProjectError(str(error)) from None
    given_url, externs = db or os.environ.get("OSY_DB"), externs or {}
    compiled = None if stored else path if isinstance(path, project.Compiled) else project.load(path)
    if compiled is not None:
        _require_externs(compiled.program, externs, dispatcher)
    url = given_url or project.default_database(_folder(compiled or path))
    if stored and url.startswith(_SQLITE) and not Path(url.removeprefix(_SQLITE)).exists():
        raise project.ProjectError(f"there is no database at {url.removeprefix(_SQLITE)}")
    if url.startswith(_SQLITE) and url not in (_SQLITE, _IN_MEMORY):  # later connections must not depend on `os.chdir`
        url = _SQLITE + os.path.abspath(url.removeprefix(_SQLITE))
    opened = store.open(url, lease=limits.lease_seconds)
    try:
        world, functions = World(limits.outside_calls), Externs(externs)
        if compiled is not None:
            deploys.ensure(opened, compiled, replace=deploy or not given_url)
        version, secret = _latest_version(opened, compiled)
        if stored:
            _require_externs(version.program, externs, dispatcher)
        engine = Engine(
            version,
            opened,
            world,
            limits,
            link_secret=secret,
            externs=functions.for_engine(),
            compiler=StoredPrograms(),
            connect=None if url == _IN_MEMORY else partial(store.open, url),
        )
    except BaseException:
        opened.close()
        raise
    engine.step_listeners += step_listeners
    if dispatcher:
        engine.start_dispatcher()
    return App(engine, functions, url)


def _folder(path: str | os.PathLike[str] | project.Compiled) -> Path:
    if isinstance(path, project.Compiled):
        return path.folder
    return Path(path) if Path(path).is_dir() else Path(path).parent


def _require_externs(program: Program, externs: Mapping[str, Any], dispatcher: bool) -> None:
    """A dispatcher that lacked one would use up the attempts of steps that other workers could do."""
    missing = [name for name in program.externs if not callable(externs.get(name)) and (dispatcher or name in externs)]
    if missing:
        raise project.ProjectError(
            f"no Python function was given for the extern {', '.join(map(repr, missing))}."
            " Pass it in externs={...}, or for the osy command, define it in the project's externs.py."
        )


def _latest_version(opened: Store, compiled: project.Compiled | None) -> tuple[Version, str]:
    """The version to run, and the database's secret."""
    if compiled is None and not opened.is_prepared():
        raise project.ProjectError("nothing has been deployed to this database. Run: osy deploy")
    [(number, digest, secret)] = opened.read(engine_tables.VERSION_GET_LATEST)
    if compiled is not None and compiled.digest == digest:
        return Version(number, compiled.program, opened.dialect), secret
    [(sources,)] = opened.read(engine_tables.VERSION_GET_SOURCES, (number,))
    program = StoredPrograms().compile(msgspec.json.decode(sources))
    opened.adopt(*definitions(program, opened.dialect))
    return Version(number, program, opened.dialect), secret
