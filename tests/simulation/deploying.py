"""Simulations in which edited programs are deployed in the middle of the runs, among all the other faults."""

from contextlib import ExitStack, suppress
from functools import cache
from tempfile import TemporaryDirectory

from osyflow import deploys, project, store
from osyflow.app.opening import StoredPrograms
from osyflow.engine.versions import Version
from tests import postgres
from tests.simulation.simulation import Simulation, Stage

# For each program, successive edits. None changes what a run does, though some leave no place for a parked one.
EDITS = {
    "ballots": [
        {"(string voter) { new Vote { Name = voter }; }": '(string voter) { new Vote { Name = $"{voter}" }; }'}
    ],
    "crates": [{"All(p => p.Packed)": "All(piece => piece.Packed)"}],
    "ferries": [{"Seen = ferry.Port;": 'Seen = $"{ferry.Port}";'}],
    "lamps": [{"Flip(string mark)": "Flip(string name)", "Name = mark }": "Name = name }"}],
    "orders": [
        {'this.Item.Trail += ticket + ";";': 'this.Item.Trail += $"{ticket};";'},
        {'Once("ticket"': 'Once("pass"', "  int Total;": "  int Total;\n  string Remark;"},
        {
            "OrderFlow": "Ordering",
            "workflow Ordering": '[RenamedFrom("OrderFlow")] workflow Ordering',
            "Cooling": "Resting",
            "Waiting, Resting": 'Waiting, [RenamedFrom("Cooling")] Resting',
        },
    ],
    "trips": [
        {"var booked = ": 'Workflow.Once("added", () => 1);\n      var booked = '},
        {'Run("hotel"': 'Run("inn"', 'Run("hold"': 'Run("keep"', 'Run("book"': 'Run("reserve"'},
        {
            "LegFlow": "Legs",
            "workflow Legs": '[RenamedFrom("LegFlow")] workflow Legs',
            "Trail": "Track",
            "string Track": '[RenamedFrom("Trail")] string Track',
        },
    ],
    "reviews": [
        {"  state Paused { }": "  state Paused { on Approve { } }"},
        {
            "event Approve": '[RenamedFrom("Approve")] event Accept',
            "RaiseApprove": "RaiseAccept",
            " Approve": " Accept",
        },
    ],
}


@cache
def sources_of(path):
    texts = [path.read_text(encoding="utf-8")]
    for edit in EDITS[path.stem]:
        text = texts[-1]
        for old, new in edit.items():
            assert old in text, old
            text = text.replace(old, new)
        texts.append(text)
    return [{path.name: text} for text in texts]


class DeployingSimulation(Simulation):
    """Each worker has a connection of its own, since each is fenced to the version that it has loaded."""

    compiler = StoredPrograms()

    def __init__(self, stage, seed, faults, url, resources):
        self._url, self._resources = url, resources
        self._versions = [project.compile_sources(sources) for sources in sources_of(stage.path)]
        self._deployed = 0
        self.store = self._open()
        deploys.apply(self.store, self._versions[0])
        super().__init__(stage, seed, faults)
        self._deploy_rate = self.random.choice((0.01, 0.03, 0.1)) if faults else 0

    def _open(self):
        opened = store.open(self._url, patience=0.2)
        self._resources.callback(opened.close)
        return opened

    def connect(self):
        opened, compiled = self._open(), self._versions[self._deployed]
        deploys.ensure(opened, compiled, replace=False)
        opened.hook = self.at_database_call
        return opened, Version(self._deployed + 1, compiled.program, opened.dialect)

    def between_turns(self):
        super().between_turns()
        if self._deployed + 1 < len(self._versions) and self.random.random() < self._deploy_rate:
            with suppress(deploys.DeployRefused):
                deploys.apply(self.store, self._versions[self._deployed + 1])
                self._deployed += 1

    def describe_run(self, key, run, history):
        self.stage.moves += sum(entry.kind == "Migrated" for entry in history)
        self.stage.last_versions.add(run.code)
        return f"{run.status} after {sum(entry.kind == 'Awaiting' for entry in history)} waits"


class DeployingStage(Stage):
    def __init__(self, path, database):
        self.path, self.name, self._database = path, f"{path.stem}, with deploys", database
        self.moves, self.last_versions = 0, set()
        self.expected = self.simulate(0, faults=False)

    def simulate(self, seed, faults):
        with ExitStack() as resources:
            if self._database is None or self._database.startswith("sqlite"):
                url = f"sqlite:///{resources.enter_context(TemporaryDirectory())}/app.db"
            else:
                url = resources.enter_context(postgres.fresh_database(self._database))
            return DeployingSimulation(self, seed, faults, url, resources).run()

    def close(self):
        """Each simulation has had a database of its own."""
