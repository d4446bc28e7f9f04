"""What queries ask of the database: how many statements, and which indexes."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from pprint import pformat
from types import SimpleNamespace
from uuid import uuid4

import pytest

from osyflow import project, query, store
from osyflow.data import SYSTEM, UnitOfWork, coalesce
from osyflow.library.context import current

PROGRAM = """
[Principal] entity Buyer { string Name; security { allow read when IsAuthenticated; } }
entity Shop { [Unique] string Code; Sale[] Sales; security { allow read when IsAuthenticated; } }
entity Sale {
  [Unique] int Number;
  [Index] int Day;
  [Index] decimal Total;
  [Index] double Weight;
  [Index] string? Coupon;
  Shop? Shop;
  Buyer? Buyer;
  security { allow read where Buyer == user; allow create when IsAuthenticated; }
}

int ByNumber() => Sale.Single(s => s.Number == 7).Day;
int ByTotal() => Sale.Count(s => s.Total == 7.00m);
int ByCoupon() { string? coupon = "c7"; return Sale.Count(s => s.Coupon == coupon); }
int ByOptionalFilter() { int? day = 7; return Sale.Count(s => day == null || s.Day == day); }
int ByList() { var numbers = new List<int> { 7, 8 }; return Sale.Count(s => numbers.Contains(s.Number)); }
int ByReference() { var shop = Shop.Single(s => s.Code == "s7"); return shop.Sales.Count(); }
int ByPath() => Sale.Count(s => s.Shop.Code == "s7");
int AlongPath() => Sale.Where(s => s.Number == 7).Select(s => s.Shop.Code).Single().Length;
int Correlated() => Shop.Where(s => s.Code == "s7").Select(s => s.Sales.Sum(sale => sale.Day)).Single();
int WithArithmetic() => Sale.Count(s => s.Number == 7 && s.Day * 2 > 0);
int Exists() => Shop.Count(s => s.Code == "s7" && s.Sales.Any(sale => sale.Day > 0));
int FirstPage() => Sale.Take(5).ToList().Count;
int SortedPage() => Sale.OrderBy(s => s.Day).Skip(5).Take(5).ToList().Count;
int CheapestPage() => Sale.OrderBy(s => s.Total).Take(5).ToList().Count;
int LightestPage() => Sale.OrderBy(s => s.Weight).Take(5).ToList().Count;
int Cheapest() => Sale.MinBy(s => s.Total).Number;
int ByTotalRange() => Sale.Count(s => s.Total > 6.5m && s.Total < 9m);
int Latest() => Sale.Last().Number;
int Greatest() => Sale.Max(s => s.Number);

