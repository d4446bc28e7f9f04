from decimal import Decimal

import pytest

import osyflow
from osyflow import deploys
from osyflow.store.errors import StoreError
from tests.deploys.stage import compiled, edited, ids, shape
from tests.store.shop import outsider

LIBRARY = """
enum Binding { Paper, Cloth, Leather }
entity Shelf { [Unique] string Code; int Room = 1; }
entity Book {
  string Title;
  [Index] int Pages;
  long Sold;
  int? Year;
  Binding Cover = Binding.Paper;
  Shelf Shelf;
}
entity Atlas : Book { int Scale; }
entity Score : Book { int Scale; }
string[] Titles() { return Book.OrderBy(b => b.Cover).Select(b => b.Title).ToArray(); }
"""


@pytest.fixture
def books(stage):
    with stage.open(LIBRARY) as app:
        shelf = app.create("Shelf", Code="A")
        return [
            app.create("Book", Title="Emma", Pages=400, Sold=2**60 + 1, Year=1815, Cover="Cloth", Shelf=shelf),
            app.create("Atlas", Title="World", Pages=90, Scale=5, Shelf=shelf),
            app.create("Score", Title=" ", Pages=90, Year=1800, Scale=7),
        ]


def column(app, entity, field):
    return [getattr(row, field) for row in app.find(entity)]


def test_additions_give_existing_rows_their_defaults(stage, books):
    fields = """
      int Copies = 2; bool Lent; string Remark; [Required] string Language = "en"; Reader Holder;
      [Unique] Guid Tag = Guid.NewGuid(); DateTime Seen = DateTime.UtcNow; [CreatedAt] DateTime Added;
      int Shelves = Shelf.Count() + 1; long Sold;"""
    source = edited(LIBRARY, "long Sold;", fields, "Atlas : Book {", "Atlas : Book { decimal Width = 1.50m;")
    source += "entity Reader { string Name; } entity Tall : Shelf { int Height; }"
    source = edited(source, "Shelf.Count()", "Capacity()") + "int Capacity() { return Shelf.Count(); }"
    app = stage.migrate(source)
    found = app.find("Book")
    assert [row.Id for row in found] == [row.Id for row in books]
    assert {(row.Copies, row.Lent, row.Remark, row.Language, row.Shelves) for row in found} == {
        (2, False, None, "en", 2)
    }
    assert len({row.Tag for row in found}) == 3
    assert all(row.Seen.year > 2000 and row.Added.year > 2000 for row in found)
    assert str(app.find("Atlas")[0].Width) == "1.50"
    app.create("Tall", Code="B", Height=3)
    assert (column(app, "Shelf", "Code"), column(app, "Tall", "Code")) == (["A", "B"], ["B"])


def test_types_defaults_and_nullability_can_change(stage, books):
    source = edited(
        LIBRARY,
        *("[Index] int Pages", "[Index] decimal Pages", "long Sold", "long? Sold", "int? Year", "double? Year"),
        *("int Room = 1", "long Room = 4", "[Unique] string Code", "[Required, Unique] string Code"),
        *("Paper, Cloth, Leather", "Cloth, Paper, Vellum"),
    )
    assert "reorder enum Binding" in stage.plan(source).changes
    app = stage.migrate(source)
    assert column(app, "Book", "Pages") == [Decimal(400), Decimal(90), Decimal(90)]
    assert column(app, "Book", "Year") == [1815.0, None, 1800.0]
    assert len(app.find("Book", Pages=Decimal("90.0"))) == 2
    assert app.call("Titles") == ["Emma", "World", " "]
    app.create("Shelf", Code="B")
    assert column(app, "Shelf", "Room") == [1, 4]
    app.delete(app.find("Shelf")[0])
    assert column(app, "Book", "Shelf") == [None] * 3


def test_a_changed_default_leaves_the_rows_that_got_the_first(stage, books):
    stage.deploy(edited(LIBRARY, "long Sold;", "long Sold; int Copies = 2;"))
    app = stage.migrate(edited(LIBRARY, "long Sold;", "long Sold; int Copies = 3;"))
    assert column(app, "Book", "Copies") == [2, 2, 2]


