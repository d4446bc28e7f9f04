"""From the tables that a database has to those that a program needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from osyflow.store import ddl
from osyflow.store.carrying import Carry, Origin
from osyflow.store.dialects import Dialect
from osyflow.store.layouts import ColumnLayout, Layout, TableLayout, describe_column
from osyflow.store.protocol import Row
from osyflow.store.reshaping import Reshaping
from osyflow.store.tables import Column, Generated, Table, Trigger, fit, quote

Read = Callable[[str], list[Row]]


class Migration:
    """`carries` has, by its new name, each table that keeps a former one's rows. Other former tables are dropped.

    Nothing here asks whether the rows fit: the database refuses those that do not, in its own words.
    """

    def __init__(
        self,
        dialect: Dialect,
        old: Layout,
        tables: Sequence[Table],
        triggers: Sequence[Trigger],
        carries: Mapping[str, Carry],
    ) -> None:
        self._dialect = dialect
        successors = {carry.former: name for name, carry in carries.items()}
        self._dropped = [name for name in old.tables if name not in successors]
        self._created = [table for table in tables if table.name not in carries]
        self._reshapings = [
            Reshaping(dialect, table, old.tables[carry.former], carry, successors)
            for table in tables
            if (carry := carries.get(table.name))
        ]
        # SQLite checks, rewrites or drops the triggers of a table that changes.
        lasting = set(triggers).intersection(old.triggers) if dialect.name == "postgresql" else set()
        lasting = {trigger for trigger in lasting if successors.get(trigger.table) == trigger.table}
        self._old_triggers = old.triggers - lasting
        self._new_triggers = [trigger for trigger in triggers if trigger not in lasting]

    def stages(self, read: Read) -> Iterator[list[str]]:
        """The statements that make the tables and columns. Run each list before asking for the next."""
        dialect, reshapings = self._dialect, self._reshapings
        statements = [ddl.drop_trigger(dialect, trigger) for trigger in self._old_triggers]
        statements += [sql for each in reshapings for sql in each.release()]
        if dialect.name == "sqlite":
            statements += [f"DROP TABLE {quote(name)}" for name in self._dropped]
        elif self._dropped:
            statements.append(f"DROP TABLE {', '.join(map(quote, self._dropped))}")
        statements += [sql for each in reshapings for sql in each.delete_rows()]
        if dialect.name == "postgresql":
            statements.append("SET CONSTRAINTS ALL IMMEDIATE")  # a table that has checks pending cannot be altered
        statements += [sql for each in reshapings for sql in each.rename()]
        yield statements + [sql for table in self._created for sql in ddl.create_table(dialect, table)]
        for each in reshapings:
            yield each.reshape(read)

    def constraints(self) -> list[str]:
        """The statements that come last, once the rows have their values."""
        dialect = self._dialect
        statements = [ddl.create_index(dialect, table, index) for table in self._created for index in table.indexes]
        statements += [sql for each in self._reshapings for sql in each.constrain()]
        statements += [sql for each in self._created for sql in ddl.add_references(dialect, each, list(each.columns))]
        return statements + [sql for trigger in self._new_triggers for sql in ddl.create_trigger(dialect, trigger)]


def carry_by_name(old: Layout, tables: Iterable[Table]) -> dict[str, Carry]:
    """The carries of tables that only gain columns, which get their defaults."""

    def carry(table: Table, before: TableLayout) -> Carry:
        origins = {
            column.name: {"": Origin(column.name) if column.name in before.columns else Origin(value=column.default)}
            for column in table.columns
        }
        return Carry(table.name, origins)

    return {table.name: carry(table, old.tables[table.name]) for table in tables if table.name in old.tables}


def foreign_tables(dialect: Dialect, old: Layout, tables: Sequence[Table], read: Read) -> list[str]:
    """A sentence for each table to be made whose name something else in the database has."""
    if dialect.name == "sqlite":
        names = "SELECT lower(name) FROM sqlite_schema WHERE type <> 'trigger'"
    else:
        names = "SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema()))"
    taken = {name for (name,) in read(names)}
    return [
        f"the table '{table.name}' already exists, and Osyflow did not make it: rename the entity or the table, and"
        " bring its rows in with osy import"
        for table in tables
        if table.name not in old.tables and fit(table.name) in taken
    ]


def obstacles(dialect: Dialect, old: Layout, tables: Sequence[Table]) -> Iterator[str]:
    """Every difference that adding tables and columns, and replacing indexes and triggers, cannot bridge."""
    for name in sorted(old.tables.keys() - {table.name for table in tables}):
        yield f"table '{name}' is no longer in the program"
    for table in tables:
        before = old.tables.get(table.name)
        if before is None:
            continue
        if (before.key, before.entity) != (table.key, table.entity):
            yield f"table '{table.name}' has a different key"
        for name in sorted(before.columns.keys() - table.positions.keys()):
            yield f"column '{table.name}.{name}' is no longer in the program"
        for column in table.columns:
            if obstacle := _column_obstacle(column, before.columns.get(column.name), describe_column(dialect, column)):
                yield f"column '{table.name}.{column.name}' {obstacle}"


def _column_obstacle(column: Column, before: ColumnLayout | None, after: ColumnLayout) -> str | None:
    if before is None:
        if isinstance(column.default, Generated) or (column.default is None and not column.nullable):
            return "is new, and needs a constant default or to be optional, for the rows that exist"
        return None
    if before.kind is not after.kind:
        return f"changes from {before.kind.value} to {after.kind.value}"
    if before.references != after.references:
        return "refers to a different table"
    if (before.nullable, before.cleared) != (after.nullable, after.cleared):
        return f"becomes {'optional' if after.cleared or after.nullable > before.nullable else 'required'}"
    if before.default != after.default:
        return "has a different default"
    return None
