"""Planning and applying a deploy, on a database that is empty or has a version."""

import os
import time
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from osyflow.deploys.plans import DeployRefused, Finding, Plan
from osyflow.model.renames import NO_RENAMES
from osyflow.project import Compiled
from osyflow.store import Store, engine_tables, migration
from osyflow.store.layouts import Layout, describe
from osyflow.store.programs import definitions
from osyflow.store.writes import Insert
lazy from osyflow.deploys.deployment import Deployment  # most processes never see a second version

if TYPE_CHECKING:
    from osyflow.store.altering import Alteration
    from osyflow.store.protocol import Viewer


class _Latest(NamedTuple):
    number: int = 0
    digest: str = ""
    secret: str = ""


def _latest(viewer: Viewer) -> _Latest:
    rows = viewer.read(engine_tables.VERSION_GET_LATEST) if viewer.layout() else []
    return _Latest(*rows[0]) if rows else _Latest()


def _prepare(
    store: Store, compiled: Compiled, allow_data_loss: bool, start_existing: bool
) -> tuple[_Latest, Deployment | None, Plan]:
    """Plan against one version, starting again if another deploy lands meanwhile."""
    while True:
        latest = _latest(store)
        try:
            deployment, planned = _plan_over(store, compiled, latest, allow_data_loss, start_existing)
        except Exception:
            if _latest(store) == latest:
                raise
            continue
        if _latest(store) == latest:
            return latest, deployment, planned


def _plan_over(
    store: Store, compiled: Compiled, latest: _Latest, allow_data_loss: bool, start_existing: bool
) -> tuple[Deployment | None, Plan]:
    program = compiled.program
    if not latest.number:
        tables, _ = definitions(program, store.dialect)
        foreign = migration.foreign_tables(store.dialect, store.layout() or Layout(), tables, store.read)
        changes = [f"add entity {name}" for name in program.schema.entities]
        changes += [f"add workflow {name}" for name in program.workflows]
        return None, Plan(0, 1, tuple(changes), refusals=tuple(map(Finding, foreign)))
    version = latest.number + (latest.digest != compiled.digest)
    deployment = Deployment(
        store, program, latest.number, version, allow_data_loss=allow_data_loss, start_existing=start_existing
    )
    return deployment, deployment.plan(store)


def plan(store: Store, compiled: Compiled, *, allow_data_loss: bool = False, start_existing: bool = False) -> Plan:
    """What `apply` would do now. It holds up no other process."""
    return _prepare(store, compiled, allow_data_loss, start_existing)[2]


def apply(store: Store, compiled: Compiled, *, allow_data_loss: bool = False, start_existing: bool = False) -> Plan:
    """Make the program the current version, and give the plan that was followed. Raises `DeployRefused`."""
    while True:
        latest, deployment, planned = _prepare(store, compiled, allow_data_loss, start_existing)
        if planned.refusals:
            raise DeployRefused(planned)
        if planned.version == planned.current and not planned.starting and _has_tables(store, compiled):
            return planned
        if _commit(store, compiled, latest, deployment, planned.version):
            store.announce()
            return planned


def _commit(store: Store, compiled: Compiled, latest: _Latest, deployment: Deployment | None, version: int) -> bool:
    """False, with nothing changed, if another deploy came first."""

    def work(alteration: Alteration) -> bool:
        if _latest(alteration) != latest:
            return False
        if deployment is None:
            alteration.extend(*definitions(compiled.program, store.dialect))
        else:
            deployment.carry_out(alteration)
        if version != latest.number:
            sources = msgspec.json.encode(compiled.sources).decode()
            renames = msgspec.json.encode(deployment.renames if deployment else NO_RENAMES).decode()
            secret = latest.secret or os.urandom(32).hex()
            row = (version, compiled.digest, time.time_ns() // 1000, secret, sources, renames, 0)
            alteration.write([Insert(engine_tables.VERSION, row)])
        return True

    return store.alter(work)


def _has_tables(store: Store, compiled: Compiled) -> bool:
    """The same source may need other tables under a later Osyflow."""
    return store.layout() == describe(store.dialect, *definitions(compiled.program, store.dialect))


def ensure(store: Store, compiled: Compiled, *, replace: bool) -> None:
    """Get the store ready to run this program. Raises `DeployRefused` if that takes a deploy that is not safe.

    Another version is replaced only with `replace`.
    """
    latest = _latest(store)
    if not latest.number:
        _commit(store, compiled, latest, None, 1)
        latest = _latest(store)
    if latest.digest != compiled.digest and not replace:
        headline = "the database has another version than this source. Run osy deploy, or pass --deploy (deploy=True)."
        raise DeployRefused(plan(store, compiled), headline)
    if latest.digest != compiled.digest or not _has_tables(store, compiled):
        apply(store, compiled)
    store.adopt(*definitions(compiled.program, store.dialect))
