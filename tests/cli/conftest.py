import os
import subprocess
import sys

import pytest


class Shell:
    """Runs `osy` in a folder of its own."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def start(self, *words, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "osyflow", *words],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *words, **environment):
        """The exit status, the output and the error output."""
        with self.start(*words, **environment) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        assert "Traceback" not in output + errors
        assert "osyflow itself" not in errors
        return process.returncode, output, errors


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """The commands share caches of their own. Without Python's bytecode, each would take seconds to start."""
    caches = tmp_path_factory.mktemp("caches")
    inherited = {name: value for name, value in os.environ.items() if name not in ("OSY_DB", "PYTHONDONTWRITEBYTECODE")}
    return inherited | {"OSY_CACHE_DIR": str(caches / "osy"), "PYTHONPYCACHEPREFIX": str(caches / "python")}


@pytest.fixture
def osy(tmp_path, environment):
    return Shell(tmp_path, environment)
