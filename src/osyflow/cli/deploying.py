"""`osy deploy`, and the deploys that `osy serve --reload` makes."""

import sys
import threading
from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

import osyflow
from osyflow import deploys, project, store
from osyflow.cli.arguments import SQLITE
from osyflow.cli.output import complain, show_diagnostics, show_json
from osyflow.cli.watching import saves
from osyflow.project.externs import EXTERNS
from osyflow.store.errors import StoreError

if TYPE_CHECKING:
    from osyflow.app import App


def deploy(arguments: Namespace) -> int:
    compiled = project.load(arguments.path)
    url = arguments.db or project.default_database(compiled.folder)
    is_missing = url.startswith(SQLITE) and not Path(url.removeprefix(SQLITE)).exists()
    with closing(store.open_throwaway() if arguments.plan and is_missing else store.open(url)) as opened:
        try:
            plan = (deploys.plan if arguments.plan else deploys.apply)(
                opened, compiled, allow_data_loss=arguments.allow_data_loss, start_existing=arguments.start_existing
            )
        except deploys.DeployRefused as refused:
            plan = refused.plan
    applied = not (arguments.plan or plan.refusals)
    if arguments.json:
        show_json({"ok": not plan.refusals, "applied": applied, **msgspec.to_builtins(plan)})
    else:
        print(plan)
    sys.stdout.flush()
    if plan.refusals:
        complain(
            "this deploy would be refused." if arguments.plan else "the deploy is refused, and nothing has changed."
        )
        return 1
    if applied and plan.moving:
        complain(f"version {plan.version} is live. Moving its runs; if this is cut short, the workers go on with it.")
        with osyflow.open(compiled.folder, db=url, dispatcher=False, stored=True) as app:
            app.move_runs()
    if applied and not arguments.json:
        print(f"\nVersion {plan.version} is deployed.")
    return 0


@contextmanager
def reloading(app: App, path: str, compiled: project.Compiled) -> Iterator[None]:
    """Meanwhile, deploy the project whenever its source is saved."""
    stop = threading.Event()
    watcher = threading.Thread(target=_watch, args=(app, path, compiled, stop), name="osyflow-reload", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


def _watch(app: App, path: str, compiled: project.Compiled, stop: threading.Event) -> None:
    externs, tried = compiled.program.externs.keys(), compiled.sources
    for names in saves(path, stop):
        if EXTERNS in names:
            complain(f"{EXTERNS} has changed. Restart the server to load it.")
        try:
            if (sources := project.find_files(path).sources) != tried:
                tried = sources
                _redeploy(app, project.load(path), externs)
        except project.CompileError as error:
            show_diagnostics(error.diagnostics, sys.stderr)
            complain("still serving the last good version.")
        except (project.ProjectError, StoreError) as error:
            complain(str(error))
            complain("still serving the last good version.")


def _redeploy(app: App, compiled: project.Compiled, externs: Collection[str]) -> None:
    if missing := [name for name in compiled.program.externs if name not in externs]:
        raise project.ProjectError(f"the extern '{missing[0]}' is new. Define it in {EXTERNS}, and restart the server.")
    with closing(app.connect()) as connection:
        plan = deploys.apply(connection, compiled)
    app.submit_work(lambda _: app.engine.versions.refresh()).result()
    complain(f"{plan}\n")
    complain(f"now serving version {plan.version}.")
