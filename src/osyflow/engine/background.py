"""Jobs that belong to no run: handlers of app events, and schedules."""

import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace
lazy from cronsim import CronSim

from osyflow import data
from osyflow.engine.caller import Caller, call
from osyflow.engine.changes import Change, JobChange
from osyflow.engine.faults import Policy
from osyflow.engine.flight import Flight
from osyflow.engine.records import NO_WORKFLOW, Details, Job, JobKey, job_from_row
from osyflow.engine.world import to_datetime
from osyflow.library.errors import InvalidOperationException, OsyException
from osyflow.library.values import EMPTY_GUID
from osyflow.model.program import Program, Schedule
from osyflow.store import engine_tables as tables
lazy from osyflow.engine.hours import first_instant, zone_named

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")


def next_tick(schedule: Schedule, now: int) -> int | None:
    """The first tick after `now`. The timetable is read in local time, where each reading occurs once."""
    zone = zone_named(schedule.zone or "UTC")
    readings = CronSim(schedule.cron, to_datetime(now).astimezone(zone).replace(tzinfo=None))
    return next((instant for local in readings if (instant := first_instant(local, zone)) > now), None)


def _tick_job(engine: Engine, schedule: Schedule) -> Job:
    details = Details(name=schedule.name, key=f"{schedule.cron} {schedule.zone}")
    return Job(EMPTY_GUID, NO_WORKFLOW, "tick", schedule.name, next_tick(schedule, engine.world.now()), details=details)


def install_schedules(engine: Engine) -> None:
    """Give each schedule its job, unless it has one for the same timetable, and remove those of other schedules."""
    while True:
        stored = {job.key: job for job in map(job_from_row, engine.database.read(tables.JOB_LIST_TICKS, (EMPTY_GUID,)))}
        jobs: dict[JobKey, JobChange] = {key: (job, None) for key, job in stored.items()}
        for job in (_tick_job(engine, schedule) for schedule in engine.program.schedules):
            if job.key in stored and stored[job.key].details.key == job.details.key:
                del jobs[job.key]
            else:
                jobs[job.key] = (stored.get(job.key), job)
        if not jobs or _change_jobs(engine, jobs):
            return


def _change_jobs(engine: Engine, jobs: dict[JobKey, JobChange]) -> bool:
    flight = Flight(engine)
    flight.draft.stage(Change(None, None, jobs))
    return flight.flush()


def perform(engine: Engine, job: Job) -> None:
    """Run the function as the system. The job goes with its last commit, so a crash before that runs it again."""
    policy, name = Policy(), job.details.name

    def schedule_in(program: Program) -> Schedule | None:
        return next((each for each in program.schedules if job.kind == "tick" and each.name == name), None)

    def work(context: Caller) -> None:
        context.origin = job.run
        stored = Flight(engine).draft.job(job.key)
        if stored is None or (stored.attempts, stored.due_at) != (job.attempts, job.due_at):
            return
        if job.deaths >= policy.attempts:
            raise InvalidOperationException(f"The worker died {job.deaths} times while it ran '{name}'.")
        if schedule := schedule_in(context.program):
            schedule.code()
        for handler in context.program.handlers:
            if job.kind == "handler" and handler.name == name:
                handler.code(*context.unpack(job.details.values))
        context.jobs[job.key] = (job, _tick_job(engine, schedule) if schedule else None)

    try:
        call(engine, data.SYSTEM, work, lambda _: None)
    except OsyException as error:
        attempts = job.attempts + 1
        exhausted = attempts + job.deaths >= policy.attempts
        due_at = None if exhausted else policy.next_attempt(engine.world.now(), attempts, engine.world.random)
        message = engine.secrets.printable(error.m_ToString())
        retry = replace(
            job, due_at=due_at, attempts=attempts, holder=None, details=replace(job.details, message=message)
        )
        schedule = schedule_in(engine.program)
        tick = schedule and _tick_job(engine, schedule)
        if tick and (due_at is None or (tick.due_at is not None and tick.due_at <= due_at)):
            retry = tick
        logger.log(
            logging.ERROR if exhausted else logging.WARNING,
            "%s failed, attempt %d: %s",
            name,
            attempts,
            message,
            extra={"job": name},
        )
        _change_jobs(engine, {job.key: (job, retry)})
