"""From a record to a row's values, with every check that needs no other row."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from osyflow.data.constraints import takes_null
from osyflow.data.layout import Layout, default_of
from osyflow.library.errors import OsyException, translate
from osyflow.model.schema import TYPE_COLUMN, Entity, Field
from osyflow.transfer import values
from osyflow.transfer.cells import from_cell
from osyflow.transfer.columns import Columns
from osyflow.transfer.numbers import Numbers
from osyflow.transfer.options import Options
from osyflow.transfer.problems import Problem, Problems, Unreadable, quoted
from osyflow.transfer.times import Dates

_MOST_SHAPES = 256
_MOST_COMPLAINTS_REMEMBERED = 10_000


class _Cell(NamedTuple):
    """What to do with one column."""

    at: int
    position: int
    read: Callable[[str], str | None]
    parse: Callable[[str], Any]
    check: Callable[[Any], None] | None
    field: Field


class _Plan(NamedTuple):
    """What to do with the records that have the same columns and are of the same entity."""

    template: list[Any]
    cells: list[_Cell]
    computed: list[tuple[Field, Callable[[Any], None] | None]]
    """The fields that have no column, and a default that must be worked out for each row."""
    strays: list[int]
    """The columns that must be empty."""
    missing: dict[str, str]


def _stripped(text: str) -> str | None:
    return text.strip() or None


def _as_text(value: Any) -> str:
    if type(value) is bool:
        return "true" if value else "false"
    raise ValueError("it holds a list or an object, where a single value is needed.")


class Builder:
    """Reports to `problems`. Defaults are Osy# code, so it needs a context."""

    def __init__(
        self, entity: Entity, options: Options, problems: Problems, new_id: Callable[[], str], now: datetime
    ) -> None:
        self.gave_ids = False
        self.delimiter: str | None = None
        self._entity = entity
        self._options = options
        self._problems = problems
        self._new_id = new_id
        self._now = now
        self._columns = Columns(entity, options.ignore)
        self._types = {member.name.casefold(): member for member in entity.family() if not member.is_abstract}
        self._said: set[tuple[str, str]] = set()
        self._plan = lru_cache(_MOST_SHAPES)(self._make_plan)
        self._type_at = lru_cache(_MOST_SHAPES)(self._find_type_column)
        self._names: tuple[str, ...] | None = None
        self._type_column: int | None = None

    def check_header(self, line: int, names: Sequence[str]) -> None:
        if not self._columns.knows_any(names):
            raise Unreadable(
                line,
                f"{quoted(', '.join(names))} is not a header: it names no field of {self._entity.name}"
                f" ({', '.join(self._columns.fields)}). If a title or notes come first, pass --skip N with the number"
                " of lines above the header.",
            )
        self._say_once(line, 0, self._columns.complaints(names))

    def _say_once(self, line: int, number: int, complaints: dict[str, str]) -> None:
        if len(self._said) > _MOST_COMPLAINTS_REMEMBERED:
            self._said.clear()
        for complaint in complaints.items():
            if complaint not in self._said:
                self._said.add(complaint)
                self._problems.add(Problem(line, number, *complaint))

    def _find_type_column(self, names: tuple[str, ...]) -> int | None:
        return next((at for at, name in enumerate(names) if self._columns.name_for(name) == TYPE_COLUMN), None)

    def _make_plan(self, entity: Entity, names: tuple[str, ...]) -> _Plan:
        layout: Layout = entity.row_class.layout
        options, checks = self._options, {position: check for position, check, _ in layout.checks}
        numbers, dates = Numbers(options.decimal, self.delimiter), Dates(options.dates, options.zone)
        plan = _Plan(layout.template.copy(), [], [], [], self._columns.complaints(names))
        for at, column in enumerate(names):
            name = self._columns.name_for(column)
            if (field := entity.fields.get(name or "")) is not None:
                exact = field.kind in ("string", "bytes")
                read = (from_cell if options.format == "csv" else str) if exact else _stripped
                check = _opening_check(field) if field.tracked_by else checks.get(field.position)
                plan.cells.append(_Cell(at, field.position, read, values.parser(field, numbers, dates), check, field))
                self.gave_ids |= not field.position
            elif name in self._columns.fields or not (column or self._columns.is_ignored(column)):
                plan.strays.append(at)
        given = {cell.position for cell in plan.cells}
        for field in layout.fields:
            check = checks.get(field.position)
            if field.position in given:
                continue
            if field.stamp:
                plan.template[field.position] = self._now
            elif field in layout.computed:
                plan.computed.append((field, check))
            elif check is not None:
                try:
                    check(plan.template[field.position])
                except OsyException as error:
                    plan.missing[field.name] = f"it is missing, and needs a value: {error}"
        return plan

    def build(self, line: int, number: int, names: tuple[str, ...], cells: Sequence[Any]) -> list[Any] | None:
        """The row as it is staged, with null for each bad value. None if it has no shape at all."""
        problems, entity = self._problems, self._entity
        before = problems.count
        if len(cells) != len(names) and not self._fits(line, number, names, cells):
            return None
        if names is not self._names:
            self._names, self._type_column = names, self._type_at(names)
        if self._type_column is not None or entity.is_abstract:
            written = "" if self._type_column is None else str(cells[self._type_column] or "").strip()
            if (chosen := self._types.get((written or entity.name).casefold())) is None:
                allowed = ", ".join(member.name for member in self._types.values())
                problems.add(Problem(line, number, TYPE_COLUMN, f"it must be one of {allowed}, not {quoted(written)}."))
                return None
            entity = chosen
        template, wanted, computed, strays, missing = self._plan(entity, names)
        row = template.copy()
        for at, position, read, parse, check, field in wanted:
            cell, text = cells[at], None
            try:
                if cell is not None:
                    text = read(cell if type(cell) is str else _as_text(cell))
                value = self._for_blank(field) if text is None else parse(text)
                if check is not None:
                    check(value)
                row[position] = value
            except (ValueError, OsyException) as error:
                row[position] = None
                subject = f"{quoted(text)} " if text is not None and isinstance(error, ValueError) else ""
                problems.add(Problem(line, number, names[at], f"{subject}{error}"))
        for field, check in computed:
            try:
                value = row[field.position] = _default(field)
                if check is not None:
                    check(value)
            except OsyException as error:
                problems.add(Problem(line, number, field.name, f"its default cannot be used: {error}"))
        for at in strays:
            if cells[at] is not None and str(cells[at]).strip():
                reason = f"a {entity.name} has no such field." if names[at] else "it has a value, but no name above it."
                problems.add(Problem(line, number, names[at] or str(at + 1), reason))
        if missing:
            self._say_once(line, number, missing)
        row[0] = row[0] or self._new_id()
        row += (number, line, problems.count == before and not missing)
        return row

    def _fits(self, line: int, number: int, names: tuple[str, ...], cells: Any) -> bool:
        """Spreadsheets add and drop empty cells at the end of a line. Any other difference is reported."""
        if not "".join(cells[len(names) :]).strip() and not "".join(names[len(cells) :]):
            cells += [""] * (len(names) - len(cells))
            return True
        advice = f" Put quotes around a value that holds {self.delimiter!r}." if len(cells) > len(names) else ""
        message = f"the row has {len(cells)} values, and the header has {len(names)}.{advice}"
        self._problems.add(Problem(line, number, None, message))
        return False

    def _for_blank(self, field: Field) -> Any:
        if field.stamp:
            return self._now
        if not field.position or (takes_null(field) and not field.tracked_by):
            return None
        return None if field.default is None else _default(field)


def _default(field: Field) -> Any:
    try:
        return default_of(field)
    except Exception as error:
        raise translate(error) from None


def _opening_check(field: Field) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if value != (opening := _default(field)):
            raise ValueError(
                f"cannot be imported: only workflow '{field.tracked_by}' moves {field.name}, and a new row begins as"
                f" {opening or 'empty'}. Pass --ignore {field.name} to start every row from the beginning."
            )

    return check
