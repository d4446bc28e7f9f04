"""From a `Select` to the statement that gives its elements as Osy# values."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.library.values import Grouping
from osyflow.query import grouping, loading
from osyflow.query.encoding import decoder_of
from osyflow.query.scopes import Scope
from osyflow.query.selects import Select
from osyflow.query.shapes import Composite, Group, Passed, Row, Shape, terms_in
from osyflow.query.statements import Finish, Record, Statement
from osyflow.query.terms import Term, firm

if TYPE_CHECKING:
    from osyflow.query.reader import Reader
    from osyflow.query.translator import Translator


def select_elements(translator: Translator, select: Select, scope: Scope) -> Statement:
    """A statement whose result is the list of the elements."""
    if isinstance(select.element, Row) and select.element.column is not None:
        return loading.select_rows(translator, select, select.element, scope)
    columns = Columns(translator, scope)
    finish = columns.read(translator.settle(select.element, scope))
    return translator.draft.statement(select.render(select.with_sort_keys(columns.texts), ordered=True), finish)


class Columns:
    """Chooses a statement's columns. Each `Finish` that it gives makes one value for each record."""

    def __init__(self, translator: Translator, scope: Scope) -> None:
        self._translator = translator
        self._scope = scope
        self.texts: list[str] = []

    def read(self, shape: Shape) -> Finish:
        """`shape` must be settled."""
        match shape:
            case Term():
                return self._term(shape)
            case Row():
                return self._row(shape)
            case Composite():
                return self._composite(shape)
            case Group():
                return self._group(shape)
            case Passed(index=index):
                return lambda records, _, arguments: [arguments[index]] * len(records)

    def _term(self, term: Term) -> Finish:
        position = len(self.texts)
        self.texts.append(firm(term).text)
        decode = decoder_of(term.kind, self._translator.draft.catalog)
        if decode is None:
            return lambda records, *_: [record[position] for record in records]
        return lambda records, *_: [
            None if (value := record[position]) is None else decode(value) for record in records
        ]

    def _row(self, row: Row) -> Finish:
        read_ids = self._term(row.key)

        def finish(records: list[Record], reader: Reader, arguments: Sequence[Any]) -> list[Any]:
            ids = read_ids(records, reader, arguments)
            found = {each.m_Id: each for each in loading.load_rows(reader, row.entity, list(set(ids) - {None}))}
            return [found.get(id) for id in ids]

        return finish

    def _composite(self, shape: Composite) -> Finish:
        parts = [self.read(value) for value in shape.values]
        read_present = None if shape.present is None else self._term(shape.present)

        def finish(records: list[Record], reader: Reader, arguments: Sequence[Any]) -> list[Any]:
            build = arguments[shape.builder] if isinstance(shape.builder, int) else shape.builder or _pack
            present = records if read_present is None else read_present(records, reader, arguments)
            columns = [part(records, reader, arguments) for part in parts]
            return [None if found is None else build(*values) for found, *values in zip(present, *columns, strict=True)]

        return finish

    def _group(self, group: Group) -> Finish:
        """The members come from a second statement, and are dealt to the groups by their keys' values."""
        read_keys, read_tags = self.read(group.key), self.read(_tag(group.key))
        everything = group.everything()
        key, member = grouping.halves(everything)
        everything.element = Composite(("", ""), (_tag(key), member))
        members = select_elements(self._translator, everything, self._scope)

        def finish(records: list[Record], reader: Reader, arguments: Sequence[Any]) -> list[Any]:
            reader.before_read(members.tables)
            dealt: dict[Any, list[Any]] = {}
            for tag, item in members.run(reader, arguments):
                dealt.setdefault(tag, []).append(item)
            keys, tags = read_keys(records, reader, arguments), read_tags(records, reader, arguments)
            return [Grouping(key, dealt.get(tag, [])) for key, tag in zip(keys, tags, strict=True)]

        return finish


def then(statement: Statement, conclude: Callable[[Any], Any]) -> Statement:
    """Pass the statement's result through `conclude`."""
    finish = statement.finish
    statement.finish = lambda records, reader, arguments: conclude(finish(records, reader, arguments))
    return statement


def _tag(key: Shape) -> Composite:
    return Composite((), tuple(terms_in(key)))


def _pack(*values: Any) -> tuple[Any, ...]:
    return values
