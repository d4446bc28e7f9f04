"""Which live runs fit a new version, and whether the others can go on under its schema."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from osyflow import project
from osyflow.deploys.names import Naming, former_name
from osyflow.deploys.plans import Finding, RunGroup
from osyflow.deploys.rows import report
from osyflow.engine import renaming
from osyflow.engine.fitting import refit
from osyflow.engine.records import NO_WORKFLOW, Run, run_from_row
from osyflow.library.values import EMPTY_GUID
from osyflow.model.program import Program
from osyflow.store import deploy_queries as queries
from osyflow.store import engine_tables, previews
from osyflow.store.previews import Found
from osyflow.store.protocol import Viewer

_Fate = tuple[str | None, str | None, str | None]
"""A state, a label, and the reason to stay."""


class RunSurvey:
    """It keeps what it compiles, so that a second look, with writers held back, is quick."""

    def __init__(self, old: Program, new: Program, naming: Naming) -> None:
        self._old, self._new = old, new
        self._renames, self._all_renames = naming.renames, naming.all_renames
        self._sources: dict[int, dict[str, str]] = {}
        self._linked: dict[int, Program] = {}
        self._unmet: dict[tuple[int, str], list[str]] = {}

    def survey(self, viewer: Viewer, version: int, *, whole: bool) -> tuple[list[RunGroup], list[Finding]]:
        """The groups of runs that are older than `version`, and the refusals. Only a `whole` survey has all groups."""
        refusals: list[Finding] = []
        blocked = set()
        for name, message in self._broken_workflows():
            blocked.add(name)
            refusals += report(message, previews.find(viewer, queries.RUN_SOURCE_UNFINISHED, (name,), "row_id"), "run")
        refusals += self._orphaned_jobs(viewer)
        groups: list[RunGroup] = []
        for stored_name, code in sorted(viewer.read(queries.RUN_LIST_CODES)):
            name = self._renames.workflows.get(stored_name) or stored_name
            if code >= version or stored_name in blocked or name not in self._new.workflows:
                continue
            unmet = self._unmet_needs(viewer, code, name) if self._old is not self._new else []
            if whole or unmet:
                found = list(self._groups(viewer, stored_name, name, code))
                groups += found
                staying = [group for group in found if group.reason]
                ids = tuple(row_id for group in staying for row_id in group.ids)[: previews.NAMED_ROWS]
                runs = Found(sum(group.count for group in staying), ids)
                for need in unmet:
                    refusals += report(f"runs of {name} stay on version {code}, whose code {need}", runs, "run")
        return groups, refusals

    def _broken_workflows(self) -> Iterator[tuple[str, str]]:
        """By their stored names, those whose runs can go on under no version."""
        renames = self._renames
        for name, before in self._old.workflows.items():
            workflow = self._new.workflows.get(renames.workflows.get(name, name))
            if workflow is None:
                yield name, f"the workflow {name} is removed, and has runs that are not over"
                continue
            field = former_name(renames.fields.get(workflow.field.owner, {}), workflow.field.name)
            entities = {former_name(renames.entities, each.name) for each in workflow.entity.family()}
            if field != before.field.name or before.entity.name not in entities:
                yield name, f"the workflow {name} is to track another field, and has runs that are not over"

    def _orphaned_jobs(self, viewer: Viewer) -> Iterator[Finding]:
        def jobs(workflow: str, kind: str, name: str) -> Found:
            start = msgspec.json.encode({"name": name}).decode().removesuffix("}")
            return previews.find(viewer, queries.JOB_SOURCE_NAMED, (workflow, kind, start), "row_id")

        for name in sorted({each.name for each in self._old.handlers} - {each.name for each in self._new.handlers}):
            pending = jobs(NO_WORKFLOW, "handler", name)
            yield from report(f"the handler {name} is removed, and has events still to handle", pending, "job")
        for name, before in self._old.workflows.items():
            present = self._renames.workflows.get(name, name)
            if workflow := self._new.workflows.get(present):
                renamed = self._all_renames.events.get(present, {})
                for event in sorted({*before.events, *renamed}):
                    if renamed.get(event, event) not in workflow.events:
                        message = f"the event {present}.{event} is removed, and has raises still to deliver"
                        yield from report(message, jobs(name, "event", event), "job")

    def _source(self, viewer: Viewer, code: int) -> dict[str, str]:
        if code not in self._sources:
            [(text,)] = viewer.read(engine_tables.VERSION_GET_SOURCES, (code,))
            self._sources[code] = msgspec.json.decode(text, type=dict[str, str])
        return self._sources[code]

    def _unmet_needs(self, viewer: Viewer, code: int, name: str) -> list[str]:
        if (code, name) not in self._unmet:
            needs = project.needs(self._source(viewer, code), {name}, self._all_renames)
            self._unmet[code, name] = project.unmet(needs, self._new, self._all_renames)
        return self._unmet[code, name]

    def _groups(self, viewer: Viewer, stored_name: str, name: str, code: int) -> Iterator[RunGroup]:
        if code not in self._linked:
            self._linked[code] = project.link_onto(self._source(viewer, code), self._new, self._all_renames)
        key = (stored_name, code)
        counts: dict[_Fate, int] = {}
        named: dict[_Fate, list[str]] = {}
        for state, count in viewer.read(queries.RUN_COUNT_PLAIN, key):
            fate = self._fate(name, Run(state=state, code=code), {})
            counts[fate] = count
            if fate[2]:
                named[fate] = list(previews.find(viewer, queries.RUN_SOURCE_PLAIN, (*key, state or ""), "row_id").ids)
        after = EMPTY_GUID
        while page := viewer.read(queries.RUN_LIST_INTRICATE_AFTER, (*key, after)):
            for after, group in groupby(page, itemgetter(0)):
                rows = list(group)
                parts = {row[-2]: row[-1] for row in rows if row[-2] is not None}
                fate = self._fate(name, run_from_row(rows[0][1:]), parts)
                counts[fate] = counts.get(fate, 0) + 1
                if fate[2] and len(ids := named.setdefault(fate, [])) < previews.NAMED_ROWS:
                    ids.append(after)
        if ended := previews.find(viewer, queries.RUN_SOURCE_CLEANING_UP, key, "row_id"):
            fate = (None, None, "it has ended, and is still cleaning up")
            counts[fate], named[fate] = ended.count, list(ended.ids)
        for fate in sorted(counts, key=lambda fate: [each or "" for each in fate]):
            yield RunGroup(name, fate[0], fate[1], code, fate[2], counts[fate], tuple(named.get(fate, ())))

    def _fate(self, name: str, run: Run, parts: dict[int, str]) -> _Fate:
        """As `engine.migrating` will judge the run."""
        workflow, renames = self._new.workflows[name], self._all_renames
        enum = workflow.enum.__qualname__
        run.state = run.state and self._renames.members.get(enum, {}).get(run.state, run.state)
        if renames.events or renames.members or renames.workflows:
            renaming.apply_to_run(renames, name, enum, run)
        fit = refit(self._linked[run.code], self._new, renames, name, run, parts if run.strands else {})
        if fit.reason is None and any(fault.kind == "rescue" for fault in run.faults):
            state = workflow.states.get(run.state or "")
            if not (workflow.on_faulted or (state and state.on_faulted)):
                return run.state, fit.label, "its on Faulted arm is under way, and the new version has none"
        return run.state, fit.label, fit.reason
