"""Runs a program's invariants and defaults, as the system, with no engine around them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from random import Random
from typing import Any, NoReturn

from osyflow import data, query
from osyflow.engine.world import World, to_datetime
from osyflow.library.context import current
from osyflow.library.errors import InvalidOperationException
from osyflow.model.program import Program
from osyflow.store.protocol import Viewer


class Evaluation:
    """As much of a `library.context.Context` and a `data.Source` as reading takes. Its clock stands still."""

    depth = 0

    def __init__(self, program: Program, viewer: Viewer, world: World) -> None:
        self.store = viewer
        self.catalog = query.Catalog(program.schema, viewer.dialect, program.types)
        self.unit = data.UnitOfWork(program.schema, self)  # type: ignore[arg-type]
        self.stubs: dict[str, Any] = {}
        self.used_chance = False
        """The code has asked for a random number or a new id."""
        self._world = world
        self._now = to_datetime(world.now())

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Rows that are loaded within are let go at the end."""
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)
            self.unit.close()

    @property
    def random(self) -> Random:
        self.used_chance = True
        return self._world.random

    def new_id(self) -> str:
        self.used_chance = True
        return self._world.new_id()

    def now(self) -> datetime:
        return self._now

    durable_now = now

    def as_system(self) -> AbstractContextManager[None]:
        return self.unit.acting_as(data.SYSTEM)

    def recent(self, key: data.RowKey) -> None:
        """Nothing is ever queued."""

    def before_read(self, tables: frozenset[str]) -> None:
        self.refuse_changes()

    def refuse_changes(self) -> None:
        if self.unit.pending:
            raise InvalidOperationException("Code that a deploy runs cannot create or change rows.")

    def log(self, level: int, message: str, error: BaseException | None = None) -> None:
        """The code runs more than once for each row, so what it logs would mislead."""

    def __getattr__(self, name: str) -> NoReturn:
        raise InvalidOperationException("Code that a deploy runs cannot use secrets, workflows or outside calls.")