RENAMED = edited(
    LIBRARY,
    *("entity Shelf", '[RenamedFrom("Shelf")] entity Rack', "Shelf Shelf;", '[RenamedFrom("Shelf")] Rack Place;'),
    *("[Unique] string Code", '[Unique, RenamedFrom("Code")] string Mark'),
    *("Paper, Cloth,", '[RenamedFrom("Paper")] Soft, [RenamedFrom("Cloth")] Hard,', "Binding.Paper", "Binding.Soft"),
    "entity Atlas : Book { int Scale; }",
    '[RenamedFrom("Atlas")] entity Chart : Book { [RenamedFrom("Scale")] int Zoom; }',
)


def test_renames_carry_the_data(stage, books):
    app = stage.migrate(RENAMED)
    [rack] = app.find("Rack", Mark="A")
    assert len(app.find("Book", Place=rack)) == 2
    assert column(app, "Book", "Cover") == ["Hard", "Soft", "Soft"]
    assert (column(app, "Chart", "Zoom"), column(app, "Score", "Scale")) == ([5], [7])
    assert stage.deploy(RENAMED + "\n").changes == ()
    stage.refusal(
        edited(RENAMED, '[RenamedFrom("Atlas")] ', "") + "entity Atlas { }", "Atlas has a name that was given up"
    )


def test_a_base_can_be_put_above_an_entity_and_a_field_moved_up(stage, books):
    source = edited(LIBRARY, "entity Shelf {", "entity Fitting { int Weight = 9; } entity Shelf : Fitting {")
    app = stage.migrate(edited(source, "Book { int Scale; }", "Book { }", "long Sold;", "long Sold; int Scale = 1;"))
    assert (column(app, "Shelf", "Code"), column(app, "Fitting", "Weight")) == (["A"], [9])
    assert column(app, "Book", "Scale") == [1, 5, 7]


def test_what_would_not_hold_is_refused_with_its_rows(stage, books):
    def refused(old, new, pattern):
        return stage.refusal(edited(LIBRARY, old, new), pattern, allow_data_loss=True).ids

    emma, world, blank = books
    assert refused("string Title", "[Required] string Title", "Score.Title is required") == ids(blank)
    assert refused("string Title", "[MaxLength(4)] string Title", "at most 4") == ids(world)
    assert refused("[Index] int Pages", "[Max(100)] int Pages", "at most 100") == ids(emma)
    assert refused("[Index] int Pages", "[Unique] int Pages", "unique") == ids(world, blank)
    assert refused("int? Year", "int Year", "Year is required") == ids(world)
    assert refused("long Sold", "int Sold", "cannot hold") == ids(emma)
    assert refused("long Sold", "double Sold", "cannot hold") == ids(emma)
    assert refused("Cloth, ", "", "cannot be Cloth") == ids(emma)
    assert refused("Shelf Shelf;", "[Required] Shelf Shelf;", "Shelf is required") == ids(blank)
    assert refused("Atlas : Book {", "Atlas : Book { [Required] string Maker;", "needs a default") == ids(world)
    invariant = "long Sold; invariant Shelf == null || Pages > Shelf.Room * 100;"
    assert refused("long Sold;", invariant, "breaks its invariant") == ids(world)
    retargeted = edited(LIBRARY, "Shelf Shelf;", "Tall Shelf;") + "entity Tall : Shelf { }"
    assert {each.ids for each in stage.plan(retargeted).refusals} == {ids(emma), ids(world)}


def test_an_invariant_is_checked_again_only_when_its_code_changes(stage, books):
    source = edited(LIBRARY, "long Sold;", "long Sold; invariant Pages > Fewest();") + "decimal Fewest() { return 1m; }"
    stage.deploy(source)
    assert stage.plan("\n\n" + source).changes == ()
    assert len(stage.plan(edited(source, "return 1m;", "return 100m;")).refusals) == 2


