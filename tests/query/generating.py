"""Random rows and queries, as Osy# text.

`{Crate}` and the like stand for the entities, and `{list}` follows each collection, so that one query can be written
for the database and for memory.
"""

import random
from dataclasses import dataclass

MODEL = """
enum Tone { Warm, Cold, Bright }

[Principal] entity Hand { string Name; security { allow read when IsAuthenticated; } }

entity Dock {
  [Index] string? Code;
  int Level;
  bool Closed;
  Crate[] Crates;
  security { allow read, create, update, delete when IsAuthenticated; deny read where Closed; }
}

entity Crate {
  int Serial;
  Hand? Owner;
  Dock? Dock;
  bool Shared;
  string? Mark;
  [Index] int? Slot;
  int Count;
  long Mass;
  decimal Cost;
  decimal? Value;
  string? Secret;
  double Ratio;
  Tone Tone = Tone.Warm;
  DateTime Packed = new DateTime(2030, 1, 1);
  int Twice => Count * 2;
  security {
    allow read where Owner == user || Shared;
    allow create, update, delete when IsAuthenticated;
    deny read Value, Secret where Owner != user;
  }
}

entity Barrel : Crate {
  int Litres;
  security { allow read where Owner == user; allow create, update, delete when IsAuthenticated; }
}

principal Me => Hand.First();
principal Other => Hand.Last();
"""

_TEXTS = ['""', '"a"', '"A"', '"ab"', '"b%"', '"é"', '"z😀"', '"\\uFFEE"', '" a "', '"10"', '"9"']
_DECIMALS = ["0m", "1m", "1.0m", "1.00m", "-2.5m", "9.75m", "10m", "0.001m", "3m", "1234567.123456789m"]
_LITERALS = {
    "string": _TEXTS,
    "int": ["0", "1", "2", "3", "(-7)", "12"],
    "long": ["0L", "5L", "(-3L)", "9007199254740993L"],
    "decimal": [f"({each})" for each in _DECIMALS],
    "double": ["0.5", "2.0", "(-1.25)", "0.0"],
    "Tone": ["Tone.Warm", "Tone.Cold", "Tone.Bright"],
    "DateTime": ["new DateTime(2030, 1, 1)", "new DateTime(2029, 12, 31, 23, 59, 59)", "new DateTime(1960, 6, 2)"],
    "bool": ["true", "false"],
}
_CRATE_FIELDS = {
    "Mark": "string?",
    "Secret": "string?",
    "Slot": "int?",
    "Count": "int",
    "Mass": "long",
    "Cost": "decimal",
    "Value": "decimal?",
    "Ratio": "double",
    "Tone": "Tone",
    "Packed": "DateTime",
}
_SORTABLE = ["string", "int", "int?", "long", "decimal", "decimal?", "double", "Tone", "DateTime", "bool"]


@dataclass(frozen=True)
class Element:
    """A lambda's parameter: what can be read from it, by type, and an expression that shows all of it."""

    reads: dict
    shown: str
    entity: str = ""


CRATE = Element(
    {
        "string": ["@.Mark", "@.Secret", "@.Dock?.Code", "@.Owner?.Name"],
        "int": ["@.Count", "@.Serial", "@.Twice"],
        "int?": ["@.Slot", "@.Dock?.Level", "(@ as Barrel)?.Litres"],
        "long": ["@.Mass"],
        "decimal": ["@.Cost"],
        "decimal?": ["@.Value"],
        "double": ["@.Ratio"],
        "Tone": ["@.Tone"],
        "DateTime": ["@.Packed"],
        "bool": ["@.Shared", "(@.Dock == null)", "(@ is Barrel)", "(@.Owner == me)", "(@.Dock != dock)"],
    },
    "@.Serial",
    "Crate",
)
DOCK = Element({"string": ["@.Code"], "int": ["@.Level"]}, '@.Code + "/" + @.Level', "Dock")


