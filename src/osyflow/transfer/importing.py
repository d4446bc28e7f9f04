"""An import: read and stage, check, and then write in one transaction."""

from collections.abc import Iterator
from contextlib import closing, suppress
from contextvars import Context as Variables
from typing import Any, BinaryIO, cast

from osyflow.app import App
from osyflow.app.requests import entity_named
from osyflow.engine.engine import Engine
from osyflow.engine.records import Job, JobKind, job_to_row
from osyflow.engine.signals import Outage
from osyflow.engine.versions import Version
from osyflow.engine.world import World, to_microseconds
from osyflow.library.context import current
from osyflow.model.schema import Entity
from osyflow.store.errors import StoreError, StoreUnavailable, Superseded
from osyflow.store.protocol import Statement, Store
from osyflow.store.staging import Staging
from osyflow.store.tables import ID
from osyflow.transfer import checking
from osyflow.transfer.building import Builder
from osyflow.transfer.columns import types_of
from osyflow.transfer.options import Options, Progress, no_progress
from osyflow.transfer.problems import Problem, Problems, Unreadable, quoted
from osyflow.transfer.reading import Reader, Record

_BATCH_VALUES = 30_000
_BATCH_BYTES = 4 * 1024 * 1024
_TOTALS = ("total", "totals", "grand total", "sum")


def import_rows(
    app: App, entity: str, source: BinaryIO, options: Options | None = None, progress: Progress = no_progress
) -> int:
    """Add a file's rows, and give their number. Raises `ImportRefused`, having written nothing, if any is bad.

    Their workflows start when a dispatcher next runs.
    """
    with closing(app.connect()) as store:
        engine = _idle_engine(app.engine, store)
        target = entity_named(engine.program, entity)
        staging = store.stage(engine.program.schema.tables[target.table])
        try:
            return Variables().run(_Import(engine, target, staging, options or Options(), progress).run, source)
        except Outage as outage:
            raise outage.cause from None
        finally:
            with suppress(StoreError):
                staging.drop()


def _idle_engine(original: Engine, store: Store) -> Engine:
    """Surroundings for defaults and invariants. It is never run, and its store refuses to write after a deploy."""
    version = original.versions.current
    store.fence(version.number)
    own = Version(version.number, version.program, store.dialect)
    return Engine(own, store, World(), original.settings, link_secret=original.link_secret)


def _extend_leases(store: Store) -> Iterator[Statement]:
    """To end a long transaction. While it holds SQLite's one write lock, no worker can renew its lease.

    Those that were alive when it began get that time back, and half as much again for the commit itself.
    """
    if store.dialect.name == "sqlite":
        held = f"({store.dialect.now} - ?1)"
        sql = f"UPDATE osy_worker SET expires_at = expires_at + {held} * 3 / 2 WHERE expires_at > ?1"
        yield sql, (to_microseconds(store.now()),)


class _Import:
    def __init__(self, engine: Engine, entity: Entity, staging: Staging, options: Options, progress: Progress) -> None:
        self._engine = engine
        self._entity = entity
        self._staging = staging
        self._options = options
        self._progress = progress
        self._problems = Problems(options.max_problems)
        self._context = checking.Context(engine, entity, staging)
        self._builder = Builder(entity, options, self._problems, engine.world.new_id, self._context.now())

    def run(self, source: BinaryIO) -> int:
        current.set(cast("Any", self._context))
        problems, staging = self._problems, self._staging
        count = 0
        try:
            count = self._stage(Reader(source, self._options, self._builder.check_header))
        except Unreadable as unreadable:
            problems.add(unreadable.problem)
            problems.refuse_if_any()
        self._progress("checking", 0, count)
        staging.seal()
        self._check_against_other_rows()
        self._context.unit.close()
        for done in checking.check_invariants(self._context, self._entity, staging, problems):
            self._progress("checking", done, count)
        problems.refuse_if_any()
        if count and not self._options.dry_run:
            self._progress("writing", 0, count)
            self._write()
        return count

    def _stage(self, reader: Reader) -> int:
        builder, read = self._builder, reader.bytes
        batch: list[Any] = []
        flushed = number = 0
        record: Record | None = None
        for number, record in enumerate(reader, 1):
            builder.delimiter = reader.delimiter
            batch += builder.build(record[0], number, record[1], record[2]) or ()
            if len(batch) >= _BATCH_VALUES or read.count - flushed >= _BATCH_BYTES:
                self._staging.add(batch)
                self._context.unit.close()
                batch, flushed = [], read.count
                self._progress("reading", flushed, None)
        if batch:
            self._staging.add(batch)
        if record is not None and self._options.format == "csv" and not self._options.keep_total:
            self._refuse_total(number, record)
        return number

    def _refuse_total(self, number: int, last: Record) -> None:
        line, _, cells = last
        label = next(filter(str.strip, cells))
        if number > 1 and label.strip(" :").casefold() in _TOTALS:
            message = (
                f"the last row begins with {quoted(label)}, as a row of totals does. Delete it, or pass --keep-total."
            )
            self._problems.add(Problem(line, number, None, message))

    def _check_against_other_rows(self) -> None:
        checking.check_uniqueness(self._entity, self._staging, self._problems, with_ids=self._builder.gave_ids)
        checking.check_references(self._engine, self._entity, self._staging, self._problems)

    def _write(self) -> None:
        store = self._engine.database.store
        try:
            store.transact([self._staging.copy_rows(), *self._jobs(), *_extend_leases(store)])
        except StoreUnavailable, Superseded:
            raise
        except StoreError:
            # Another writer has taken a value or deleted a row since the checks, and they can now say which.
            self._check_against_other_rows()
            self._problems.refuse_if_any()
            raise
        store.announce()

    def _jobs(self) -> Iterator[Statement]:
        """The jobs that the tables' triggers leave for rows that other tools insert."""
        world, table = self._engine.world, self._entity.table

        def jobs(kind: JobKind, workflow: str, entity: Entity, column: str) -> Statement:
            job = Job("", workflow, kind, world.new_id(), world.now())
            return self._staging.add_jobs(column, types_of(entity), job_to_row(job))

        for workflow in self._engine.program.workflows.values():
            if workflow.autostart and workflow.entity.table == table:
                yield jobs("start" if workflow.autostart is True else "consider", workflow.name, workflow.entity, ID)
            for child, reference in workflow.watches:
                if child.table == table:
                    yield jobs("check", workflow.name, child, reference.column)
