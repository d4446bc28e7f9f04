"""SQLite's set-based statements. The driver lets go of the GIL at every step, so each statement takes many rows."""

from osyflow.store.batches import Shape, upsert_clause
from osyflow.store.tables import Table, quote, quote_all
from osyflow.store.writes import Delete, Insert, Update, Upsert


def write_sql(shape: Shape, rows: int) -> str:
    """The statement for `rows` writes. For guards it counts the rows that match."""
    table = shape.table
    name = quote(table.name)
    values = _values(len(shape.names), rows)
    if shape.action is Insert or shape.action is Upsert:
        insert = f"INSERT INTO {name} ({quote_all(shape.names)}) {values}"
        return insert + upsert_clause(table) if shape.action is Upsert else insert

    source = [f"?{number}" if rows == 1 else f"v.column{number}" for number in range(1, len(shape.names) + 1)]
    keys, assigned = len(table.key), len(shape.assigned)
    # The plus keeps an index on an expected column from being chosen over the key.
    expectations = zip(shape.expected, source[keys + assigned :], strict=True)
    match = _match(table, source) + "".join(f" AND +t.{quote(column)} IS {value}" for column, value in expectations)
    if shape.action is Update:
        sets = ", ".join(f"{quote(column)} = {source[keys + at]}" for at, column in enumerate(shape.assigned))
        return f"UPDATE {name} AS t SET {sets}{f' FROM ({values}) AS v' * (rows > 1)} WHERE {match}"
    matching = f"FROM {f'({values}) AS v CROSS JOIN ' * (rows > 1)}{name} AS t WHERE {match}"
    if shape.action is not Delete:
        return f"SELECT count(*) {matching}"
    if rows == 1:
        return f"DELETE {matching}"
    return f"DELETE FROM {name} WHERE ({quote_all(table.key)}) IN (SELECT {quote_all(table.key, 't.')} {matching})"


def lookup_sql(table: Table, names: tuple[str, ...], rows: int) -> str:
    source = [f"v.column{number + 1}" for number in range(len(table.key))]
    return (
        f"SELECT {quote_all(names, 't.')} FROM ({_values(len(table.key), rows)}) AS v"
        f" CROSS JOIN {quote(table.name)} AS t WHERE {_match(table, source)}"
    )


def _values(width: int, rows: int) -> str:
    return "VALUES " + ",".join(["(" + ",".join("?" * width) + ")"] * rows)


def _match(table: Table, source: list[str]) -> str:
    return " AND ".join(f"t.{quote(column)} = {value}" for column, value in zip(table.key, source, strict=False))
