"""How a built-in type and its members are declared, and how the compiler finds them.

**Finding.** `type_names()` lists the types, and `find_type(name)` gives one, importing only its module. An array `T[]`
has the members of the type named `T[]` (`byte[]` too). What implements `IEnumerable<T>` also has the extension methods
of `Enumerable`. Every value has the members of `object`, and every enum those of `Enum`. A class has its bases'
members. `LibraryType.members` maps a name to its overloads; where two fit equally well, the first wins.

**Signatures** are C# text, which `signatures.parse` turns into data:

    const int MaxValue                                    a constant: the Python form takes nothing
    static DateTime UtcNow { get; }                       a property
    int StatusCode { get; set; }
    T this[int index] { get; set; }                       an indexer, named `this[]`
    new(int year, int month, int day)                     a constructor, named `new`
    static TimeSpan operator -(DateTime a, DateTime b)    an operator, named `operator -`, on either operand's type
    static bool TryParse(string s, out int result)
    static string Join(string separator, params object[] values)
    static T First<T>(this IEnumerable<T> source, Func<T, bool> predicate)
    static HttpResponse Get(string url, Dictionary<string, string> headers = null)

Operators on numbers, bools, chars, strings and enums are the compiler's, with `arithmetic`. So are comparisons: the
types marked `ordered` take Python's `<` and `==` as they are.

**Calling.** Generated code gets a member's Python form with `load(member.key)`, and passes by position:

1. a `values.Type` for each type parameter named in `member.needs`, be it the type's or the method's;
2. the receiver, unless the member is static or a constructor;
3. every parameter but the `out` ones, converted to its declared type (so boxed, for `object`). One that was left out
   is passed as its default, and `params` as one list. A collection needs no conversion to `IEnumerable<T>`.

With `out` parameters, the form returns a tuple: the result, then each of them. A setter is `load(member.setter_key)`,
and takes the same and then the value. A form throws on a null receiver or reference, perhaps by way of
`errors.translate`; the caller sees to it that a parameter of a value type is not null.

`member.inline` is a Python expression that may stand in for the call. `{0}`, `{1}`... are the arguments above, each
used exactly once and in order, and it names nothing but Python's built-ins.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, Literal

from osyflow.library.values import Enum, make_enum

Form = Callable[..., Any]

Effect = Literal["outside", "checkpoint", "test-only", "impure"]
"""`impure` marks what uses the context (clock, randomness, log, database), and goes with each of the others."""


class Sql:
    """A member's SQL. In a template, `{0}`, `{1}`... are the receiver and the arguments, each perhaps used many times.

    A null receiver or argument gives null. `sqlite` is None where SQLite is to call the Python form, registered as a
    function over decoded values. PostgreSQL's operands are `text`, `bigint`, `double precision`, `numeric`, `boolean`,
    `timestamptz`, `date` and `time`; a span is `bigint` microseconds, and `postgres` has the functions they call.
    """

    __slots__ = ("postgres", "sqlite")

    def __init__(self, postgres: str, sqlite: str | None = None) -> None:
        self.postgres = postgres
        self.sqlite = sqlite


class Member:
    """One overload. `sql` is None for a member that a query cannot apply to a row."""

    __slots__ = ("effects", "function", "inline", "needs", "owner", "setter", "signature", "sql")

    def __init__(
        self,
        owner: LibraryType,
        signature: str,
        function: Form,
        setter: Form | None,
        inline: str | None,
        sql: Sql | None,
        needs: tuple[str, ...],
        effects: tuple[Effect, ...],
    ) -> None:
        self.owner = owner
        self.signature = signature
        self.function = function
        self.setter = setter
        self.inline = inline
        self.sql = sql
        self.needs = needs
        self.effects = effects

    @property
    def key(self) -> str:
        return f"{self.owner.name}|{self.signature}"

    @property
    def setter_key(self) -> str:
        return f"{self.key}|set"

    def __repr__(self) -> str:
        return self.key


class LibraryType:
    """A built-in type.

    `kind` is `struct` for a value type, and `static` for a type that has no values. `bases` are types as text, in terms
    of `parameters`, a base class first. `python` is the class of its values, where it has one of its own.
    """

    __slots__ = ("_members", "bases", "declared", "kind", "name", "ordered", "parameters", "python", "summary")

    def __init__(
        self,
        name: str,
        kind: Literal["struct", "class", "interface", "static", "enum", "exception"],
        summary: str = "",
        *,
        parameters: tuple[str, ...] = (),
        bases: tuple[str, ...] = (),
        python: Any = None,
        ordered: bool = False,
    ) -> None:
        self.name = name
        self.kind = kind
        self.summary = summary
        self.parameters = parameters
        self.bases = bases
        self.python = python
        self.ordered = ordered
        self.declared: dict[str, Member] = {}
        """By signature."""
        self._members: dict[str, list[Member]] | None = None

    @property
    def members(self) -> dict[str, list[Member]]:
        """Overloads by name, without parsing them. An enum's values are not here, but in `python.members`."""
        if self._members is None:
            self._members = {}
            for signature, member in self.declared.items():
                self._members.setdefault(_name_in(signature), []).append(member)
        return self._members

    def add(
        self,
        signature: str,
        function: Form,
        *,
        setter: Form | None = None,
        inline: str | None = None,
        sql: Sql | None = None,
        needs: tuple[str, ...] = (),
        effects: tuple[Effect, ...] = (),
    ) -> None:
        self.declared[signature] = Member(self, signature, function, setter, inline, sql, needs, effects)

    def member[F: Form](self, *signatures: str, **options: Any) -> Callable[[F], F]:
        """Declare a function as the Python form of each signature. The options are those of `add`."""

        def declare(function: F) -> F:
            for signature in signatures:
                self.add(signature, function, **options)
            return function

        return declare

    def constant(self, declaration: str, value: Any) -> None:
        self.add(f"const {declaration}", lambda: value)

    def attribute(self, declaration: str, *, settable: bool = False) -> None:
        """Declare a property `X` that is the value's attribute `m_X`."""
        slot = "m_" + declaration.rpartition(" ")[2]
        self.add(
            declaration + (" { get; set; }" if settable else " { get; }"),
            lambda target: getattr(target, slot),
            setter=(lambda target, value: setattr(target, slot, value)) if settable else None,
            inline="{0}." + slot,
        )