def test_a_row_that_arrives_after_the_plan_still_stops_the_deploy(stage, books):
    app, late = stage.open(LIBRARY), []

    def write_late(point):
        if point == "begin" and not late:
            late.append(app.create("Book", Title="Late", Pages=0))

    stage.store.hook = write_late
    with pytest.raises(deploys.DeployRefused) as caught:
        stage.deploy(edited(LIBRARY, "long Sold;", "long Sold; invariant Pages > 0;"))
    assert [each.ids for each in caught.value.plan.refusals] == [ids(*late)]
    assert stage.versions() == 1


def test_a_deploy_that_fails_at_its_end_changes_nothing(stage, books):
    def fail(point):
        if point == "before-commit":
            raise StoreError("the disk is full")

    before, stage.store.hook = shape(stage.url), fail
    with pytest.raises(StoreError, match="full"):
        stage.deploy(edited(RENAMED, "long Sold", "decimal Sold"))
    assert (shape(stage.url), stage.versions()) == (before, 1)
    assert column(stage.open(LIBRARY), "Book", "Cover") == ["Cloth", "Paper", "Paper"]


def test_a_deploy_works_through_a_pooler(pgbouncer_url):
    with osyflow.open(compiled(LIBRARY), db=pgbouncer_url) as old:
        old.create("Shelf", Code="A")
        osyflow.open(compiled(RENAMED), db=pgbouncer_url, deploy=True).close()
        assert len(old.call("Titles")) == 0
        old.create("Score")
        assert column(old, "Rack", "Mark") == ["A"]


def test_drops_need_permission_only_if_they_lose_something(stage, books):
    without_scale = edited(LIBRARY, "Atlas : Book { int Scale; }", "Atlas : Book { }")
    assert stage.refusal(without_scale, "dropping Atlas.Scale.*--allow-data-loss").ids == ids(books[1])
    assert stage.refusal(edited(LIBRARY, "string Code", "int Code"), "from string to int").count == 1
    assert stage.refusal(edited(LIBRARY, "entity Score : Book { int Scale; }", ""), "Score").ids == ids(books[2])
    stage.deploy(edited(LIBRARY, "long Sold;", "long Sold; string Unused;") + "entity Empty { }")
    stage.migrate(LIBRARY)
    bare = edited(
        LIBRARY,
        *("entity Shelf { [Unique] string Code; int Room = 1; }", "", "Shelf Shelf;", "", "int? Year", "string Year"),
        *("entity Atlas : Book { int Scale; }", "", "entity Score : Book { int Scale; }", ""),
    )
    app = stage.migrate(bare, allow_data_loss=True)
    assert [(row.Title, row.Year) for row in app.find("Book")] == [("Emma", None)]


def test_the_indexes_and_views_of_others_survive(stage, books):
    outsider(stage.url, "CREATE INDEX theirs ON book (title)")
    outsider(stage.url, "CREATE VIEW titles AS SELECT title FROM book")
    stage.deploy(edited(LIBRARY, "long Sold", "long? Sold"))
    assert len(stage.store.read("SELECT * FROM titles")) == 3
    outsider(stage.url, "DROP INDEX theirs")


def test_a_table_of_someone_else_is_left_alone(stage):
    outsider(stage.url, "CREATE TABLE reader (mine text)")
    with pytest.raises(StoreError, match="'reader' already exists, and Osyflow did not make it"):
        stage.open(LIBRARY + "entity Reader { }")
    stage.deploy(LIBRARY)
    stage.refusal(LIBRARY + "entity Reader { }", "Osyflow did not make it")


def test_another_version_is_replaced_only_when_asked(stage, books):
    source = edited(LIBRARY, "long Sold;", "long Sold; int Copies;")
    with pytest.raises(deploys.DeployRefused, match=r"osy deploy[\s\S]*add field Book.Copies: int"):
        stage.open(source)
    assert column(stage.open(source, deploy=True), "Book", "Copies") == [0, 0, 0]


def test_a_newer_format_is_refused(stage, books):
    outsider(stage.url, "UPDATE osy_meta SET value = '99' WHERE key = 'format'")
    for attempt in (stage.open, stage.plan, stage.deploy):
        with pytest.raises(StoreError, match="upgrade Osyflow"):
            attempt(LIBRARY)
    with pytest.raises(StoreError, match="upgrade Osyflow"):
        osyflow.open(compiled(LIBRARY), db=stage.url, stored=True)
