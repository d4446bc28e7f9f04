"""A run that parks under one version, and finishes after the next is deployed."""

import contextlib

import osyflow
from osyflow import deploys, project, store

COMMON = """
enum GateState { Closed, Passed }
entity Gate { GateState State = GateState.Closed; int Number; }
workflow GateFlow {
  Tracks = Gate.State; Autostart = false; Initial = Closed;
  event Pass();
  state Closed { on Pass { goto Passed; } }
  terminal success Passed { }
}
extern void Note(string text);
Gate NewGate() => new Gate { };
"""


def compiled(source):
    return project.compile_sources({"common.osy": COMMON, "model.osy": source})


def edited(source, *replacements):
    """`replacements` alternate between a text that the source has, and what takes its place."""
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


class Rollout:
    def __init__(self, url, stack):
        self.notes = []
        self.app = None
        self._url = url
        self._stack = stack
        self._store = stack.enter_context(contextlib.closing(store.open(url)))

    def deploy(self, source, **options):
        """Gives the reasons for which runs stay."""
        if self.app is not None:
            self.app.work(until_idle=True)
            self.app.close()
        plan = deploys.apply(self._store, compiled(source), **options)
        opened = osyflow.open(compiled(source), db=self._url, dispatcher=False, externs={"Note": self.notes.append})
        self.app = self._stack.enter_context(opened)
        self.app.move_runs()
        return [group.reason for group in plan.staying]

    def version_of(self, row):
        return dict(self._store.read("SELECT CAST(row_id AS TEXT), code FROM osy_run"))[str(row.Id)]

    def pass_gates(self, rounds=20):
        """Each round lets through the children that are waiting by then."""
        for _ in range(rounds):
            self.app.work(until_idle=True)
            closed = [gate for gate in self.app.find("Gate", State="Closed") if self.app.run(gate).status == "Running"]
            if not closed:
                break
            for gate in closed:
                self.app.raise_event(gate, "Pass")
        self.app.work(until_idle=True)
        assert self.app.doctor() == []
