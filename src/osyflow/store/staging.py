"""Many rows that enter an entity's table together: gathered aside, checked there, and then copied in one transaction.

Only the copy takes a lock that other writers need.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.store import ddl
from osyflow.store.batches import Batch, Shape
from osyflow.store.engine_tables import JOB
from osyflow.store.run_queries import of_types
from osyflow.store.tables import ID, ORDER, Column, Index, Kind, Table, quote, quote_all
from osyflow.store.writes import Insert

if TYPE_CHECKING:
    from osyflow.store.protocol import Row, Statement, Store

_LINE, _SOUND = "osy_line", "osy_sound"
_PLACE = f"{ORDER}, {_LINE}"
_PAGE = 2000
_AFTER_ALL_STORED = 2**62


class Staging:
    """A staged row is the table's values, any of them null, then its number, its line, and whether it is sound.

    A check gives at most `limit` findings in order. Each is a row's number and line, a detail, and how many findings
    there are in all. `types` narrows a check or a job to some of the entities that share the table.
    """

    def __init__(self, store: Store, table: Table, write: Callable[[Batch], object], *, temporary: bool) -> None:
        self._store = store
        self._dialect = dialect = store.dialect
        self._target = table
        self._write = write
        columns = [Column(column.name, column.kind, nullable=True) for column in table.columns]
        columns += [Column(ORDER, Kind.INTEGER), Column(_LINE, Kind.INTEGER), Column(_SOUND, Kind.BOOLEAN)]
        self._table = Table(f"osy_staged_{os.urandom(8).hex()}", columns, (ORDER,))
        self._name = quote(self._table.name)
        self._shape = Shape(Insert, self._table, (), None)
        definitions = ", ".join(ddl.column_sql(dialect, column) for column in columns)
        kind = "TEMP" if temporary else "UNLOGGED"
        store.read(f"CREATE {kind} TABLE {self._name} ({definitions}, PRIMARY KEY ({ORDER}))")
        self._indexed = False

    def add(self, values: list[Any]) -> None:
        """Stage rows, given as Python values end to end."""
        self._write((self._shape, values))

    def seal(self) -> None:
        """Call this after the last `add`."""
        if self._dialect.name == "postgresql":
            self._store.read(f"ANALYZE {self._name}")

    def _index(self) -> None:
        """Make the staged rows quick to find by id and by reference, which most imports never need."""
        if not self._indexed:
            self._indexed = True
            for number, column in enumerate(self._target.columns):
                if column.name == ID or column.references:
                    index = Index(f"{self._table.name}_{number}", (column.name,))
                    self._store.read(ddl.create_index(self._dialect, self._table, index))

    def _findings(self, detail: str, source: str, limit: int) -> list[Row]:
        return self._store.read(
            f"SELECT {_PLACE}, {detail}, count(*) OVER () FROM {source} ORDER BY {ORDER} LIMIT ?1", (limit,)
        )

    def _of_types(self, types: Sequence[str] | None, alias: str = "staged") -> str:
        return of_types(self._dialect, types, f"{alias}.")

    def _terms(self, alias: str, index: Index) -> list[str]:
        column = self._target.column
        return [self._dialect.equatable(f"{alias}.{quote(name)}", column(name).kind) for name in index.columns]

    def find_repeated(self, index: Index, limit: int) -> list[Row]:
        """The rows that equal an earlier staged row in a unique index. The detail is the first such row's line."""
        terms = self._terms("staged", index)
        covered = " AND ".join([*(f"{term} IS NOT NULL" for term in terms), index.where or "1 = 1"])
        keys = ", ".join(f"{term} AS key{number}" for number, term in enumerate(terms))
        same = " AND ".join(f"{term} = key{number}" for number, term in enumerate(terms))
        firsts = (
            f"SELECT {keys}, min({ORDER}) AS osy_first, min({_LINE}) AS osy_first_line FROM {self._name} AS staged"
            f" WHERE {covered} GROUP BY {', '.join(terms)} HAVING count(*) > 1"
        )
        source = f"{self._name} AS staged CROSS JOIN ({firsts}) AS firsts WHERE {same} AND {covered}"
        return self._findings("osy_first_line", f"{source} AND {ORDER} > osy_first", limit)

    def find_taken(self, index: Index, limit: int) -> list[Row]:
        """The rows that equal a stored row in a unique index. The detail is that row's id."""
        pairs = zip(self._terms("stored", index), self._terms("staged", index), strict=True)
        covered = index.where or "1 = 1"
        stored = f"FROM {quote(self._target.name)} AS stored WHERE {' AND '.join(map(' = '.join, pairs))} AND {covered}"
        source = f"{self._name} AS staged WHERE {covered} AND EXISTS (SELECT 1 {stored})"
        return self._findings(f"(SELECT stored.{ID} {stored})", source, limit)

    def find_dangling(
        self, column: Column, types: Sequence[str] | None, target_types: Sequence[str] | None, limit: int
    ) -> list[Row]:
        """The rows whose reference is to no row, stored or staged. The detail is the id."""
        assert column.references is not None
        value, targets = f"staged.{quote(column.name)}", [quote(column.references)]
        if column.references == self._target.name:
            self._index()
            targets.append(self._name)
        wanted = f"target.{ID} = {value} AND {self._of_types(target_types, 'target')}"
        absent = " AND ".join(f"NOT EXISTS (SELECT 1 FROM {name} AS target WHERE {wanted})" for name in targets)
        source = f"{self._name} AS staged WHERE {value} IS NOT NULL AND {self._of_types(types)} AND {absent}"
        return self._findings(value, source, limit)

    def sound_rows(self) -> Iterator[list[Row]]:
        """Pages of database values: the table's columns, then the number and the line."""
        sql = (
            f"SELECT {quote_all(self._target.names)}, {_PLACE} FROM {self._name} WHERE {_SOUND} AND {ORDER} > ?1"
            f" ORDER BY {ORDER} LIMIT {_PAGE}"
        )
        after = 0
        while page := self._store.read(sql, (after,)):
            yield page
            after = page[-1][-2]

    def read_as_landed(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        """Run a query in which `Dialect.overlaid` of the table stands for its stored and its staged rows."""
        overlaid, columns = self._dialect.overlaid(self._target), quote_all(self._target.names)
        if overlaid in sql:
            self._index()
        both = (
            f"(SELECT {columns}, {ORDER} FROM {quote(self._target.name)} UNION ALL"
            f" SELECT {columns}, CAST({ORDER} + {_AFTER_ALL_STORED} AS {self._dialect.types[Kind.INTEGER]})"
            f" FROM {self._name})"
        )
        return self._store.read(sql.replace(overlaid, both), parameters)

    def copy_rows(self) -> Statement:
        """The statement that moves the rows in, for `Store.transact`."""
        columns = quote_all(self._target.names)
        selected = f"SELECT {columns} FROM {self._name} ORDER BY {ORDER}"
        return f"INSERT INTO {quote(self._target.name)} ({columns}) {selected}", ()

    def add_jobs(self, column: str, types: Sequence[str] | None, job: Sequence[Any]) -> Statement:
        """The statement that stores a copy of `job`, a row of the jobs' table, for each row id in a staged column."""
        kinds = (each.kind for each in JOB.columns[1:])
        rest = ", ".join(self._dialect.parameter(number, kind) for number, kind in enumerate(kinds, 1))
        ids = (
            f"SELECT {'DISTINCT ' * (column != ID)}{quote(column)} AS row_id FROM {self._name} AS staged"
            f" WHERE {quote(column)} IS NOT NULL AND {self._of_types(types)}"
        )
        return f"INSERT INTO {JOB.name} ({quote_all(JOB.names)}) SELECT row_id, {rest} FROM ({ids}) AS ids", job[1:]

    def drop(self) -> None:
        self._store.read(f"DROP TABLE {self._name}")
