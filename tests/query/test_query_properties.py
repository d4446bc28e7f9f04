"""Seeded. Set OSY_QUERY_SEEDS to a number to try that many programs."""

import os

import pytest

from tests.query.generating import MODEL, SAME, Generator, answers, in_database, in_memory, plain_reads

SEEDS = range(int(os.environ.get("OSY_QUERY_SEEDS", "2")))
QUERIES = 40


def pending_changes(generator):
    lines = ["var docks = Dock.ToList(); var crates = Crate.ToList();"]
    lines += [generator.crate(generator.pick(["Me", "Other"]), generator.literal("bool")) for _ in range(4)]
    lines += [generator.edit(f"crates[{generator.random.randrange(60)} % crates.Count]") for _ in range(8)]
    lines += ["crates[0].Dock = docks[1]; crates[1].Delete(); docks[1].Level = 3; docks[2].Delete();"]
    return "\n".join([*lines, generator.dock("false")])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_database_gives_what_memory_gives(seed, passes_its_tests):
    generator = Generator(seed)
    queries = [generator.query() for _ in range(QUERIES)]
    source = MODEL + SAME + generator.fixture()
    source += answers("InDatabase", map(in_database, queries)) + answers("InMemory", map(in_memory, queries))
    for caller in ("System", "Me"):
        source += f"""
        [Test(Yard)] void as_{caller}() {{ runas ({caller}) {{
          Same(InMemory(Me), InDatabase(Me));
          {pending_changes(generator)}
          Same(InMemory(Me), InDatabase(Me));
          UnitOfWork.Discard();
        }} }}"""
    passes_its_tests(source)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_result_or_error_depends_on_what_the_rules_hide(seed, passes_its_tests):
    generator = Generator(f"hidden {seed}", reckless=True)
    queries = map(in_database, [generator.query() for _ in range(QUERIES)] + plain_reads())
    hidden = [generator.crate(generator.pick(["Other", "null"]), "false") for _ in range(6)]
    hidden += [generator.edit(f"hidden[{generator.random.randrange(60)} % hidden.Count]") for _ in range(20)]
    source = MODEL + SAME + generator.fixture() + answers("Ask", queries)
    source += f"""
    List<string> AskTwice() {{
      var found = Ask(Me);
      Dock.First().Level += 1;
      Crate.First().Count = 0;
      found.AddRange(Ask(Me));
      UnitOfWork.Discard();
      return found;
    }}

    [Test(Yard)] void changing_what_is_hidden_changes_nothing() {{
      List<string> before = null;
      runas (Me) {{ before = AskTwice(); }}
      runas (System) {{
        var everything = Ask(Me);
        var me = Me;
        var docks = Dock.ToList();
        var hidden = Crate.Where(c => c.Owner != me && (!c.Shared || c is Barrel)).ToList();
        {" ".join(hidden)}
        hidden[0].Delete();
        foreach (var crate in Crate.Where(c => c.Owner != me)) {{ crate.Value = crate.Serial; crate.Secret += "a"; }}
        foreach (var dock in Dock.Where(d => d.Closed)) {{ dock.Level = 0; dock.Code = "ab"; }}
        {generator.dock("true")}
        var closed = Dock.Last();
        foreach (var crate in Crate.Where(c => c.Dock == null)) {{ crate.Dock = closed; }}
        Assert.NotEqual(everything, Ask(Me));
      }}
      runas (Me) {{ Same(before, AskTwice()); }}
    }}"""
    passes_its_tests(source)
