"""Pages that follow a place, over the values that are hardest to put in order."""

import math
from decimal import Decimal
from random import Random

import pytest

import osyflow
from osyflow import project, query
from osyflow.data import SYSTEM, UnitOfWork
from osyflow.query import inboxes, keysets
from tests.store.shop import outsider

PROGRAM = """
[Principal] entity Clerk { }
enum Stage { Open, Done }
entity Lot { [Index] decimal? Price; [Index] double? Mass; int Hours; Stage Stage = Stage.Open; }
workflow Selling {
  Tracks = Lot.Stage; Autostart = this.Item.Hours > 0; Initial = Open;
  event Bid();
  state Open {
    subscribe Bid() as Early { Candidates = u => true; Finished { Within = TimeSpan.FromHours(this.Item.Hours); } }
    subscribe Bid() as Late { Candidates = u => true; }
    subscribe Bid() as Last { Candidates = u => true; }
    on Complete { goto Done; }
  }
  terminal success Done { }
}
int Below(decimal price) => Lot.Count(l => l.Price < price);
void Weigh(string? mass) { new Lot { Mass = mass == null ? null : double.Parse(mass) }; }
void Stock() { for (var n = 0; n < 6; n++) { new Lot { Hours = 3 - n % 3 }; } }
"""


@pytest.fixture
def app(database_url):
    with osyflow.open(project.compile_sources({"lots.osy": PROGRAM}), db=database_url) as opened:
        yield opened


@pytest.fixture
def unit(app, database_url):
    """A unit of work on a connection of its own."""
    opened = osyflow.store.open(database_url)
    opened.adopt(list(app.program.schema.tables.values()))

    class Source:
        store = opened
        catalog = query.Catalog(app.program.schema, opened.dialect, app.program.types)

        def recent(self, key):
            return None

        def before_read(self, tables):
            pass

    yield UnitOfWork(app.program.schema, Source(), SYSTEM)
    opened.close()


def walk(unit, entity, name, descends):
    values, after = [], None
    while page := keysets.read_page(unit, entity, [], [(entity.fields[name], descends)], after, 2):
        values += [getattr(row, f"m_{name}") for row, _ in page]
        after = keysets.Place([values[-1]], page[-1][1])
    return values[::-1] if descends else values


def test_decimals_sort_and_compare_exactly(app, unit, database_url):
    random = Random(5)
    texts = [
        "0",
        "0.00",
        "10",
        "100",
        "100.0",
        "100.5",
        "101",
        "0.5",
        "0.55",
        "9" * 28,
        "9" * 27 + "8",
        "1." + "0" * 26 + "1",
    ]
    texts += [f"{random.randrange(1, 2000)}e-{random.randrange(4)}" for _ in range(15)]
    prices = [Decimal(sign + text) for text in texts for sign in ("", "-")]
    for price in [*prices, None]:
        app.create("Lot", Price=price)
    outsider(database_url, "INSERT INTO lot (price) VALUES (0.00001), (-0.00002), (1e20)")
    prices = sorted([*prices, Decimal("0.00001"), Decimal("-0.00002"), Decimal("1e20")])
    for descends in (False, True):
        assert walk(unit, app.program.schema.entities["Lot"], "Price", descends) == [None, *prices]
    assert [app.call("Below", price=price) for price in prices] == [prices.index(price) for price in prices]


@pytest.mark.parametrize("descends", [False, True])
def test_pages_have_not_a_number_between_null_and_the_numbers(app, unit, descends):
    masses = [None, *[math.nan] * 4, -math.inf, -1.0, 2.0, 2.0, math.inf]
    for mass in reversed(masses):
        app.call("Weigh", mass=mass and repr(mass).replace("inf", "Infinity").replace("nan", "NaN"))
    assert repr(walk(unit, app.program.schema.entities["Lot"], "Mass", descends)) == repr(masses)


@pytest.mark.parametrize(("size", "few"), [(1, 0), (2, 5), (2, 6), (5, 0)])
def test_pages_of_the_inbox_give_each_entry_once(app, unit, size, few, monkeypatch):
    monkeypatch.setattr(inboxes, "FEW_ROWS", few)
    app.call("Stock")
    slots = app.program.workflows["Selling"].states["Open"].slots
    inbox = query.Inbox(None, tuple((("Lot", "Selling", "Open", slot.name), slot.candidates) for slot in slots))
    places = []
    while page := inbox.take(size).read(unit, places[-1] if places else None):
        places += [place for place, _ in page]
    whole = inbox.read(unit)
    assert places == [place for place, _ in whole]
    assert [entry.m_Item.m_Hours for _, entry in whole if entry.m_DueAt] == [1, 1, 2, 2, 3, 3]
    assert len(places) == 18
