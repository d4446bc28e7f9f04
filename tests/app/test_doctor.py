"""The doctor finds each breach that is planted by SQL."""

import json

import pytest

PROGRAM = """
enum TreeState { Growing, Felled }
entity Tree { TreeState State; }
workflow Growth {
  Tracks = Tree.State; Autostart = true; Initial = Growing;
  event Fell();
  state Growing {
    enter { await Workflow.Run("leaf", new Leaf { }); }
    Expire = TimeSpan.FromDays(1);
    on Expire { goto Felled; }
    on Fell { goto Felled; }
  }
  terminal success Felled { }
}
enum LeafState { Green, Fallen }
entity Leaf { LeafState State = LeafState.Green; }
workflow Season {
  Tracks = Leaf.State; Initial = Green;
  event Fall();
  state Green { on Fall { goto Fallen; } }
  terminal cancel Fallen { }
}
"""
TREE, LEAF = "workflow = 'Growth'", "workflow = 'Season'"
BREACHES = {
    "a field that differs from its run": [f"UPDATE osy_run SET state = 'Fallen' WHERE {LEAF}"],
    "a clock without its job": ["DELETE FROM osy_job"],
    "a job that is never due": ["UPDATE osy_job SET due_at = NULL"],
    "a lost frame": ["DELETE FROM osy_part"],
    "a lost child": [f"DELETE FROM osy_run WHERE {LEAF}"],
    "a child that ended without telling": [f"UPDATE osy_run SET status = 'Cancelled' WHERE {LEAF}"],
    "an ended run with a clock": [f"UPDATE osy_run SET status = 'Succeeded' WHERE {TREE}"],
    "a row that never starts": [
        "INSERT INTO tree (state) VALUES ('Growing')",
        "DELETE FROM osy_job WHERE kind = 'start'",
    ],
    "a run without its row": ["DELETE FROM leaf", "DELETE FROM osy_job WHERE kind = 'deleted'"],
    "a run in no state": [f"UPDATE osy_run SET state = NULL WHERE {LEAF}"],
    "a run of an unknown workflow": [f"UPDATE osy_run SET workflow = 'Gone' WHERE {LEAF}"],
    "a record that cannot be read": [f"UPDATE osy_run SET data = 'garbled' WHERE {LEAF}"],
    "a frame that cannot be read": ["UPDATE osy_part SET data = 'garbled'"],
}


def grow(site):
    with site.open() as app:
        tree = app.create("Tree")
        app.work(until_idle=True)
        assert app.doctor() == []
        return tree, app.find("Leaf")[0]


@pytest.mark.parametrize("breach", BREACHES)
def test_a_planted_breach_is_found_and_names_its_row(site, breach):
    grow(site)
    for statement in BREACHES[breach]:
        site.sql(statement)
    found = "\n".join(site.open(dispatcher=False).doctor())
    assert any(str(row_id) in found for (row_id,) in site.sql("SELECT row_id FROM osy_run UNION SELECT id FROM tree"))


def test_a_child_that_only_an_ended_run_awaited_is_found(site):
    tree, leaf = grow(site)
    [(data, version)] = site.sql(f"SELECT data, version FROM osy_run WHERE {LEAF}")
    with site.open() as app:
        app.raise_event(tree, "Fell")
        app.work(until_idle=True)
    site.sql(
        f"UPDATE osy_run SET status = 'Running', state = 'Green', data = '{data}', version = {version} WHERE {LEAF}"
    )
    site.sql("UPDATE leaf SET state = 'Green'")
    assert str(leaf.Id) in "\n".join(site.open(dispatcher=False).doctor())


def test_the_command_exits_with_one_on_a_breach(sqlite_site):
    tree, _ = grow(sqlite_site)
    assert sqlite_site.osy("doctor").finish() == 0
    sqlite_site.sql("DELETE FROM osy_job")
    doctor = sqlite_site.osy("doctor", "--json")
    assert doctor.finish() == 1
    assert str(tree.Id) in json.loads(doctor.output)["breaches"][0]