class Generator:
    """With `reckless`, divisions are not guarded, so that queries throw."""

    def __init__(self, seed, *, reckless=False):
        self.random = random.Random(seed)
        self.reckless = reckless
        self.names = 0
        self.serial = 0

    def pick(self, choices):
        return self.random.choice(choices)

    def literal(self, type_):
        if type_.endswith("?") and self.random.random() < 0.3:
            return f"({type_})null"
        return self.pick(_LITERALS[type_.rstrip("?")])

    def dock(self, closed):
        return f"new Dock {{ Code = {self.literal('string?')}, Level = {self.literal('int')}, Closed = {closed} }};"

    def crate(self, owner, shared):
        """It needs the list `docks`."""
        self.serial += 1
        members = [f"{name} = {self.literal(type_)}" for name, type_ in _CRATE_FIELDS.items()]
        dock = self.pick(["null", *(f"docks[{self.random.randrange(60)} % docks.Count]" for _ in range(4))])
        entity, more = self.pick([("Crate", ""), ("Crate", ""), ("Barrel", f", Litres = {self.literal('int')}")])
        fixed = f"Serial = {self.serial}, Owner = {owner}, Shared = {shared}, Dock = {dock}"
        return f"new {entity} {{ {fixed}, {', '.join(members)}{more} }};"

    def edit(self, row):
        name = self.pick(list(_CRATE_FIELDS))
        return f"{row}.{name} = {self.literal(_CRATE_FIELDS[name])};"

    def fixture(self):
        lines = ['var me = new Hand { Name = "me" }; var other = new Hand { Name = "other" };']
        lines += [self.dock(closed) for closed in ("false", "true", "false", "false", "true", "false")]
        lines += ["var docks = Dock.ToList();"]
        lines += [self.crate(self.pick(["me", "me", "other", "null"]), self.literal("bool")) for _ in range(24)]
        return "[TestFixture] void Yard() {\n" + "\n".join(lines) + "\n}\n"

    def value(self, type_, scope, depth):
        """An expression over the (name, element) pairs in scope."""
        reads = [each.replace("@", name) for name, element in scope for each in element.reads.get(type_, ())]
        if depth > 0 and self.random.random() < (0.85 if type_ == "bool" else 0.5):
            return "(" + self.compound(type_, scope, depth - 1) + ")"
        if reads and self.random.random() < 0.8:
            return self.pick(reads)
        return f"(({type_}){self.literal(type_)})" if type_.endswith("?") else self.literal(type_)

    def compound(self, type_, scope, depth):
        def of(wanted):
            return self.value(wanted, scope, depth)

        def divide(number, symbol):
            dividend, divisor = of(number), of("int")
            quotient = f"{dividend} {symbol} ({divisor} + zero)"
            return quotient if self.reckless else f"{divisor} == zero ? {dividend} : {quotient}"

        def subquery(final, wanted):
            source, element = self.related(scope)
            return f"{source}.{final}({self.function(wanted, element, scope, depth)})"

        def compare():
            compared = self.pick([each for each in _SORTABLE if each != "bool"])
            symbol = self.pick(["==", "!="] if compared == "string" else ["==", "!=", "<", "<=", ">", ">="])
            return f"{of(compared)} {symbol} {of(compared)}"

        def text():
            return f'({of("string")} + "")'

        forms = {
            "bool": [
                compare,
                compare,
                compare,
                lambda: f"{of('bool')} {self.pick(['&&', '||', '==', '^'])} {of('bool')}",
                lambda: f"!{of('bool')}",
                lambda: f"{of(self.pick(['string', 'int?', 'decimal?']))} == null",
                lambda: f"{text()}.{self.pick(['Contains', 'StartsWith', 'EndsWith'])}({text()})",
                lambda: f"string.IsNullOrWhiteSpace({of('string')})",
                lambda: self.pick([f"slots.Contains({of('int?')})", f"costs.Contains({of('decimal')})"]),
                lambda: subquery(self.pick(["Any", "All"]), "bool"),
            ],
            "int": [
                lambda: f"{of('int')} {self.pick('+-')} {of('int')}",
                lambda: divide("int", self.pick("/%")),
                lambda: f"{of('int?')} ?? {of('int')}",
                lambda: f"{text()}.Length",
                lambda: f"(int){of('Tone')}",
                lambda: f"{of('DateTime')}.Month",
                lambda: subquery("Count", "bool"),
                lambda: subquery("Sum", "int"),
            ],
            "int?": [lambda: f"{of('int?')} + {of('int')}", lambda: subquery(self.pick(["Min", "Max"]), "int?")],
            "long": [lambda: f"{of('long')} - {of('int')}", lambda: divide("long", "/")],
            "decimal": [
                lambda: f"{of('decimal')} {self.pick('+-*')} {of('decimal')}",
                lambda: divide("decimal", self.pick("/%")),
                lambda: f"-{of('decimal')}",
                lambda: f"{of('decimal?')} ?? {of('decimal')}",
            ],
            "decimal?": [lambda: f"{of('decimal?')} * {of('int')}", lambda: subquery("Max", "decimal?")],
            "double": [lambda: f"{of('double')} {self.pick('+-')} {of('int')}"],
            "string": [
                lambda: f"{of('string')} + {of(self.pick(['string', 'int?', 'Tone', 'bool', 'decimal']))}",
                lambda: f"{of('string')} ?? {of('string')}",
                lambda: f"{text()}.{self.pick(['ToUpper', 'ToLower', 'Trim'])}()",
            ],
            "DateTime": [lambda: f"{of('DateTime')} + TimeSpan.FromHours(30)"],
        }
        return self.pick([*forms.get(type_, ()), lambda: f"{of('bool')} ? {of(type_)} : {of(type_)}"])()

    def related(self, scope):
        docks = [name for name, element in scope if element.entity == "Dock"]
        if docks:
            return f"{docks[-1]}.Crates{{list}}", CRATE
        return self.pick([("{Crate}", CRATE), ("{Dock}", DOCK)])

    def name(self):
        self.names += 1
        return f"x{self.names}"

    def function(self, type_, element, scope=(), depth=2):
        name = self.name()
        return f"{name} => {self.value(type_, [*scope, (name, element)], depth)}"

    def operand(self, final, type_, element):
        """A sum of 28-digit quotients rounds as it goes, so it depends on an order that a database does not keep."""
        adds_decimals = final in ("Sum", "Average") and type_.startswith("decimal")
        return self.function(type_, element, depth=0 if adds_decimals else 2)

    def link(self, element):
        """An operator, and the element after it."""
        choice = self.pick(["Where", "Where", "Where", "OrderBy", "OrderBy", "Page", "Select", "GroupBy"])
        if choice == "Where":
            return f".Where({self.function('bool', element)})", element
        if choice == "Page":
            return f".{self.pick(['Skip', 'Take'])}({self.pick([0, 1, 2, 5, 9, 20, -1])})", element
        if choice == "OrderBy":
            names = ["OrderBy", "ThenBy"][: self.pick([1, 2])]
            keys = [self.function(self.pick(_SORTABLE), element, depth=1) for _ in names]
            return "".join(
                f".{n}{self.pick(['', 'Descending'])}({k})" for n, k in zip(names, keys, strict=True)
            ), element
        name, first, second = self.name(), self.pick(_SORTABLE), self.pick(_SORTABLE)
        one = self.value(first, [(name, element)], 1)
        if choice == "Select":
            two = self.value(second, [(name, element)], 1)
            text = f".Select({name} => new {{ A = {one}, B = {two} }})" + self.pick(["", ".Distinct()"])
        else:
            final, wanted, second = self.pick(
                [
                    ("Count", "bool", "int"),
                    ("Any", "bool", "bool"),
                    ("Sum", "decimal", "decimal"),
                    ("Min", "string", "string"),
                    ("Max", "Tone", "Tone"),
                    ("Max", "int?", "int?"),
                    ("Average", "int", "double"),
                ]
            )
            total = f"g.{final}({self.operand(final, wanted, element)})"
            text = f".GroupBy({name} => {one}).Select(g => new {{ A = g.Key, B = {total} }})"
        reads = {first: ["@.A"]}
        reads.setdefault(second, []).append("@.B")
        return text, Element(reads, "JsonSerializer.Serialize(@)")

    def query(self):
        """An expression of type string."""
        text, element = self.pick([("{Crate}", CRATE), ("{Crate}", CRATE), ("{Barrel}", CRATE), ("{Dock}", DOCK)])
        for _ in range(self.random.randrange(4)):
            link, element = self.link(element)
            text += link
        final = self.pick(["ToList", "ToList", "ToList", "Pick", "Test", "Add", "Bound"])
        if final == "ToList":
            return f'string.Join(";", {text}.ToList().Select(e => {element.shown.replace("@", "e")}))'
        if final == "Pick":
            pick = self.pick(["First", "Last", "Single"])
            picked = f"{text}.{pick}({self.function('bool', element)})"
            return f'string.Join(";", new[] {{ {picked} }}.Select(e => {element.shown.replace("@", "e")}))'
        names, types = {
            "Test": (["Any", "All", "Count"], ["bool"]),
            "Add": (["Sum", "Average"], ["int", "int?", "decimal", "decimal?"]),
            "Bound": (["Min", "Max"], _SORTABLE),
        }[final]
        name = self.pick(names)
        return f"JsonSerializer.Serialize({text}.{name}({self.operand(name, self.pick(types), element)}))"


