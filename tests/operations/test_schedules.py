from datetime import UTC, datetime

from osyflow.engine.world import World, to_microseconds

PROGRAM = """
entity Gate { bool Open; }
entity Report { }
[Schedule("0 6 * * *")]
void Nightly() {
  if (!Gate.Any(g => g.Open)) throw new InvalidOperationException("shut");
  new Report { };
}
"""


def test_a_failed_schedule_is_listed_and_retried_at_once(bench, monkeypatch):
    app = bench.open()
    for hour in (5, 7):
        now = to_microseconds(datetime(2040, 1, 1, hour, tzinfo=UTC))
        monkeypatch.setattr(World, "now", lambda _, now=now: now)
        bench.settle()
    [job] = bench.json("runs", "list", "--jobs")
    assert (job["kind"], job["attempts"], "shut" in job["message"]) == ("schedule", 1, True)
    app.create("Gate", Open=True)
    assert bench.json("runs", "retry", "--job", "Nightly")[0]["result"] == "retried"
    bench.settle()
    assert (len(app.find("Report")), bench.json("runs", "list", "--jobs")) == (1, [])
