"""A finished statement, and what is collected while one is being written."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from osyflow.model.plan import Kind, Rule
from osyflow.query.encoding import STORAGE, encoder_of
from osyflow.query.terms import MAY_THROW, UNKNOWN, Term
from osyflow.store.protocol import Routine

if TYPE_CHECKING:
    from osyflow.query.catalog import Catalog
    from osyflow.query.reader import Reader

Record = Sequence[Any]
Finish = Callable[[list[Any], "Reader", Sequence[Any]], Any]
"""Makes the result from the records, the reader and the arguments."""

Convert = Callable[[Any], Any]
Origin = int | tuple[Rule, int] | None
"""Where a parameter's value comes from: an argument of the query, an argument of a rule, or the caller's id."""

SYSTEM, USER, ANONYMOUS = range(3)
"""The kinds of caller. Each has statements of its own."""

_PLACEHOLDER = re.compile(r"\?([1-9]\d*)")


class Statement:
    """`sql` is empty when the result is known without asking the database."""

    __slots__ = ("bindings", "finish", "has_rule_arguments", "sql", "tables", "variants")

    def __init__(
        self, sql: str, bindings: list[tuple[Origin, Convert | None]], tables: frozenset[str], finish: Finish
    ) -> None:
        self.sql = sql
        self.bindings = bindings
        self.tables = tables
        self.finish = finish
        self.has_rule_arguments = any(isinstance(origin, tuple) for origin, _ in bindings)
        self.variants: dict[frozenset[str], Statement] = {}
        """The same statement over pending rows, by the tables that have some."""

    def run(self, reader: Reader, arguments: Sequence[Any]) -> Any:
        """The reader must be ready for `tables`."""
        computed = self._compute_rule_arguments(reader) if self.has_rule_arguments else None
        parameters = []
        for origin, convert in self.bindings:
            if isinstance(origin, int):
                value = arguments[origin]
            elif origin is None or computed is None:
                value = reader.user_id
            else:
                value = computed[origin[0]][-1 - origin[1]]
            parameters.append(value if convert is None or value is None else convert(value))
        return self.finish(reader.fetch(self.sql, parameters), reader, arguments)

    def _compute_rule_arguments(self, reader: Reader) -> dict[Rule, tuple[Any, ...]]:
        computed = {}
        for origin, _ in self.bindings:
            if isinstance(origin, tuple) and (rule := origin[0]) not in computed:
                assert rule.arguments is not None
                computed[rule] = rule.arguments()
        # That was ordinary code, so other work may have run meanwhile.
        reader.before_read(self.tables)
        return computed


class Draft:
    """The names, parameters, tables and functions of the statement that is being written."""

    def __init__(self, catalog: Catalog, caller: int, overlaid: frozenset[str]) -> None:
        self.catalog = catalog
        self.dialect = catalog.dialect
        self.is_sqlite = catalog.dialect.name == "sqlite"
        self.caller = caller
        self.tables: set[str] = set()
        self.routines: dict[str, Routine] = {}
        self.overlay_uses = 0
        self._overlaid = overlaid
        self._bindings: list[tuple[Origin, Convert | None]] = []
        self._aliases = 0

    def alias(self) -> str:
        self._aliases += 1
        return f"t{self._aliases}"

    def has_pending_rows(self, table: str) -> bool:
        self.tables.add(table)
        pending = table in self._overlaid
        self.overlay_uses += pending
        return pending

    def bind(self, origin: Origin, convert: Convert | None) -> int:
        """A parameter's number."""
        self._bindings.append((origin, convert))
        return len(self._bindings)

    def parameter(self, origin: Origin, kind: Kind, *, nullable: bool, convert: Convert | None = None) -> Term:
        number = self.bind(origin, convert or encoder_of(kind, self.dialect))
        return Term(self.dialect.parameter(number, STORAGE[kind.name]), kind, nullable, is_parameter=True)

    def literal(self, value: Any, kind: Kind) -> Term:
        """For names from the schema and constants of our own. Never for a user's value or text."""
        return Term(self.dialect.literal(STORAGE[kind.name], value), kind)

    def null(self, kind: Kind) -> Term:
        if kind.name == "bool":
            return UNKNOWN
        return Term(self.cast("NULL", kind) if kind.name in STORAGE else "NULL", kind, nullable=True, is_null=True)

    def cast(self, text: str, kind: Kind) -> str:
        return f"CAST({text} AS {self.dialect.types[STORAGE[kind.name]]})"

    def require(self, *routines: Routine) -> str:
        """The name of the last routine, which may call the others."""
        for routine in routines:
            self.routines.setdefault(routine.name, routine)
        return routines[-1].name

    def statement(self, text: str, finish: Finish) -> Statement:
        """Number afresh the parameters that folding has left in `text`."""
        numbers: dict[int, int] = {}
        sql = _PLACEHOLDER.sub(lambda found: f"?{numbers.setdefault(int(found[1]), len(numbers) + 1)}", text)
        bindings = [self._bindings[number - 1] for number in numbers]
        return Statement(sql.replace(MAY_THROW, ""), bindings, frozenset(self.tables), finish)