def enum_type(name: str, names: str, numbers: Iterable[int] | None = None) -> LibraryType:
    cls: type[Enum] = make_enum(name, names.split(), numbers=numbers)
    return LibraryType(name, "enum", python=cls, ordered=True)


def _name_in(signature: str) -> str:
    if " this[" in signature:
        return "this[]"
    head = signature.partition("(")[0].partition(" {")[0]
    if " operator " in head:
        return head[head.index("operator ") :]
    if head.endswith(">"):
        head = head[: head.rindex("<")]
    return head.rpartition(" ")[2]


_MODULES = {
    "objects": "object base Enum Type HashCode IComparable IEquatable IDisposable",
    "enums": "DayOfWeek DateTimeKind MidpointRounding StringComparison StringSplitOptions RegexOptions "
    "NumberStyles DateTimeStyles RunStatus AuditKind CorrelationOutcome",
    "numbers": "bool byte int long double decimal CultureInfo",
    "maths": "Math Random",
    "conversions": "Convert",
    "strings": "string",
    "characters": "char StringBuilder Environment",
    "lists": "List T[] Array IReadOnlyList IList IReadOnlyCollection ICollection",
    "grids": "T[,]",
    "comparers": "StringComparer",
    "collections": "Dictionary IReadOnlyDictionary IDictionary KeyValuePair HashSet Queue Stack",
    "sequences": "IEnumerable IOrderedEnumerable IGrouping ILookup",
    "linq": "Enumerable",
    "dates": "DateTime DateOnly TimeOnly",
    "spans": "TimeSpan",
    "encodings": "Guid Uri Text Encoding Crypto Security JsonSerializer JsonSerializerOptions JsonNamingPolicy",
    "patterns": "Regex Match Group GroupCollection",
    "http": "Http HttpResponse",
    "request": "Request",
    "assertions": "Assert",
    "surroundings": "Log DurableClock TestClock WorkflowRun AuditEntry InboxItem",
    "exceptions": "Exception SystemException ApplicationException ArgumentException ArgumentNullException "
    "ArgumentOutOfRangeException ArithmeticException DivideByZeroException OverflowException FormatException "
    "UriFormatException IndexOutOfRangeException InvalidCastException InvalidOperationException "
    "ObjectDisposedException "
    "SwitchExpressionException KeyNotFoundException NotImplementedException NotSupportedException "
    "NullReferenceException OperationCanceledException OutOfMemoryException StackOverflowException TimeoutException "
    "RegexMatchTimeoutException UnauthorizedAccessException JsonException ValidationException NotAuthorized "
    "NotFoundException ConflictException ExternalServiceException RequirementsNotMet WorkflowError WorkflowCancelled "
    "CompensationFailed",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

ALIASES = {
    "Object": "object",
    "Boolean": "bool",
    "Byte": "byte",
    "Int32": "int",
    "Int64": "long",
    "Double": "double",
    "Decimal": "decimal",
    "Char": "char",
    "String": "string",
}
"""Other names that `find_type` knows."""


def type_names() -> list[str]:
    return list(_HOMES)


def find_type(name: str) -> LibraryType | None:
    """The built-in type of this name, written without type arguments. `Func` and `Action` are the compiler's own."""
    name = ALIASES.get(name, name)
    home = _HOMES.get(name)
    if home is None:
        return None
    types: Iterable[LibraryType] = import_module(f"osyflow.library.members.{home}").TYPES
    return next(found for found in types if found.name == name)


def find_class(name: str) -> Any:
    """The library's class, enum or exception whose `__name__` this is, or None."""
    found = find_type(_CLASS_TYPES.get(name, name))
    return None if found is None else found.python


_CLASS_TYPES = {
    "OsyException": "Exception",
    "Comparable": "IComparable",
    "Equatable": "IEquatable",
    "Disposable": "IDisposable",
    "Grid": "T[,]",
    "Grouping": "IGrouping",
    "Lookup": "ILookup",
    "Deferred": "IEnumerable",
    "Ordered": "IOrderedEnumerable",
    "RuntimeType": "Type",
}


def load(key: str) -> Form:
    """The Python form with this `Member.key` or `Member.setter_key`."""
    name, signature, *setter = key.split("|")
    owner = find_type(name)
    assert owner is not None, key
    member = owner.declared[signature]
    form = member.setter if setter else member.function
    assert form is not None, key
    return form
