"""The deployed versions of the program: the current one, and older ones that some runs have stayed on."""

import logging
from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING, Protocol

import msgspec

from osyflow import query
from osyflow.engine import sagas
from osyflow.engine.reactions import plan_reactions
from osyflow.engine.signals import Outage
from osyflow.model.program import Program
from osyflow.model.renames import NO_RENAMES, Renames
from osyflow.store import engine_tables as tables
from osyflow.store.dialects import Dialect
from osyflow.store.errors import StoreError
from osyflow.store.programs import definitions

if TYPE_CHECKING:
    from osyflow.engine.engine import Engine

logger = logging.getLogger("osyflow")


class Compiler(Protocol):
    """Turns stored sources into programs, which the engine cannot do itself."""

    def compile(self, sources: Mapping[str, str]) -> Program: ...

    def link_onto(self, sources: Mapping[str, str], current: Program, renames: Renames) -> Program:
        """An old version, whose code uses the current one's schema and names."""


class Version:
    def __init__(self, number: int, program: Program, dialect: Dialect) -> None:
        self.number = number
        self.program = program
        self.catalog = query.Catalog(program.schema, dialect, program.types)
        self.resumables = program.resumables | {sagas.UNDO.name: sagas.UNDO}
        self.reactions = plan_reactions(program)


class Versions:
    def __init__(self, engine: Engine, current: Version, compiler: Compiler | None) -> None:
        self._engine = engine
        self._compiler = compiler
        self._loaded = {current.number: current}
        self.current = current
        self.renames = NO_RENAMES
        """From every former name to the current one."""
        if compiler is not None:
            engine.database.store.fence(current.number)
            self.renames = self._renames_up_to(current.number)

    def _renames_up_to(self, number: int) -> Renames:
        rows = self._engine.database.read(tables.VERSION_LIST_RENAMES, (number,))
        return reduce(Renames.then, (msgspec.json.decode(text, type=Renames) for (text,) in rows), NO_RENAMES)

    def _sources(self, number: int) -> dict[str, str]:
        [(text,)] = self._engine.database.read(tables.VERSION_GET_SOURCES, (number,))
        return msgspec.json.decode(text, type=dict[str, str])

    def loaded(self) -> list[Version]:
        return list(self._loaded.values())

    def get(self, number: int) -> Version:
        """The code that a run of this version runs."""
        if number > self.current.number:
            self.refresh()
        if number not in self._loaded:
            assert self._compiler is not None, "only a deploy makes a second version"
            try:
                program = self._compiler.link_onto(self._sources(number), self.current.program, self.renames)
            except Exception as error:
                raise Outage(StoreError(f"the stored version {number} cannot be loaded: {error}")) from error
            self._loaded[number] = Version(number, program, self._engine.database.dialect)
        return self._loaded[number]

    def refresh(self) -> None:
        """Switch to the database's latest version, if that is a newer one."""
        database = self._engine.database
        if self._compiler is None:
            return
        number = database.read(tables.VERSION_GET_LATEST)[0][0]
        if number == self.current.number:
            return
        try:
            program = self._compiler.compile(self._sources(number))
            renames = self._renames_up_to(number)
            database.store.adopt(*definitions(program, database.dialect))
            database.store.fence(number)
        except Exception as error:
            raise Outage(StoreError(f"the newly deployed version {number} cannot be loaded: {error}")) from error
        self.current, self.renames = Version(number, program, database.dialect), renames
        self._loaded = {number: self.current}
        logger.info("now running version %d", number)
        self._engine.follow_deploy()
