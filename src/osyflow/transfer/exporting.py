"""An export: one snapshot of an entity's rows, oldest first."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from json.encoder import encode_basestring
from typing import Any, TextIO

from osyflow.app import App
from osyflow.app.requests import entity_named
from osyflow.model.schema import TYPE_COLUMN, Entity, Field
from osyflow.store import run_queries
from osyflow.store.dialects import Dialect
from osyflow.store.protocol import Row
from osyflow.transfer import values
from osyflow.transfer.cells import to_cell
from osyflow.transfer.columns import fields_of_family, types_of
from osyflow.transfer.options import Progress, no_progress

_PAGE = 500
_BARE_IN_JSON = ("int", "long", "decimal", "bool")

Writer = Callable[[Field], Callable[[Any], str]]


def export_rows(app: App, entity: str, output: TextIO, format: str = "csv", progress: Progress = no_progress) -> int:
    """Write every row, those of subtypes too, and give their number. Open a CSV file with `newline=""`."""
    source = entity_named(app.program, entity)
    table, types = app.program.schema.tables[source.table], types_of(source)
    names = [*fields_of_family(source), *([TYPE_COLUMN] if source.subtypes else [])]
    count = 0
    with closing(app.connect()) as store:
        dialect = store.dialect
        total = None if progress is no_progress else store.read(run_queries.row_count(dialect, table, types))[0][0]

        def records(pages: Iterable[list[Row]]) -> Iterator[Row]:
            nonlocal count
            for page in pages:
                yield from page
                count += len(page)
                progress("writing", count, total)

        with closing(store.scan(run_queries.row_list_after(dialect, table, types, _PAGE))) as pages:
            if format == "csv":
                sheet = csv.writer(output)
                sheet.writerow(names)
                sheet.writerows(_texts(source, dialect, names, records(pages), _for_csv, ""))
            else:
                _write_json(output, names, _texts(source, dialect, names, records(pages), _for_json, "null"), format)
    return count


def _for_csv(field: Field) -> Callable[[Any], str]:
    text = values.formatter(field)
    return (lambda value: to_cell(text(value))) if field.kind in ("string", "bytes") else text


def _for_json(field: Field) -> Callable[[Any], str]:
    text = values.formatter(field)
    if field.kind == "double":  # JSON has no number for what is not finite
        return lambda value: text(value) if value - value == 0 else encode_basestring(text(value))
    return text if field.kind in _BARE_IN_JSON else lambda value: encode_basestring(text(value))


def _texts(
    entity: Entity, dialect: Dialect, names: list[str], records: Iterable[Row], writer: Writer, null: str
) -> Iterator[list[str]]:
    shared = {field.name: field for field in entity.columns if field.name == TYPE_COLUMN}
    plans = {}
    for member in entity.family():
        fields = map((member.fields | shared).get, names)
        plans[member] = [(field.position, writer(field)) if field else (0, lambda _: null) for field in fields]
    entity_of = entity.row_class.layout.entity_of
    for record in records:
        member = entity_of(record)
        row = member.row_class.layout.decode(dialect, record)
        yield [null if row[position] is None else write(row[position]) for position, write in plans[member]]


def _write_json(output: TextIO, names: list[str], rows: Iterable[list[str]], format: str) -> None:
    template = "{" + ", ".join(f"{encode_basestring(name)}: %s" for name in names) + "}"
    objects = (template % tuple(row) for row in rows)
    if format == "jsonl":
        output.writelines(f"{each}\n" for each in objects)
        return
    output.write("[")
    output.writelines(f"{',' * bool(number)}\n  {each}" for number, each in enumerate(objects))
    output.write("\n]\n")
