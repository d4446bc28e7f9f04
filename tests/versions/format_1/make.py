"""Made `parked.sql`, with the Osyflow that first wrote format 1: `python -m tests.versions.format_1.make`.

The dump stands for the databases that users have. If a change makes its test fail, that change needs a migration, and
the dump must not be made again.
"""

import contextlib
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import apsw.shell

import osyflow
from osyflow import project
from osyflow.engine.world import World, to_microseconds

FOLDER = Path(__file__).parent
MADE_AT = datetime(2040, 1, 1, tzinfo=UTC)
SECRET = {"OSY_SECRET_TOKEN": "not-a-real-token"}


def fail():
    raise RuntimeError("not yet")


def park(app):
    kinds = list(app.program.types["Kind"].members)[1:-1]
    rows = {kind: app.create("Sample", Wanted=kind) for kind in kinds}
    app.work(until_idle=True)
    app.raise_event(rows["CleanUp"], "Leave")
    app.raise_event(rows["Slots"], "Approve", "yes")
    app.raise_event(rows["Cases"], "Pick", 2)
    while early := app.find("Gate", For="early", State="Closed"):
        for gate in early:
            app.raise_event(gate, "Pass")
        app.work(until_idle=True)
    app.work(until_idle=True)


def main():
    compiled = project.compile_sources({"parked.osy": (FOLDER / "parked.osy").read_text(encoding="utf-8")})
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(World, "now", return_value=to_microseconds(MADE_AT)),
        mock.patch.dict(os.environ, SECRET),
    ):
        file = Path(folder) / "parked.db"
        with osyflow.open(compiled, db=f"sqlite:///{file}", externs={"Flaky": fail}, dispatcher=False) as app:
            park(app)
        with contextlib.closing(apsw.Connection(str(file))) as connection, tempfile.TemporaryFile("w+") as dump:
            apsw.shell.Shell(stdout=dump, db=connection).process_command(".dump")
            dump.seek(0)
            # The heading names the machine and the user.
            text = dump.read().split("\n\n", 1)[1]
    (FOLDER / "parked.sql").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
