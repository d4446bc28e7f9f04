"""Checkpoints that are queued but not yet durable, and the database as it will be once they are."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from osyflow.data import RowKey
from osyflow.engine.changes import Change, writes_of
from osyflow.engine.database import SUPERSEDED
from osyflow.engine.inspection import decode_run
from osyflow.engine.records import STARTS, TIMED, Job, JobKey, Run, RunKey, job_from_row
from osyflow.store import engine_tables as tables
from osyflow.store.writes import Conflict

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine
    from osyflow.engine.step import Step
    from osyflow.engine.versions import Version

MAX_QUEUED = 200
"""Bounds a transaction, and how much work a caller's reply can be merged with."""
_NOT_MAIL = TIMED | {"wake"}


class Draft(Struct, eq=False):
    """A draft is used up by `land`: what it has cached is good only until other work has had a turn."""

    _engine: Engine
    current: Version
    queue: list[Change] = []
    rows: dict[RowKey, list[Any]] = {}
    tables: set[str] = set()
    parked: dict[RunKey, Step] = {}
    """Steps whose last change is in the queue, and whose strands are still live."""
    _created: set[str] = set()
    _runs: dict[RunKey, Run | None] = {}
    _unstored: set[RunKey] = set()
    _jobs: dict[JobKey, Job | None] = {}
    _mail: dict[RunKey, dict[JobKey, Job]] = {}
    _up_to_date: set[RunKey] = set()
    """The runs whose mail was read after every stored run here, and so holds all that those have sent."""
    _parts: dict[RunKey, dict[int, str | None]] = {}

    def stage(self, change: Change) -> None:
        self.queue.append(change)
        if change.rows is not None:
            for row in change.rows.rows:
                self.rows[row.key] = row.new
                self.tables.add(row.key[0])
                if row.kind == "created":
                    self._created.add(row.key[1])
        if change.key is not None:
            self._runs[change.key] = change.after
            if change.parts:
                self._parts.setdefault(change.key, {}).update(change.parts)
        for key, (_, job) in change.jobs.items():
            self._jobs[key] = job
            if job is not None and job.attempts == 0 and job.kind not in _NOT_MAIL:
                self._mail.setdefault(key[:2], {})[key] = job
            elif mail := self._mail.get(key[:2]):
                mail.pop(key, None)

    def run(self, key: RunKey, expected: Job) -> Run | None:
        """The run, for a step that is about to change it. If its only mail is `expected`, that need not be read."""
        if key not in self._runs:
            run, mail = self._read_run(key)
            # An empty text stands for several messages, and is also the id of an offer to move.
            if mail and mail == expected.id and expected.attempts == 0:
                self._jobs.setdefault(expected.key, expected)
                self._mail[key] = {expected.key: expected} | self._mail.get(key, {})
            elif mail is not None:
                run = self._read_mail(key, run)
            self._runs[key] = run
            if run is None:
                self._unstored.add(key)
            else:
                self._up_to_date.clear()
            self._up_to_date.add(key)
        elif key[0] not in self._created and key not in self._up_to_date and expected.kind != "wake":
            self._up_to_date.add(key)
            self._runs[key] = self._read_mail(key, self._runs[key])
        return self._runs[key]

    def _read_mail(self, key: RunKey, run: Run | None) -> Run | None:
        """Put the stored mail ahead of what is queued, and give the run."""
        jobs = self.ordered_jobs(key, -1)
        # A missing run may have just started, and no commit guards its absence.
        if run is None and (run := self._read_run(key)[0]) is not None:
            self._unstored.discard(key)
        # An interrupted step finishes, and an owed start runs, before anything is heard.
        first = ("resume",) if run is not None and run.begun else STARTS
        jobs.sort(key=lambda job: job.kind not in first)
        mail = self._mail.get(key, {})
        self._mail[key] = {job.key: job for job in jobs if job.key in mail or job.key not in self._jobs} | mail
        self._jobs |= self._mail[key]
        return run

    def peek_run(self, key: RunKey) -> Run | None:
        """The run, which somebody else may be changing."""
        return self._runs[key] if key in self._runs else self._read_run(key)[0]

    def creates(self, row_id: str) -> bool:
        return row_id in self._created

    def hides_run(self, key: RunKey) -> bool:
        """Whether other workers can see the row, and not yet its run."""
        return not self.creates(key[0]) and any(each.key == key and each.before is None for each in self.queue)

    def _read_run(self, key: RunKey) -> tuple[Run | None, str | None]:
        if key[0] in self._created:
            return None, None
        [row] = self._engine.database.read_in_turn(tables.RUN_GET_WITH_MAIL, key)
        return None if row[1] is None else decode_run(self._engine, key, row[1:]), row[0]

    def mail(self, key: RunKey) -> dict[JobKey, Job] | None:
        """The messages to a loaded run that must be taken in order, oldest first."""
        return self._mail.get(key)

    def ordered_jobs(self, key: RunKey, now: int) -> list[Job]:
        """The run's stored messages, and its clocks and retries that are due."""
        # More than can be queued, so that the draft lands, and this is read again, before the list runs out.
        rows = self._engine.database.read_in_turn(tables.JOB_LIST_ORDERED_OF_RUN, (*key, now, 2 * MAX_QUEUED))
        return [job_from_row(row) for row in rows]

    def job(self, key: JobKey, believed: Job | None = None) -> Job | None:
        """The job as it stands. `believed` saves reading it."""
        if key in self._jobs or believed is not None:
            return self._jobs.get(key, believed)
        return next(map(job_from_row, self._engine.database.read_in_turn(tables.JOB_GET, key)), None)

    def part(self, key: RunKey, number: int) -> str | None:
        queued = self._parts.get(key, {})
        if number in queued or key in self._unstored:
            return queued.get(number)
        return next((row[0] for row in self._engine.database.read_in_turn(tables.PART_GET, (*key, number))), None)

    def parts(self, key: RunKey) -> dict[int, str]:
        stored = [] if key in self._unstored else self._engine.database.read_in_turn(tables.PART_LIST, key)
        return {number: text for number, text in (dict(stored) | self._parts.get(key, {})).items() if text is not None}

    def has_used(self, key: RunKey, used: str) -> bool:
        if any(change.key == key and used in change.used_keys for change in self.queue):
            return True
        return bool(self._engine.database.read_in_turn(tables.KEY_GET, (*key, used)))

    def land(self, urgent: bool) -> None:
        """Commit the queue, or as much of it as comes before a change that fails."""
        while self.parked:
            self.parked.popitem()[1].close()
        self._land(self.queue, urgent)

    def _land(self, changes: list[Change], urgent: bool) -> bool:
        engine = self._engine
        if self.current is not engine.versions.current:
            changes[0].failure = SUPERSEDED
            return False
        writes = writes_of(changes, engine.world.now())
        hot_rows = engine.database.hot_rows
        if hot_rows.warm_until:
            hot_rows.note_queued(changes)
            urgent = urgent and not any(change.writes for change in changes)  # it relies on those ahead of it
        failure = engine.database.commit(writes, urgent=urgent) if writes else None
        if failure is None:
            engine.announce(changes, writes)
            return True
        if len(changes) == 1:
            changes[0].failure = failure
            if isinstance(failure, Conflict):
                hot_rows.note_conflict(failure)
            return False
        half = len(changes) // 2
        return self._land(changes[:half], urgent) and self._land(changes[half:], urgent)
