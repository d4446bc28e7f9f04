"""`osyflow.open`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from osyflow import project, store
from osyflow.app.application import App
from osyflow.app.externs import Externs
from osyflow.engine import opening
from osyflow.engine.engine import Engine
from osyflow.engine.settings import load_settings
from osyflow.engine.world import World


def open(
    path: str | os.PathLike[str] | project.Compiled = ".",
    db: str | None = None,
    *,
    externs: Mapping[str, Callable[..., Any]] | None = None,
    dispatcher: bool = True,
    deploy: bool = False,
    **settings: Any,
) -> App:
    """Compile a project's folder or one file, and run it on a database.

    `db` is `sqlite:///file` or `postgresql://...`, and defaults to `OSY_DB`, then to `.osy/app.db` in the project.
    `externs` gives a function, `def` or `async def`, for each of the program's externs. Without a `dispatcher`, clocks,
    retries and children are left to other workers. `deploy` lets this source replace the database's version.
    `settings` are those of `engine.settings.Settings`.
    """
    try:
        limits = load_settings(**settings)
    except ValueError as error:
        raise project.ProjectError(str(error)) from None
    compiled = path if isinstance(path, project.Compiled) else project.load(path)
    program, externs = compiled.program, externs or {}
    if missing := [
        name for name in program.externs if not callable(externs.get(name)) and (dispatcher or name in externs)
    ]:
        raise project.ProjectError(
            f"no Python function was given for the extern {', '.join(map(repr, missing))}."
            " Pass it in externs={...}, or for the osy command, define it in the project's externs.py."
        )
    url = db or os.environ.get("OSY_DB")
    opened = store.open(url or project.default_database(compiled.folder))
    try:
        world = World(limits.outside_calls)
        secret = opening.deploy(opened, program, compiled.digest, compiled.sources, world, replace=deploy or not url)
        functions = Externs(externs)
        engine = Engine(program, opened, world, limits, link_secret=secret, externs=functions.bound_to(program.externs))
    except BaseException:
        opened.close()
        raise
    if dispatcher:
        engine.start_dispatcher()
    return App(engine, functions)