def plain_reads():
    """A query of each thing that can be read from a crate."""
    reads = [read.replace("@", "c") for reads in CRATE.reads.values() for read in reads]
    return [f"JsonSerializer.Serialize({{Crate}}.Select(c => {read}).ToList())" for read in reads]


def in_database(query):
    return _fill(query, "")


def in_memory(query):
    return _fill(query, ".ToList()")


def _fill(query, suffix):
    for entity in ("Crate", "Barrel", "Dock"):
        query = query.replace(f"{{{entity}}}", entity + suffix)
    return query.replace("{list}", suffix)


def answers(name, queries):
    """A function that gives the result of each query, or its error, after its number."""
    lines = [
        f'try {{ found.Add("{number}: " + {query}); }} catch (Exception e0) {{ found.Add("{number}: " + e0.Message); }}'
        for number, query in enumerate(queries)
    ]
    return (
        f"List<string> {name}(Hand me) {{\n"
        "var found = new List<string>(); var zero = 0; var dock = Dock.First();\n"
        "var slots = new List<int?> { 1, null, 12 }; var costs = new List<decimal> { 1.000m, 10m };\n"
        + "\n".join(lines)
        + "\nreturn found; }\n"
    )


SAME = """
void Same(List<string> expected, List<string> actual) {
  for (var i = 0; i < expected.Count; i++) { Assert.Equal(expected[i], actual[i]); }
}
"""
