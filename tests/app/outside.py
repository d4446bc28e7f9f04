"""A mock outside world that lives in a folder, so that every process of a test shares it."""

import contextlib
import os
import time
from pathlib import Path

FOLDER_VARIABLE = "OSY_TEST_OUTSIDE"


class Outside:
    """`call` is the extern `string Call(string name, string detail)`. It notes each call, and gives a new receipt."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._journal = self.folder / "calls"
        self._journal.touch()

    def call(self, name, detail):
        with self._journal.open("a") as journal:
            journal.write(f"{name}\t{detail}\n")
        while self._is("holding", name):
            time.sleep(0.005)
        if self._is("fatal", name):
            os._exit(70)
        if self._is("down", name):
            raise ConnectionError(f"{name} is down")
        return os.urandom(8).hex()

    def calls(self, name):
        """The details of the calls that have begun, oldest first."""
        lines = (line.partition("\t") for line in self._journal.read_text().splitlines())
        return [detail for called, _, detail in lines if called == name]

    def holding(self, name):
        """Meanwhile, calls of this name do not answer."""
        return self._being("holding", name)

    def down(self, name):
        """Meanwhile, they throw."""
        return self._being("down", name)

    def fatal(self, name):
        """Meanwhile, they end the process that makes them."""
        return self._being("fatal", name)

    def _is(self, condition, name):
        return (self.folder / f"{condition}-{name}").exists()

    @contextlib.contextmanager
    def _being(self, condition, name):
        flag = self.folder / f"{condition}-{name}"
        flag.touch()
        try:
            yield
        finally:
            flag.unlink()
