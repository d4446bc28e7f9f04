"""Osy# types as Python annotations, in both directions."""

import builtins
import keyword
import re
from collections.abc import Sequence
from typing import Any

from osyflow.library.values import Object, Type
from osyflow.model.program import Parameter

_SCALARS = {
    "void": "None",
    **dict.fromkeys(("byte", "int", "long"), "_b.int"),
    **dict.fromkeys(("char", "string"), "_b.str"),
    "bool": "_b.bool",
    "double": "_b.float",
    "decimal": "_decimal.Decimal",
    "DateTime": "_datetime.datetime",
    "DateOnly": "_datetime.date",
    "TimeOnly": "_datetime.time",
    "TimeSpan": "_datetime.timedelta",
    "Guid": "_uuid.UUID",
    "bytes": "_b.bytes",
}
_ALSO_TAKEN = {"decimal": " | _b.int | _b.str", "Guid": " | _b.str"}
_LISTS = ("list", "array", "sequence", "set")
ANY = "_t.Any"


def is_usable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


class Annotations:
    """Names each class once. Annotations use private aliases, since a field may be named like its type."""

    def __init__(self) -> None:
        self.names: dict[Any, str] = {}
        self.pending: list[Any] = []
        """The enums and classes that have been named, and are still to be written."""
        self._taken = {*dir(builtins), "App", "open", "osyflow", "annotations"}

    def name_of(self, cls: Any, wanted: str) -> str:
        if cls not in self.names:
            name = re.sub(r"\W", "_", wanted).lstrip("_0123456789") or "Anonymous"
            while name in self._taken or not is_usable(name):
                name += "_"
            self._taken.add(name)
            self.names[cls] = name
            self.pending.append(cls)
        return self.names[cls]

    def of_class(self, cls: Any) -> str:
        return f"_T{self.name_of(cls, cls.entity.name if hasattr(cls, 'entity') else cls.__name__)}"

    def given(self, kind: Type) -> str:
        """What Python code receives."""
        first, second = (*map(self.given, kind.arguments), ANY, ANY)[:2]
        if kind.kind in _LISTS:
            text = f"_b.{'set' if kind.kind == 'set' and kind.arguments[0].kind != 'class' else 'list'}[{first}]"
        elif kind.kind == "dictionary":
            text = f"_b.dict[{first}, {second}]"
        else:
            text = self.of_class(kind.cls) if _is_declared(kind) else _SCALARS.get(kind.kind, ANY)
        return text + " | None" * kind.nullable

    def taken(self, kind: Type) -> str:
        """What Python code may pass."""
        first, second = (*map(self.taken, kind.arguments), ANY, ANY)[:2]
        if kind.kind in _LISTS:
            text = f"_abc.Sequence[{first}] | _abc.Set[{first}]"
        elif kind.kind == "dictionary":
            text = f"_abc.Mapping[{ANY if '|' in first or '_T' in first else first}, {second}]"
        elif kind.kind == "entity":
            text = f"{self.of_class(kind.cls)} | _uuid.UUID | _b.str"
        elif kind.kind == "class" and _is_declared(kind):
            text = f"{self.of_class(kind.cls)} | _abc.Mapping[_b.str, {ANY}] | _Dataclass"
        elif kind.kind == "enum":
            text = f"{self.of_class(kind.cls)} | _enum.Enum"
        else:
            text = _SCALARS.get(kind.kind, ANY) + _ALSO_TAKEN.get(kind.kind, "")
        return text + " | None" * kind.nullable

    def parameters(self, declared: Sequence[Parameter], *reserved: str) -> list[str]:
        """With the `/`. A name that Python or the method has a use for can be passed by position only."""
        usable = [is_usable(each.name) and each.name not in reserved for each in declared]
        texts = [
            f"{each.name if usable[at] else f'_{at}'}: {self.taken(each.type)}{' = ...' * (each.default is not None)}"
            for at, each in enumerate(declared)
        ]
        texts.insert(max((at + 1 for at, is_free in enumerate(usable) if not is_free), default=0), "/")
        return texts


def _is_declared(kind: Type) -> bool:
    if kind.kind == "class":
        return isinstance(kind.cls, type) and issubclass(kind.cls, Object) and not kind.arguments
    return kind.kind in ("enum", "entity")
