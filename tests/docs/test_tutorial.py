"""Follows the tutorial from the end of its installation, in one shell.

A `sh` block is typed, a `diff` block is an edit, and each line of a `text` block must have been printed, in order.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.docs.pages import ROOT, blocks

EDIT = """
import pathlib, sys
file, old, new = pathlib.Path(sys.argv[1]), *sys.argv[2:]
assert file.read_text().count(old) == 1, old
file.write_text(file.read_text().replace(old, new))
"""


def edits(diff):
    header, _, hunks = diff.partition("\n")
    for hunk in hunks.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        yield shlex.join(["python3", "-c", EDIT, header.removeprefix("--- "), old, new]) + "\n"


def script_and_output(port):
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").partition("## Make a project")[2]
    script, output = "", []
    for block in blocks(text.replace("osy serve &", "osy serve --port 8000 &").replace("8000", str(port))):
        if block.language == "text":
            output += block.text.splitlines()
        else:
            script += block.text if block.language == "sh" else "".join(edits(block.text))
    return script, output


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_the_tutorial_does_what_it_says(tmp_path, environment):
    script, expected = script_and_output(free_port())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    log = tmp_path / "terminal"
    with log.open("w") as terminal:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", f"{script}\nwait $SERVER"],
            cwd=tmp_path,
            env=environment | {"PATH": path, "no_proxy": "*"},
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
    try:
        shell.wait(timeout=180)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = log.read_text()
    assert shell.returncode == 0, printed
    assert len(expected) > 10
    lines = iter(printed.splitlines())
    for line in expected:
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, each) for each in lines), f"{line!r} is not in:\n{printed}"
