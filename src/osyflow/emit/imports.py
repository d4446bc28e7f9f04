"""The globals of a generated module that are made once, when it is linked."""

import ast
from collections.abc import Callable, Hashable

from osyflow.emit import python as py


class Imports:
    """`imports` run before anything else, and `constants` once the program's types exist."""

    def __init__(self) -> None:
        self.imports: list[ast.stmt] = []
        self.constants: list[ast.stmt] = []
        self._names: dict[Hashable, str] = {}

    def name(self, module: str, name: str) -> ast.expr:
        """A name in a module of this package, such as `library.values`."""
        return self.foreign(f"osyflow.{module}", name)

    def foreign(self, module: str, name: str) -> ast.expr:
        if (module, name) not in self._names:
            self.imports.append(ast.ImportFrom(module, [ast.alias(name, self._add((module, name), name))], 0))
        return py.load(self._names[module, name])

    def call(self, module: str, name: str, /, *arguments: ast.expr, **keywords: ast.expr) -> ast.expr:
        return py.call(self.name(module, name), *arguments, **keywords)

    def member(self, key: str) -> ast.expr:
        """The Python form of a library member."""
        return self._look_up("load", key)

    def library_class(self, name: str) -> ast.expr:
        return self._look_up("find_class", name)

    def constant(self, key: Hashable, hint: str, make: Callable[[], ast.expr]) -> ast.expr:
        """An immutable value. Equal keys share one, and `hint` only makes the generated code easier to read."""
        if key not in self._names:
            value = make()
            self.constants.append(py.assign(self._add(key, hint), value))
        return py.load(self._names[key])

    def _look_up(self, finder: str, key: str) -> ast.expr:
        if (finder, key) not in self._names:
            value = self.call("library.declare", finder, py.constant(key))
            self.imports.append(py.assign(self._add((finder, key), key), value))
        return py.load(self._names[finder, key])

    def _add(self, key: Hashable, hint: str) -> str:
        name = self._names[key] = f"${hint}.{len(self._names)}"
        return name