int Walk() {
  var total = 0;
  foreach (var shop in Shop.ToList()) {
    total += shop.Sales.Count() + shop.Sales.Sum(s => s.Day) + shop.Sales.Where(s => s.Day < 0).ToList().Count;
    foreach (var sale in shop.Sales) { total += sale.Buyer.Name.Length; }
  }
  return total;
}
"""
LOOKUPS = re.findall(r"^int (By\w+|AlongPath|Correlated|WithArithmetic|Exists)\(", PROGRAM, re.MULTILINE)
PAGES = ["FirstPage", "SortedPage", "CheapestPage", "LightestPage", "Cheapest", "Latest", "Greatest"]
SALES, SHOPS = 3000, 300


class Recording(UnitOfWork):
    def fetch(self, sql, parameters):
        self.source.statements.append((sql, parameters))
        return super().fetch(sql, parameters)

    def explain(self, prefix, sql, parameters):
        return super().fetch(prefix + sql, parameters)


class Sales:
    """A filled store, and the least that an engine does for a unit of work."""

    def __init__(self, opened):
        self.program = project.compile_sources({"sales.osy": PROGRAM}).program
        self.entities = self.program.schema.entities
        self.store = opened
        self.statements = []
        opened.prepare(list(self.program.schema.tables.values()))
        self.catalog = query.Catalog(self.program.schema, opened.dialect, self.program.types)
        unit = self.unit()
        buyers = [unit.create(self.entities["Buyer"], {"Name": "b"}) for _ in range(SHOPS)]
        shops = [unit.create(self.entities["Shop"], {"Code": f"s{number}"}) for number in range(SHOPS)]
        for number in range(SALES):
            parties = {"Shop": shops[number % SHOPS], "Buyer": buyers[number % SHOPS]}
            unit.create(self.entities["Sale"], {**self.sale(number), **parties})
        assert opened.commit([coalesce([unit.prepare()])]) == [None]
        opened.transact([("ANALYZE", ())])
        self.buyer = buyers[7].id

    def sale(self, number):
        return {"Number": number, "Day": number, "Weight": number / 2, "Total": Decimal(number), "Coupon": f"c{number}"}

    def unit(self, caller=SYSTEM):
        return Recording(self.program.schema, self, caller)

    def call(self, name, unit):
        self.statements.clear()
        token = current.set(SimpleNamespace(unit=unit, depth=0))
        try:
            return self.program.functions[name][0].code()
        finally:
            current.reset(token)

    def recent(self, key):
        return None

    def before_read(self, tables):
        pass

    def new_id(self):
        return str(uuid4())

    def now(self):
        return datetime.now(UTC)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def sales(request):
    url = request.getfixturevalue("postgres_server_url") if request.param == "postgresql" else None
    opened = store.open_throwaway(url)
    yield Sales(opened)
    opened.close()


def wasteful_steps(sales, unit, *, may_walk):
    """The steps of the last call's statements that go through all stored sales or shops."""
    found = []
    for sql, parameters in list(sales.statements):
        if sales.store.dialect.name == "sqlite":
            steps = [step[-1] for step in unit.explain("EXPLAIN QUERY PLAN ", sql, parameters)]
            subqueries = {step.split()[1] for step in steps if step.startswith(("CO-ROUTINE", "MATERIALIZE"))}
            scans = [step for step in steps if re.match(r"SCAN (t\d+|osy_stored)\b", step)]
            scans = [step for step in scans if step.split()[1] not in subqueries and "VIRTUAL" not in step]
            sorts = "USE TEMP B-TREE FOR ORDER BY" in steps and "UNION ALL" not in sql
            if scans and (sorts or subqueries or not may_walk):
                found.append((sql, steps))
        else:
            steps = [step for (step,) in unit.explain("EXPLAIN (ANALYZE) ", sql, parameters)]
            counts = re.findall(r"(?:actual .*? rows=|Removed by Filter: )(\d+)", "\n".join(steps))
            if max(map(int, counts)) > SHOPS:
                found.append((sql, steps))
    return found


@pytest.mark.parametrize("pending", [False, True], ids=["stored", "pending"])
@pytest.mark.parametrize("as_buyer", [False, True], ids=["system", "buyer"])
def test_lookups_and_pages_use_indexes(sales, as_buyer, pending):
    unit = sales.unit(sales.buyer if as_buyer else SYSTEM)
    if pending:
        unit.create(sales.entities["Shop"], {"Code": "new"})
        unit.create(sales.entities["Sale"], sales.sale(-1))
    wasteful = {}
    for name in LOOKUPS + PAGES:
        sales.call(name, unit)
        assert sales.statements
        wasteful[name] = wasteful_steps(sales, unit, may_walk=name in PAGES)
    unit.close()
    assert not any(wasteful.values()), pformat({name: steps for name, steps in wasteful.items() if steps}, width=200)


def test_walking_the_collections_of_a_list_takes_a_few_statements(sales):
    assert sales.call("Walk", sales.unit()) == 2 * SALES + sum(range(SALES))
    assert len(sales.statements) < 30


def test_a_rule_about_the_caller_alone_takes_no_statement(sales):
    sales.statements.clear()
    sale = sales.entities["Sale"]
    assert query.judge_writes(sales.unit(sales.buyer), sale, "create", ["a"]) == {"a": frozenset()}
    assert query.judge_writes(sales.unit(sales.buyer), sale, "delete", ["a"]) == {}
    assert sales.statements == []


def test_python_can_filter_sort_and_page_under_the_read_rules(sales):
    found = query.search(sales.entities["Sale"], [("Day", "<", 2000)], [("Total", True)], skip=1, take=2)
    assert [row.m_Number for row in found.to_list(sales.unit(sales.buyer))] == [1507, 1207]
    mine = query.search(sales.entities["Sale"], [("Buyer", "==", sales.buyer), ("Number", "in", [7, 8, 307])])
    assert mine.count(sales.unit()) == 2
    with pytest.raises(ValueError, match="'Sale' has no field 'Totl'"):
        query.search(sales.entities["Sale"], [("Totl", "==", 1)])
