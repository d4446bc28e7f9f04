"""What the checker records about a correct program, and how it words a wrong one."""

from decimal import Decimal

import pytest

from osyflow.check import check
from osyflow.check.declarations.tables import sql_name
from osyflow.check.symbols import Effect
from osyflow.diagnostics import Source, has_errors
from osyflow.syntax import parse

TRIP = "enum Leg { Moored, Sailing, Home } entity Trip { Leg Leg; }"
TRACKS = "Tracks = Trip.Leg; Autostart = true; Initial = Moored;"


def checked(text):
    return check([parse(Source("test.osy", text))])


def model_of(text):
    model, diagnostics = checked(text)
    assert not has_errors(diagnostics), diagnostics
    return model


def effects_of(text):
    return {function.name: function.effects for function in model_of(text).functions}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("LogBook", "log_book"), ("HTTPCall", "http_call"), ("Line2Text", "line2_text"), ("already_so", "already_so")],
)
def test_names_are_stored_in_snake_case(name, expected):
    assert sql_name(name) == expected


def test_long_names_fit_postgresql_and_stay_apart():
    names = {sql_name("å" * 40 + ending) for ending in ("One", "Two")}
    assert len(names) == 2
    assert all(len(name.encode()) <= 63 for name in names)


def test_a_subtype_shares_its_base_table_and_a_reference_ends_in_id():
    base, subtype = model_of("entity TugBoat : SeaCraft { SeaCraft Towing; } entity SeaCraft { }").entities
    assert (base.table, subtype.table) == ("sea_craft", "sea_craft")
    assert [field.column for field in subtype.all_fields()] == ["id", "towing_id"]


def test_attributes_become_constraints():
    [entity] = model_of("""
        const int Short = 8;
        [Unique(Name, Fare, "Taken."), Index(Fare, Name)]
        entity Route { [Required("Name it."), MaxLength(Short)] string Name; [Min(0.1), Max(-1 + 10)] decimal Fare; }
    """).entities
    name, fare = entity.fields["Name"], entity.fields["Fare"]
    assert (name.required, name.messages, name.max_length) == (True, {"Required": "Name it."}, 8)
    assert (fare.minimum, fare.maximum) == (Decimal("0.1"), 9)
    assert [(unique.fields, unique.message) for unique in entity.uniques] == [((name, fare), "Taken.")]
    assert entity.indexes == [(fare, name)]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("entity Ship { } // ServiceHours", 0),
        ("class ServiceException : Exception { } void F() { throw new ServiceException(); }", 0),
        ("int F() => ServiceWindow.Count();", 3),
        ("partial entity ServiceHours { int Rank; }", 3),
    ],
)
def test_calendar_entities_exist_only_when_mentioned(text, count):
    assert sum(entity.built_in for entity in model_of(text).entities) == count


def test_effects_pass_through_overrides_and_only_some_through_lambdas():
    assert effects_of("""
        extern int Wind();
        class Crew { public virtual void Work() { } }
        class Clerk : Crew { public override void Work() { UnitOfWork.Commit(); Wind(); } }
        void Direct(Crew crew) { crew.Work(); }
        Action Wrapped(Crew crew) => () => crew.Work();
        int Pure() => 1;
    """) == {
        "Wind": Effect.OUTSIDE,
        "Direct": Effect.CHECKPOINT | Effect.OUTSIDE,
        "Wrapped": Effect.OUTSIDE,
        "Pure": Effect.NONE,
    }


def test_only_what_lies_on_a_cycle_is_recursive():
    effects = effects_of("""
        bool Even(int n) => n == 0 || Odd(n - 1);
        bool Odd(int n) => n != 0 && Even(n - 1);
        bool Caller() => Even(4);
        int Apply(Func<int> step) => step();
        int Again() => Apply(() => Again());
    """)
    assert {name for name, effect in effects.items() if Effect.RECURSIVE in effect} == {"Even", "Odd", "Apply", "Again"}


def test_a_chain_of_calls_may_be_longer_than_pythons_stack():
    calls = "".join(f"void F{n}() {{ F{n + 1}(); }}\n" for n in range(3000))
    assert effects_of(calls + "void F3000() { UnitOfWork.Commit(); }")["F0"] == Effect.CHECKPOINT


def test_a_workflow_watches_the_collections_that_complete_when_reads():
    [workflow] = model_of(f"""
        {TRIP}
        partial entity Trip {{ Crate[] Crates; Note[] Notes; bool Loaded => Crates.All(c => c.Stowed); }}
        entity Crate {{ Trip Trip; bool Stowed; }}
        entity Note {{ Trip Trip; }}
        bool Ready(Trip trip) => trip.Loaded;
        workflow Passage {{ {TRACKS} state Moored {{ complete when (Ready(this.Item)); on Complete {{ }} }} }}
    """).workflows
    assert [collection.name for collection in workflow.watches] == ["Crates"]


def test_the_first_step_lint_prints_the_way_to_the_call():
    _, [warning] = checked(f"""
        {TRIP}
        string Forecast() => Http.Get("https://wind.test").Body;
        workflow Passage {{
          {TRACKS}
          state Moored {{ enter {{ goto Sailing; }} }}
          state Sailing {{ enter {{ Forecast(); goto Home; }} }}
          terminal success Home {{ }}
        }}
    """)
    assert warning.message.endswith("Moored's enter -> goto Sailing -> Sailing's enter -> 'Forecast' -> 'Http.Get'")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("entity Ship { [MaxLenght(3)] string Name; }", "MaxLength"),
        ('[Schedule("0 1 * * *", Zone = "Europe/Lisben")] void F() { }', "Europe/Lisbon"),
        (f"{TRIP} workflow W {{ {TRACKS} state Moored {{ }} state Saling {{ }} }}", "Sailing"),
        (f"{TRIP} workflow W {{ {TRACKS} event CastOff(); state Moored {{ on CastOf {{ }} }} }}", "CastOff"),
    ],
)
def test_a_misspelling_gets_a_suggestion(text, meant):
    _, [error] = checked(text)
    assert error.hint == f"Did you mean '{meant}'?"
