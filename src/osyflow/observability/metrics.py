"""Prometheus metrics: this process's steps, and the whole database's runs and jobs."""

import time
from collections.abc import Iterator
from contextlib import closing
from threading import Lock
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from osyflow.engine.world import SECOND
from osyflow.store import run_queries as queries
from osyflow.store.errors import StoreError
from osyflow.store.protocol import Row, Store

if TYPE_CHECKING:
    from osyflow.app import App
    from osyflow.engine.records import RunKey

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_CHEAP_SECONDS = 0.25
_REST_FACTOR = 50
"""A count that is not cheap is kept for this many times as long as it took."""


class Metrics:
    """Counts the app's steps from when it is made. `registry` can take other collectors."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = Lock()
        self._kept: dict[str, tuple[float, list[Row]]] = {}
        self.registry = registry = CollectorRegistry()
        labels = ("workflow", "kind")
        self._times = Histogram("osy_step_seconds", "How long steps took.", labels, registry=registry, buckets=_BUCKETS)
        self._faults = Counter("osy_faults", "Attempts at a step that failed.", ["workflow"], registry=registry)
        self._histograms: dict[tuple[str, str], Histogram] = {}
        for name in app.program.workflows:
            self._faults.labels(name)
        ProcessCollector(registry=registry)
        registry.register(self)
        app.engine.step_listeners.append(self._count_step)

    def _count_step(self, key: RunKey, kind: str, began_at: int, seconds: float, error: str | None) -> None:
        labels = (key[1], kind)
        if labels not in self._histograms:
            self._histograms[labels] = self._times.labels(*labels)
        self._histograms[labels].observe(max(seconds, 0))
        if error is not None:
            self._faults.labels(key[1]).inc()

    def render(self) -> bytes:
        """The text for a scrape. It waits for the database, so call it off the engine's thread and any event loop."""
        return generate_latest(self.registry)

    def collect(self) -> Iterator[Metric]:
        try:
            with self._lock, closing(self._app.connect()) as store:
                found = [self._runs(store), *self._jobs(store)]
        except StoreError:
            found = []
        yield from found
        yield GaugeMetricFamily("osy_database_up", "Whether the database answered this scrape.", bool(found))

    def _count(self, store: Store, sql: str) -> list[Row]:
        began = time.monotonic()
        fresh_until, rows = self._kept.get(sql, (began, []))
        if fresh_until <= began:
            rows = store.read(sql)
            if (spent := time.monotonic() - began) > _CHEAP_SECONDS:
                self._kept[sql] = (began + _REST_FACTOR * spent, rows)
        return rows

    def _runs(self, store: Store) -> Metric:
        # A state that has emptied must go to zero, rather than vanish.
        counts = {
            (workflow.name, status, state.name): 0
            for workflow in self._app.program.workflows.values()
            for state in workflow.states.values()
            if not state.terminal
            for status in ("Running", "Faulted")
        }
        for sql in (queries.RUN_COUNT_UNSUCCEEDED, queries.RUN_COUNT_SUCCEEDED):
            counts |= {(workflow, status, state or ""): n for workflow, status, state, n in self._count(store, sql)}
        gauge = GaugeMetricFamily("osy_runs", "Runs in the database.", labels=("workflow", "status", "state"))
        for labels, count in counts.items():
            gauge.add_metric(labels, count)
        return gauge

    def _jobs(self, store: Store) -> Iterator[Metric]:
        now = self._app.engine.world.now()
        [(due, oldest)] = store.read(queries.JOB_COUNT_DUE, (now,))
        yield GaugeMetricFamily("osy_jobs_due", "Jobs that are due, and that no worker has taken.", due)
        age = 0 if oldest is None else (now - oldest) / SECOND
        yield GaugeMetricFamily("osy_oldest_due_job_age_seconds", "How long the oldest of those has been due.", age)
        failed: dict[str, int] = dict(self._count(store, queries.JOB_COUNT_FAILED))
        gauge = GaugeMetricFamily("osy_failed_jobs", "Handlers and schedules that last failed.", labels=("kind",))
        gauge.add_metric(("handler",), failed.get("handler", 0))
        gauge.add_metric(("schedule",), failed.get("tick", 0))
        yield gauge

    def close(self) -> None:
        """Stop counting steps."""
        engine = self._app.engine
        engine.step_listeners = [each for each in engine.step_listeners if each != self._count_step]
