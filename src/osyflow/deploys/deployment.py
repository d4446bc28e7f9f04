"""One deploy over a stored version: its plan, and the statements that carry it out."""

from collections.abc import Iterator
from functools import reduce

import msgspec

from osyflow import project
from osyflow.deploys.changes import describe_changes
from osyflow.deploys.defaults import Defaults
from osyflow.deploys.evaluating import Evaluation
from osyflow.deploys.matching import Matching, family_types
from osyflow.deploys.names import Naming, former_name
from osyflow.deploys.plans import DeployRefused, Finding, Plan
from osyflow.deploys.rows import RowChecks, find_losses, report
from osyflow.deploys.runs import RunSurvey
from osyflow.engine.world import World
from osyflow.model.program import Program, Workflow
from osyflow.model.renames import NO_RENAMES, Renames
from osyflow.store import deploy_queries as queries
from osyflow.store import engine_tables, migration, previews
from osyflow.store.altering import Alteration
from osyflow.store.carrying import Carry
from osyflow.store.layouts import Layout, describe
from osyflow.store.programs import definitions
from osyflow.store.protocol import Viewer


class Deployment:
    """From version `current` to the program. All that has to be compiled is, before `carry_out` holds anyone back."""

    def __init__(
        self,
        viewer: Viewer,
        program: Program,
        current: int,
        version: int,
        *,
        allow_data_loss: bool,
        start_existing: bool,
    ) -> None:
        self._current, self._version = current, version
        self._allow_data_loss, self._start_existing = allow_data_loss, start_existing
        self._world = World()
        self._new = self._old = program
        if version != current:
            [(sources,)] = viewer.read(engine_tables.VERSION_GET_SOURCES, (current,))
            self._old = project.compile_sources(msgspec.json.decode(sources)).program
        texts = viewer.read(engine_tables.VERSION_LIST_RENAMES, (current,))
        earlier = reduce(Renames.then, (msgspec.json.decode(text, type=Renames) for (text,) in texts), NO_RENAMES)
        self._naming = Naming(self._old, program, earlier)
        self.renames = self._naming.renames
        self._layout = viewer.layout() or Layout()
        self._tables, self._triggers = definitions(program, viewer.dialect)
        self._matching = Matching(self._old.schema, program.schema, self.renames)
        self._defaults = Defaults(self._matching)
        self._defaults.compute(self._preview(viewer), viewer)
        self._checks = RowChecks(self._old, program, self._matching, self._defaults)
        self._survey = RunSurvey(self._old, program, self._naming)
        self._changes = tuple(describe_changes(self._old, program, self._matching))

    def _carries(self) -> dict[str, Carry]:
        engine = migration.carry_by_name(self._layout, engine_tables.TABLES)
        return engine | self._matching.carries(self._defaults.value_of)

    def _preview(self, viewer: Viewer) -> Evaluation:
        preview = previews.Preview(viewer, self._layout, self._tables, self._carries())
        return Evaluation(self._new, preview, self._world)

    def plan(self, viewer: Viewer, *, whole: bool = True) -> Plan:
        """Unless it is `whole`, it has only what could stop the deploy."""
        foreign = migration.foreign_tables(viewer.dialect, self._layout, self._tables, viewer.read)
        refusals = [*self._naming.refusals, *self._defaults.refusals, *map(Finding, foreign)]
        if refusals:
            return Plan(self._current, self._version, self._changes, refusals=tuple(refusals))
        evaluation = self._preview(viewer)
        losses = tuple(find_losses(self._matching, viewer)) if whole or not self._allow_data_loss else ()
        if not self._allow_data_loss:
            advice = "; say [RenamedFrom] if it is renamed, or else pass --allow-data-loss"
            refusals = [msgspec.structs.replace(loss, message=loss.message + advice) for loss in losses]
        refusals += self._checks.find(viewer, evaluation)
        groups, stranded = self._survey.survey(viewer, self._version, whole=whole)
        idle = tuple(self._never_started(evaluation.store)) if whole else ()
        return Plan(
            self._current,
            self._version,
            self._changes,
            moving=tuple(group for group in groups if not group.reason),
            staying=tuple(group for group in groups if group.reason),
            losses=losses if self._allow_data_loss else (),
            starting=idle if self._start_existing else (),
            unstarted=() if self._start_existing else idle,
            refusals=(*refusals, *stranded),
        )

    def _autostarting(self) -> list[Workflow]:
        return [workflow for workflow in self._new.workflows.values() if workflow.autostart]

    def _never_started(self, preview: Viewer) -> Iterator[Finding]:
        for workflow in self._autostarting():
            former, entity = former_name(self.renames.workflows, workflow.name), workflow.entity
            before = self._old.workflows.get(former)
            if self._start_existing or before is None or not before.autostart:
                condition = queries.is_never_started(preview.dialect, former)
                rows = previews.find_rows(preview, entity.table, family_types(entity), condition)
                proviso = "" if workflow.autostart is True else ", where its Autostart holds"
                yield from report(f"{workflow.name} on {entity.name}{proviso}", rows)

    def carry_out(self, alteration: Alteration) -> None:
        """Check again, since writers have gone on since the plan was made, and then change the tables."""
        alteration.stop_writes(self._affected_tables(alteration))
        plan = self.plan(alteration, whole=False)
        if plan.refusals:
            raise DeployRefused(plan)
        evaluation = Evaluation(self._new, alteration, self._world)
        alteration.migrate(
            self._tables, self._triggers, self._carries(), lambda: self._defaults.fill(evaluation, alteration, plan)
        )
        self._rename_in_runs(alteration)
        for workflow in self._autostarting() if self._start_existing else ():
            entity, kind = workflow.entity, "start" if workflow.autostart is True else "consider"
            starts = queries.start_existing(alteration.dialect, workflow.name, entity.table, family_types(entity), kind)
            alteration.read(starts, (self._world.now(),))

    def _affected_tables(self, viewer: Viewer) -> list[str]:
        """The deploy waits for other tools' transactions on these, and on no others."""
        old, new = self._layout.tables, describe(viewer.dialect, self._tables, ()).tables
        checked = self._checks.tables(viewer)
        return [name for name in old if old[name].entity and (old[name] != new.get(name) or name in checked)]

    def _rename_in_runs(self, alteration: Alteration) -> None:
        renames = self.renames
        for names in renames.workflows.items():
            for sql in queries.RENAME_WORKFLOW:
                alteration.read(sql, names)
        for name, workflow in self._new.workflows.items():
            for names in renames.members.get(workflow.enum.__qualname__, {}).items():
                for sql in queries.RENAME_STATE:
                    alteration.read(sql, (name, *names))
            for names in renames.events.get(name, {}).items():
                alteration.read(queries.RENAME_SLOT, (name, *names))
