"""Secrets, and keeping their values out of everything that is stored or logged."""

from collections.abc import Callable, Iterable

from osyflow.library.errors import InvalidOperationException


class Secrets:
    def __init__(self, names: Iterable[str], look_up: Callable[[str], str | None]) -> None:
        self._look_up = look_up
        self.names_by_value: dict[str, str] = {}
        """Every value that has been seen, longest first, since one secret may contain another."""
        self.watch(names)

    def watch(self, names: Iterable[str]) -> None:
        for name in names:
            self._remember(name, self._look_up(name))

    def _remember(self, name: str, value: str | None) -> None:
        if value and value not in self.names_by_value:
            known = self.names_by_value | {value: name}
            self.names_by_value = dict(sorted(known.items(), key=lambda item: -len(item[0])))

    def value(self, name: str) -> str:
        value = self._look_up(name)
        if value is None:
            raise InvalidOperationException(f"The secret '{name}' has no value. Set OSY_SECRET_{name.upper()}.")
        self._remember(name, value)
        return value

    def printable(self, text: str) -> str:
        """Text that can be stored and shown: it has no secret, NUL or lone surrogate."""
        for value in self.names_by_value:
            text = text.replace(value, f"[secret {self.names_by_value[value]}]")
        text = text.replace("\0", "\ufffd")
        return text if text.isascii() else text.encode(errors="replace").decode()
