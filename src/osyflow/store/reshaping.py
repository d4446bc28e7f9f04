"""The statements that give one existing table a new shape, keeping its rows."""

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from osyflow.store import ddl
from osyflow.store.carrying import Carry, among_texts, value_sql
from osyflow.store.dialects import Dialect
from osyflow.store.errors import SchemaMismatch
from osyflow.store.layouts import ColumnLayout, TableLayout, describe_column
from osyflow.store.protocol import Row
from osyflow.store.tables import ORDER, TYPE, Column, Kind, Table, fit, quote, quote_all

_REBUILT = "osy_rebuilt"


class Reshaping:
    """Its steps come in the order of its methods. Every table takes one step before any takes the next.

    A new column takes over the former column that it draws on, where it can, so that most changes rewrite no row.
    """

    def __init__(
        self, dialect: Dialect, table: Table, before: TableLayout, carry: Carry, successors: Mapping[str, str]
    ) -> None:
        self._dialect = dialect
        self._table = table
        self._name = quote(table.name)
        self._before = before
        self._carry = carry
        self._homes = _choose_homes(carry)
        heirs = {former: name for name, former in self._homes.items()}
        self._names = {
            former: heirs.get(former) or (f"osy_former_{number}" if former in table.positions else former)
            for number, former in enumerate(before.columns)
        }
        self._dropped = [name for former, name in self._names.items() if former not in heirs]
        self._added = [self._as_added(column) for column in table.columns if column.name not in self._homes]
        self._interim = {column.name: describe_column(dialect, column) for column in self._added}
        """Each column once it has been renamed or added."""
        for name, former in self._homes.items():
            layout = before.columns[former]
            self._interim[name] = replace(layout, references=successors.get(layout.references or "", layout.references))
        self._final = {column.name: describe_column(dialect, column) for column in table.columns}
        self._rebuilds = dialect.name == "sqlite" and self._interim != self._final
        steady = {name for name, former in self._homes.items() if name == former}
        steady = {name for name in steady if self._interim[name].kind is self._final[name].kind}
        shared = () if self._rebuilds else before.indexes.intersection(table.indexes)
        self._kept_indexes = {index for index in shared if steady.issuperset(index.columns)}
        self._kept_references = {name for name in steady if _link(self._interim[name]) == _link(self._final[name])}

    def _as_added(self, column: Column) -> Column:
        """A default that existing rows are to have costs nothing for each of them."""
        origins = list(self._carry.origins[column.name].values())
        value = column.default if not origins else origins[0].value
        return replace(column, default=value, nullable=column.nullable or value is None)

    def release(self) -> Iterator[str]:
        """Drop the indexes and foreign keys that will not last."""
        former = self._carry.former
        for index in self._before.indexes - self._kept_indexes:
            yield ddl.drop_index(self._dialect, former, index, entity=self._before.entity)
        for name, column in self._before.columns.items():
            if column.references and name not in self._kept_references and self._dialect.name == "postgresql":
                yield f"ALTER TABLE {quote(former)} DROP CONSTRAINT {quote(ddl.reference_name(name))}"

    def delete_rows(self) -> Iterator[str]:
        if self._carry.dropped:
            doomed = among_texts(self._dialect, TYPE, self._carry.dropped)
            yield f"DELETE FROM {quote(self._carry.former)} WHERE {doomed}"

    def rename(self) -> Iterator[str]:
        if self._carry.former != self._table.name:
            yield from ddl.rename_table(self._dialect, self._carry.former, self._table.name)
        # Those that only make way go first.
        for former, name in sorted(self._names.items(), key=lambda names: names[1] not in self._dropped):
            if former != name:
                yield f"ALTER TABLE {self._name} RENAME COLUMN {quote(former)} TO {quote(name)}"

    def reshape(self, read: Callable[[str], list[Row]]) -> list[str]:
        stored = {former: (name, self._before.columns[former].kind) for former, name in self._names.items()}
        return self._rebuild(stored, read) if self._rebuilds else list(self._alter(stored))

    def _alter(self, stored: dict[str, tuple[str, Kind]]) -> Iterator[str]:
        dialect, table, alter = self._dialect, self._table, f"ALTER TABLE {self._name}"
        yield from (ddl.add_column(dialect, table, column) for column in self._added)
        values, adjustments = {}, []
        for name, final in self._final.items():
            interim, change = self._interim[name], f"ALTER COLUMN {quote(name)}"
            if interim.kind is not final.kind:
                yield f"{alter} {change} DROP DEFAULT, {change} TYPE {dialect.types[final.kind]}"
                stored[self._homes[name]], interim = (name, final.kind), replace(interim, default=None)
            if final.nullable > interim.nullable:
                yield f"{alter} {change} DROP NOT NULL"
            elif final.nullable < interim.nullable:
                adjustments.append(f"{change} SET NOT NULL")
            if final.default != interim.default:
                adjustments.append(f"{change} {f'SET DEFAULT {final.default}' if final.default else 'DROP DEFAULT'}")
        for column in table.columns:
            origins = self._carry.origins[column.name]
            is_filled = column.name not in self._homes and len(set(origins.values())) <= 1
            is_filled = is_filled and not any(origin.column for origin in origins.values())
            if not is_filled and (value := value_sql(dialect, column, origins, stored)) != quote(column.name):
                values[quote(column.name)] = value
        if values:
            sets = ", ".join(f"{name} = {value}" for name, value in values.items())
            differing = " OR ".join(f"{name} {dialect.differs} {value}" for name, value in values.items())
            yield f"UPDATE {self._name} SET {sets} WHERE {differing}"
        yield from (f"{alter} DROP COLUMN {quote(name)}" for name in self._dropped)
        if adjustments:
            yield f"{alter} {', '.join(adjustments)}"

    def _rebuild(self, stored: dict[str, tuple[str, Kind]], read: Callable[[str], list[Row]]) -> list[str]:
        """SQLite cannot alter a column. The indexes and triggers that others have put on the table are made again."""
        dialect, table = self._dialect, self._table
        text = dialect.literal(Kind.TEXT, fit(table.name))
        known = {ORDER, *map(fit, self._names.values())}
        if foreign := [name for (name,) in read(f"SELECT name FROM pragma_table_xinfo({text})") if name not in known]:
            raise SchemaMismatch(
                [f"table '{table.name}' has to be rebuilt, and Osyflow did not make its column '{foreign[0]}'"]
            )
        others = read(f"SELECT sql FROM sqlite_schema WHERE tbl_name = {text} COLLATE NOCASE AND type <> 'table'")
        values = [value_sql(dialect, column, self._carry.origins[column.name], stored) for column in table.columns]
        order = [ORDER] * table.entity
        return [
            *ddl.create_table(dialect, Table(_REBUILT, table.columns, table.key, entity=table.entity)),
            f"INSERT INTO {_REBUILT} ({quote_all([*table.names, *order])})"
            f" SELECT {', '.join(values + order)} FROM {self._name}",
            f"DROP TABLE {self._name}",
            # Otherwise the views of a table that is missing for the moment would be errors.
            "PRAGMA legacy_alter_table = ON",
            f"ALTER TABLE {_REBUILT} RENAME TO {self._name}",
            "PRAGMA legacy_alter_table = OFF",
            *(sql for (sql,) in others if sql),
        ]

    def constrain(self) -> list[str]:
        dialect, table = self._dialect, self._table
        indexes = [ddl.create_index(dialect, table, each) for each in table.indexes if each not in self._kept_indexes]
        unlinked = [column for column in table.columns if column.name not in self._kept_references]
        return indexes + ddl.add_references(dialect, table, unlinked)


def _link(column: ColumnLayout) -> tuple[str | None, bool]:
    return column.references, column.cleared


def _choose_homes(carry: Carry) -> dict[str, str]:
    """The former column that each new one takes over: its namesake by preference."""
    pairs = [(name, each.column) for name, origins in carry.origins.items() for each in origins.values() if each.column]
    homes: dict[str, str] = {}
    for name, former in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
        if name not in homes and former not in homes.values():
            homes[name] = former
    return homes
