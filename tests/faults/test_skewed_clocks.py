"""Workers whose clocks disagree."""

from osyflow.engine.world import SECOND, World

PROGRAM = """
enum Phase { Open, Closed }
entity Reader { string Heard = ""; Phase Phase; }
entity Writer { Reader Reader; Phase Phase; }

workflow Reading {
  Tracks = Reader.Phase; Autostart = true; Initial = Open;
  event Hear(string word);
  state Open { on Hear(string word) { this.Item.Heard += word; } }
  terminal success Closed { }
}

workflow Writing {
  Tracks = Writer.Phase; Autostart = true; Initial = Open;
  event Say(string word);
  state Open { on Say(string word) { Reading.RaiseHear(this.Item.Reader, word); } }
  terminal success Closed { }
}
"""


def test_a_runs_events_keep_their_order_when_its_worker_changes(site, monkeypatch):
    ahead, behind = site.open(dispatcher=False, wait_seconds=0.01), site.open(dispatcher=False, wait_seconds=0.01)
    monkeypatch.setattr(behind.engine.world, "now", lambda: World().now() - 60 * SECOND)
    reader = ahead.create("Reader")
    writer = ahead.create("Writer", Reader=reader)
    hold = "UPDATE osy_run SET holder = {} WHERE workflow = 'Reading'".format
    site.sql(hold("'busy'"))
    site.sql(f"INSERT INTO osy_worker VALUES ('busy', {2**62})")
    for word, app in zip("abcd", [ahead, behind] * 2, strict=True):
        app.raise_event(writer, "Say", word)
    assert ahead.get("Reader", reader).Heard == ""
    site.sql(hold("NULL"))
    site.settle()
    assert ahead.get("Reader", reader).Heard == "abcd"
