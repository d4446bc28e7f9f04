"""Finding what a name means at top level, from inside one file."""

from collections.abc import Iterator

from osyflow.check.symbols import Class, Entity, Enum, Function, Model, Policy, Principal, Symbol, Variable, Workflow

BUILT_IN = "<built-in>"
"""The namespace of the built-in entities, which no program can name."""

TypeSymbol = Enum | Entity | Class
ValueSymbol = Variable | Policy | Principal


class Namespace:
    """Types, workflows, values and functions have a table each, because position decides which one a name means."""

    __slots__ = ("extensions", "functions", "types", "values", "workflows")

    def __init__(self) -> None:
        self.types: dict[str, TypeSymbol] = {}
        self.workflows: dict[str, Workflow] = {}
        self.values: dict[str, ValueSymbol] = {}
        self.functions: dict[str, list[Function]] = {}
        self.extensions: dict[str, list[Function]] = {}


class Scope:
    """What one file can see: its namespace and each that encloses it, then its usings, then the built-in entities.

    Each lookup gives every candidate of the nearest level that has one: none means unknown, and several mean ambiguous
    (or, for functions, overloads). `qualifier` is the `("Farm", "Bees")` of `Farm.Bees.Hive`.
    """

    def __init__(self, model: Model, namespaces: dict[str, Namespace], name: str, usings: tuple[str, ...]) -> None:
        self.model = model
        self.name = name
        self._namespaces = namespaces
        parts = name.split(".") if name else []
        self._enclosing = [".".join(parts[:length]) for length in range(len(parts), -1, -1)]
        imported = dict.fromkeys(found for using in usings if (found := self._namespace(using)) is not None)
        self._levels = [[namespaces[enclosing]] for enclosing in self._enclosing]
        self._levels += [list(imported), [namespaces[BUILT_IN]]]

    def types(self, name: str, qualifier: tuple[str, ...] = ()) -> list[TypeSymbol]:
        """The program's own types. The library's come after these."""
        return self._nearest([[n.types[name] for n in level if name in n.types] for level in self._search(qualifier)])

    def workflows(self, name: str, qualifier: tuple[str, ...] = ()) -> list[Workflow]:
        levels = self._search(qualifier)
        return self._nearest([[n.workflows[name] for n in level if name in n.workflows] for level in levels])

    def values(self, name: str, qualifier: tuple[str, ...] = ()) -> list[ValueSymbol]:
        """Constants, policies and principals."""
        return self._nearest([[n.values[name] for n in level if name in n.values] for level in self._search(qualifier)])

    def functions(self, name: str, qualifier: tuple[str, ...] = ()) -> list[Function]:
        levels = self._search(qualifier)
        return self._nearest([[f for n in level for f in n.functions.get(name, ())] for level in levels])

    def add_extension(self, method: Function) -> None:
        self._namespaces[self.name].extensions.setdefault(method.name, []).append(method)

    def extensions(self, name: str) -> list[list[Function]]:
        """The extension methods of every level, nearest first, since it takes the receiver to choose a level."""
        return [[f for n in level for f in n.extensions.get(name, ())] for level in self._levels]

    def is_namespace(self, parts: tuple[str, ...]) -> bool:
        """Whether the dotted name is one of the program's namespaces, or the start of one."""
        return self._namespace(".".join(parts)) is not None

    def type_names(self) -> Iterator[str]:
        return (name for level in self._levels for namespace in level for name in namespace.types)

    def names(self) -> Iterator[str]:
        """Everything in sight, for spelling suggestions."""
        for level in self._levels:
            for namespace in level:
                yield from (*namespace.types, *namespace.workflows, *namespace.values, *namespace.functions)

    def missing_using(self, name: str) -> str | None:
        """A namespace that declares `name`, for the hint on a name that is not in sight."""
        for path, namespace in self._namespaces.items():
            tables = (namespace.types, namespace.workflows, namespace.values, namespace.functions)
            if path not in self._enclosing and path != BUILT_IN and any(name in table for table in tables):
                return path
        return None

    def _namespace(self, dotted: str) -> Namespace | None:
        paths = (f"{enclosing}.{dotted}" if enclosing else dotted for enclosing in self._enclosing)
        return next((self._namespaces[path] for path in paths if path in self._namespaces), None)

    def _search(self, qualifier: tuple[str, ...]) -> list[list[Namespace]]:
        if not qualifier:
            return self._levels
        namespace = self._namespace(".".join(qualifier))
        return [] if namespace is None else [[namespace]]

    @staticmethod
    def _nearest[Found: Symbol](levels: list[list[Found]]) -> list[Found]:
        return next((level for level in levels if level), [])
