"""Scalar SQL expressions, and their logic, with constants folded."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from osyflow.model.plan import Kind

MAY_THROW = "\x01"
"""Stands in the text of whatever can raise an error, and so of all that is built from it. No database sees it.

Databases evaluate conditions in any order. Unguarded, a division could throw on a row that an earlier condition leaves
out, and so tell the caller about a row that a rule hides.
"""

BOOL = Kind("bool")

_LONGEST_CHAIN = 64  # SQLite counts each link towards a depth of at most 1,000


class Term(Struct, frozen=True):
    """`text` needs no further parentheses. `kind` says what the value is, and `nullable` whether it can be null."""

    text: str
    kind: Kind
    nullable: bool = False
    loose: bool = False
    """A condition whose null stands for false."""
    is_null: bool = False
    """It is known to be null."""
    is_parameter: bool = False
    conjuncts: tuple[Term, ...] = ()
    reverse: Callable[[Callable[[Term], Term]], Term] | None = None
    """For an indexed field of a referenced row: turns a test of the field into one that can start from its index."""

    @property
    def may_throw(self) -> bool:
        return MAY_THROW in self.text


# On SQLite the words TRUE and FALSE would mean a column of that name, if there is one.
TRUE = Term("(1=1)", BOOL)
FALSE = Term("(1=0)", BOOL)
UNKNOWN = Term("(1=NULL)", BOOL, nullable=True, is_null=True)


def truth(value: bool) -> Term:
    return TRUE if value else FALSE


def is_constant(condition: Term) -> bool:
    return condition is TRUE or condition is FALSE or condition.is_null


def loosen(condition: Term) -> Term:
    """The condition, with null taken to mean false."""
    if condition.is_null:
        return FALSE
    return replace(condition, loose=True) if condition.nullable else condition


def firm(term: Term) -> Term:
    """The term as a value: a null that stands for false becomes false."""
    return Term(f"COALESCE({term.text}, {FALSE.text})", BOOL) if term.loose else term


def negate(condition: Term) -> Term:
    if is_constant(condition):
        return condition if condition.is_null else truth(condition is FALSE)
    condition = firm(condition)
    return Term(f"(NOT {condition.text})", BOOL, condition.nullable)


def is_null(term: Term) -> Term:
    if term.is_null or term.loose or not term.nullable:
        return truth(term.is_null)
    return Term(f"({term.text} IS NULL)", BOOL)


def conjoin(conditions: Iterable[Term]) -> Term:
    """Three-valued AND. It stops reading at a false, and no condition throws where an earlier one is not true."""
    terms: list[Term] = []
    for condition in conditions:
        if condition is FALSE:
            return FALSE
        if condition is not TRUE:
            terms += condition.conjuncts or (condition,)
    if len(terms) < 2:
        return terms[0] if terms else TRUE
    if all(term.is_null for term in terms):
        return UNKNOWN
    texts = [term.text for term in terms if not term.may_throw]
    if len(texts) < len(terms):
        *guards, last = [_chain("AND", texts)] * bool(texts) + [each.text for each in terms if each.may_throw]
        for guard in reversed(guards):
            last = f"CASE {guard} WHEN {TRUE.text} THEN {last} WHEN {FALSE.text} THEN {FALSE.text} END"
        texts.append(last)
    return replace(_join(terms, _chain("AND", texts)), conjuncts=tuple(terms))


def disjoin(conditions: Iterable[Term]) -> Term:
    """Three-valued OR. It stops reading at a true, and no condition throws where an earlier one is true."""
    terms = []
    for condition in conditions:
        if condition is TRUE:
            return TRUE
        if condition is not FALSE:
            terms.append(condition)
    if len(terms) < 2:
        return terms[0] if terms else FALSE
    if all(term.is_null for term in terms):
        return UNKNOWN
    text = _chain("OR", [term.text for term in terms])
    if any(term.may_throw for term in terms[1:]):
        otherwise = text if any(term.nullable and not term.loose for term in terms) else terms[-1].text
        text = "CASE " + "".join(f"WHEN {term.text} THEN {TRUE.text} " for term in terms[:-1]) + f"ELSE {otherwise} END"
    return _join(terms, text)


def _chain(operator: str, texts: list[str]) -> str:
    if len(texts) > _LONGEST_CHAIN:
        middle = len(texts) // 2
        texts = [_chain(operator, texts[:middle]), _chain(operator, texts[middle:])]
    return "(" + f" {operator} ".join(texts) + ")"


def _join(terms: list[Term], text: str) -> Term:
    return Term(text, BOOL, any(term.nullable for term in terms), any(term.loose for term in terms))
