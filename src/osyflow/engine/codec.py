"""Live values as JSON data, and back.

Rows are saved by id, and code and classes by the program's own names for them. An object with identity is saved once
and referred to by number, so what was shared stays shared, and cycles are no trouble.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, cast

import msgspec

from osyflow.data import Row
from osyflow.engine import scalars
from osyflow.engine.pages import LONG, PAGE, GrowingList, Pages
from osyflow.library import declare
from osyflow.library.errors import InvalidOperationException, OsyException, keep_trace, name_of
from osyflow.library.values import Alias, Cell, Enum, HashSet, Object, Type
from osyflow.model.resumable import Frame, Saga, Task
from osyflow.model.schema import Entity
from osyflow.query import Query
lazy from osyflow.engine.fitting import rename_plan

if TYPE_CHECKING:
    from osyflow.engine.activity import Activity
    from osyflow.engine.step import Step

_PLAIN = frozenset({type(None), bool, int})
_OURS: dict[str, type] = {"<alias>": Alias, "<cell>": Cell, "<query>": Query, "<type>": Type}
_OUR_NAMES = {cls: name for name, cls in _OURS.items()}
_SHELLS: dict[str, Any] = {
    "list": list,
    "dictionary": dict,
    "set": HashSet,
    "bytes": bytearray,
    "closure": lambda: partial(print),
    "saga": lambda: Saga([]),
}

Private = tuple[dict[int, int], list[Any]]
"""The objects of one encoding: their numbers by `id`, and the objects in that order."""


@cache
def _slots(cls: Any) -> tuple[str, ...]:
    return tuple(name for base in cls.__mro__ for name in vars(base).get("__slots__", ()) if not name.startswith("__"))


class Heap:
    """Encodes and decodes for one activity.

    An object that is handed to a task can be reached from several strands. It is *shared*: saved as a part of its own,
    under a negative number, as is everything that it holds.
    """

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._program = activity.program
        self._renames = activity.engine.versions.renames
        self._secrets = activity.engine.secrets
        self._tasks: dict[int, Task] = {}
        self._shared: dict[int, Any] = {}
        self._shared_numbers: dict[int, int] = {}
        self._saved: dict[int, str | None] = {}
        self._newly_shared: list[int] = []
        self._pages: dict[int, str] = {}
        self._long_lists: dict[int, GrowingList] = {}
        self._references = 0
        self._unfilled: list[tuple[Any, list[Any], list[Any]]] = []

    def task(self, number: int) -> Task:
        return self._tasks.get(number) or self._tasks.setdefault(number, Task(number))

    # Encoding.

    def encode(self, value: Any) -> list[Any]:
        private: Private = ({}, [])
        root = self._value(value, private)
        return [root, [self._record(found, private) for found in private[1]]]  # the list grows as it is walked

    def encode_strand(self, frames: list[Frame], value: Any, error: Any) -> list[Any]:
        """Decodes as `(frames, value, error)`, each frame being `(function, label, abandoned, names, values)`."""
        private: Private = ({}, [])
        saved = []
        for frame in frames:
            names, values = ["tuple", [*frame.locals]], ["tuple", self._values(frame.locals.values(), private)]
            saved.append(["tuple", [frame.function.name, frame.label, frame.abandoned, names, values]])
        root = ["tuple", [["tuple", saved], self._value(value, private), self._value(error, private)]]
        return [root, private[1] and [self._record(found, private) for found in private[1]]]

    def share(self, value: Any) -> None:
        """Make shared all the objects that can be reached from a value."""
        self._value(value, None)
        while self._newly_shared:
            self._record(self._shared[self._newly_shared.pop()], None)

    def paginate(self, elements: tuple[Any, ...]) -> Pages:
        """Call this before `changed_parts`: the elements' objects become shared."""
        step = cast("Step", self._activity)
        starts = range(0, len(elements), PAGE)
        first = self._new_numbers(len(starts))
        numbers = range(first, first - len(starts), -1)
        for number, start in zip(numbers, starts, strict=True):
            self._pages[number] = step.strands.fit(["list", self._values(elements[start : start + PAGE], None)])
        return Pages(numbers, len(elements), lambda number: elements[(start := starts[first - number]) : start + PAGE])

    def _new_numbers(self, count: int) -> int:
        """The first of `count` falling numbers for shared parts."""
        run = cast("Step", self._activity).run
        run.last_part += count
        run.litter = True
        return count - 1 - run.last_part

    def changed_parts(self) -> dict[int, str | None]:
        """Call this before encoding any strand: it may find more objects that have become shared."""
        parts: dict[int, str | None] = {**self._pages}
        self._newly_shared = list(self._shared)
        while self._newly_shared:
            number = self._newly_shared.pop()
            text = cast("Step", self._activity).strands.fit(self._record(self._shared[number], None))
            if text != self._saved.get(number):
                parts[number] = text
        return parts

    def mark_saved(self, parts: dict[int, str | None]) -> None:
        for number in self._shared.keys() & parts:
            self._saved[number] = parts[number]
        self._pages.clear()

    def _value(self, value: Any, private: Private | None) -> Any:
        cls = type(value)
        if cls in _PLAIN:
            return value
        if cls is str:
            return scalars.encode_text(value, self._secrets)
        if cls is tuple:
            return ["tuple", self._values(value, private)]
        if cls is Task:
            return ["task", value.number]
        if isinstance(value, Row):
            return ["row", value.entity.name, value.id]
        if encoder := scalars.ENCODERS.get(cls):
            return encoder(value)
        if isinstance(value, Enum):
            return ["enum", self._class_name(cls), "".join(value)]
        if cls is FunctionType:
            return ["function", self._function_name(value)]
        if cls is MethodType:
            return ["method", self._value(value.__self__, private), value.__name__]
        if cls is Pages:
            return ["pages", value.numbers.start, len(value.numbers), value.length]
        if isinstance(value, type):
            return ["class", self._class_name(value)]
        return self._reference(value, private)

    def _values(self, values: Any, private: Private | None) -> list[Any]:
        return [value if type(value) in _PLAIN else self._value(value, private) for value in values]

    def _reference(self, value: Any, private: Private | None) -> list[Any]:
        self._references += 1
        number = self._shared_numbers.get(id(value))
        if number is None and private is None:
            number = self._shared_numbers[id(value)] = self._new_numbers(1)
            self._shared[number] = value
            self._newly_shared.append(number)
        elif number is None and private is not None:
            number = private[0].setdefault(id(value), len(private[1]))
            if number == len(private[1]):
                private[1].append(value)
        return ["object", number]

    def _record(self, value: Any, private: Private | None) -> list[Any]:
        cls = type(value)
        if cls is list:
            known = self._long_list(value, private) if len(value) >= LONG else None
            return ["list", self._values(value, private) if known is None else known]
        if cls is dict:
            return ["dictionary", self._values(value, private), self._values(value.values(), private)]
        if cls is HashSet:
            return ["set", self._values(value, private)]
        if cls is bytearray:
            return ["bytes", scalars.encode_bytes(value, self._secrets)]
        if cls is partial:
            return ["closure", self._value(value.func, private), self._values(value.args, private)]
        if cls is Saga:
            return ["saga", self._values(value.undos, private), value.completed]
        name = self._class_name(cls)
        if isinstance(value, OsyException):
            keep_trace(value)
        state = {slot: getattr(value, slot) for slot in _slots(cast("Any", cls)) if hasattr(value, slot)}
        state |= getattr(value, "__dict__", {})
        return ["instance", name, {member: self._value(held, private) for member, held in state.items()}]

    def _long_list(self, elements: list[Any], private: Private | None) -> msgspec.Raw | None:
        def encode_scalars(appended: Sequence[Any]) -> list[Any] | None:
            references = self._references
            if self._values(appended[:1], private) and self._references != references:
                return None
            encoded = self._values(appended, private)
            return encoded if self._references == references else None

        return self._long_lists.setdefault(id(elements), GrowingList()).encode(elements, encode_scalars)

    def _class_name(self, cls: type) -> str:
        if cls in _OUR_NAMES:
            return _OUR_NAMES[cls]
        if issubclass(cls, Row):
            return f"entity {cls.entity.name}"
        if self._program.types.get(cls.__qualname__) is cls:
            return cls.__qualname__
        if declare.find_class(cls.__name__) is cls:
            return f"library {cls.__name__}"
        raise InvalidOperationException(f"A value of type '{name_of(cls)}' cannot be kept across a wait.")

    def _function_name(self, function: FunctionType) -> str:
        if self._program.closures.get(function.__qualname__) is not function:
            raise InvalidOperationException(f"The function '{function.__name__}' cannot be kept across a wait.")
        return function.__qualname__

    # Decoding.

    def decode(self, saved: list[Any]) -> Any:
        root, records = saved
        objects = [self._shell(record) for record in records]
        unfilled = self._unfilled = [(shell, record, objects) for shell, record in zip(objects, records, strict=True)]
        value = self._restore(root, objects)
        hashed = []
        for shell, record, neighbours in unfilled:  # it grows as shared objects are met
            if record[0] in ("dictionary", "set"):
                hashed.append((shell, [self._restore_all(column, neighbours) for column in record[1:]]))
            else:
                self._fill(shell, record, neighbours)
        for shell, (keys, *values) in hashed:  # last, since a key's hash may depend on its members
            shell.update(zip(keys, values[0], strict=True) if values else dict.fromkeys(keys))
        return value

    def _shell(self, record: list[Any]) -> Any:
        if record[0] != "instance":
            return _SHELLS[record[0]]()
        cls = self._class(record[1])
        return cls.__new__(cls)

    def _fill(self, shell: Any, record: list[Any], objects: list[Any]) -> None:
        match record:
            case ["list", values]:
                shell += self._restore_all(values, objects)
            case ["bytes", content]:
                shell += scalars.decode_bytes(content, self._secrets)
            case ["closure", function, captures]:
                shell.__setstate__(
                    (self._restore(function, objects), tuple(self._restore_all(captures, objects)), {}, None)
                )
            case ["saga", undos, completed]:
                shell.undos, shell.completed = self._restore_all(undos, objects), completed
            case ["instance", _, state]:
                self._fill_instance(shell, {name: self._restore(saved, objects) for name, saved in state.items()})

    def _fill_instance(self, shell: Any, state: dict[str, Any]) -> None:
        """An event's class may have gained or lost members since another version saved it."""
        slots = _slots(cast("Any", type(shell)))
        if isinstance(shell, Object) and len(state) != len(slots):
            declared = {each.attribute: each.type for each in shell.shape().properties if each.writable}
            state = {name: kind.default() for name, kind in declared.items()} | state
        for name, value in state.items():
            with suppress(AttributeError):
                setattr(shell, name, value)
        if isinstance(shell, Query) and self._activity.current.number > 1:
            shell.plan = rename_plan(shell.plan, self._renames, self._program.schema)

    def _restore_all(self, saved: list[Any], objects: list[Any]) -> list[Any]:
        return [self._restore(each, objects) if type(each) is list else each for each in saved]

    def _restore(self, saved: Any, objects: list[Any]) -> Any:
        if type(saved) is not list:
            return saved
        match saved:
            case ["tuple", values]:
                return tuple(self._restore_all(values, objects))
            case ["row", entity, row_id]:
                return self._activity.unit.reference(self._entity(entity), row_id)
            case ["object", number]:
                return objects[number] if number >= 0 else self._load_shared(number)
            case ["task", number]:
                return self.task(number)
            case ["pages", first, count, length]:
                return Pages(range(first, first - count, -1), length, self._load_page)
            case ["enum", name, member]:
                cls = self._class(name)
                member = self._renames.members.get(name, {}).get(member) or member
                return cls.members.get(member) or (cls(member) if member.isidentifier() else cls.at(int(member)))
            case ["function", name]:
                return self._program.closures[name]
            case ["method", owner, name]:
                return getattr(self._restore(owner, objects), name)
            case ["class", name]:
                return self._class(name)
            case ["secret" | "utf8", *_]:
                return scalars.decode_text(saved, self._secrets)
        return scalars.DECODERS[saved[0]](*saved[1:])

    def _load_page(self, number: int) -> Sequence[Any]:
        step = cast("Step", self._activity)
        _, elements = msgspec.json.decode(step.draft.part(step.key, number) or "")
        page: tuple[Any, ...] = self.decode([["tuple", elements], []])
        return page

    def _load_shared(self, number: int) -> Any:
        if number not in self._shared:
            step = cast("Step", self._activity)
            text = self._saved[number] = step.draft.part(step.key, number)
            record = msgspec.json.decode(text or "")
            shell = self._shared[number] = self._shell(record)
            self._shared_numbers[id(shell)] = number
            self._unfilled.append((shell, record, []))
        return self._shared[number]

    def _entity(self, name: str) -> Entity:
        return self._program.schema.entities[self._renames.entities.get(name, name)]

    def _class(self, name: str) -> Any:
        kind, _, rest = name.partition(" ")
        if kind == "library" and rest:
            return declare.find_class(rest)
        if kind == "entity" and rest:
            return self._entity(rest).row_class
        return _OURS.get(name) or self._program.types[name]
