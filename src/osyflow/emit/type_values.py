"""Static types as run-time values: descriptions, classes, zeros and type tests."""

import ast
from collections.abc import Callable
from decimal import Decimal
from typing import assert_never

from osyflow.check import symbols, types
from osyflow.check.types import Type
from osyflow.emit import names
from osyflow.emit import python as py
from osyflow.emit.imports import Imports
from osyflow.library import declare

_KINDS = {
    **{name: name for name in ("void", "object", "bool", "byte", "int", "long", "double", "decimal", "char", "string")},
    **{name: name for name in ("DateTime", "DateOnly", "TimeOnly", "TimeSpan", "Guid")},
    **dict.fromkeys(("List", "IList", "IReadOnlyList"), "list"),
    **dict.fromkeys(("IEnumerable", "IOrderedEnumerable", "ICollection", "IReadOnlyCollection", "Query"), "sequence"),
    **dict.fromkeys(("Dictionary", "IDictionary", "IReadOnlyDictionary"), "dictionary"),
    **dict.fromkeys(("Func", "Action"), "function"),
    "Array": "array",
    "HashSet": "set",
    "null": "object",
}
_ZEROS: dict[Type, object] = {types.BOOL: False, types.DOUBLE: 0.0, types.CHAR: "\0"} | dict.fromkeys(types.INTEGRAL, 0)
_ENGINE_CLASSES = ("Task", "Saga")


class TypeValues:
    def __init__(
        self,
        imports: Imports,
        define: Callable[[ast.FunctionDef], ast.expr],
        is_gone: Callable[[symbols.EnumMember], bool],
    ) -> None:
        self._is_gone = is_gone
        self._imports = imports
        self._define = define
        self.anonymous: dict[str, ast.expr] = {}
        """The expression that makes each anonymous class, by the name of its global."""
        self.anonymous_keys: dict[types.Anonymous, str] = {}

    def describe(self, type_: Type) -> ast.expr:
        """A `library.values.Type`."""
        return self._imports.constant(("type", type_), str(type_), lambda: self._description(type_))

    def _description(self, type_: Type) -> ast.expr:
        inner = types.underlying(type_)
        cls = self.class_of(inner)
        arguments = inner.arguments if isinstance(inner, types.Builtin) and inner != types.BYTES else ()
        kind = self._kind(inner, has_class=cls is not None)
        name = inner.name if isinstance(inner, types.Builtin) else str(inner)
        return self._imports.call(
            "library.values",
            "Type",
            py.constant(kind),
            py.constant("" if name in _KINDS and isinstance(inner, types.Builtin) and kind != "function" else name),
            py.constant(inner is not type_),
            py.tuple_of([self.describe(each) for each in arguments]),
            cls or py.null(),
        )

    def _kind(self, type_: Type, *, has_class: bool) -> str:
        if types.is_enum(type_):
            return "enum"
        if isinstance(type_, types.EntityType):
            return "entity"
        if type_ == types.BYTES:
            return "bytes"
        if isinstance(type_, types.Builtin) and type_.name in _KINDS:
            return _KINDS[type_.name]
        return "class" if has_class else "other"

    def class_of(self, type_: Type) -> ast.expr | None:
        """The Python class of a type whose values have one of their own."""
        match type_:
            case types.EntityType(entity=declaration) | types.EnumType(enum=declaration):
                return py.load(names.of_type(declaration))
            case types.ClassType():
                return py.load(names.of_type(type_.declaration))
            case types.Anonymous():
                return py.load(self._anonymous_name(type_))
            case types.Builtin():
                if type_.name in _ENGINE_CLASSES:
                    return self._imports.name("model.resumable", type_.name)
                found = None if type_.name in _KINDS else declare.find_type(type_.name)
                return None if found is None or found.python is None else self._imports.library_class(type_.name)
            case types.Nullable() | types.TypeVariable():
                return None
        assert_never(type_)

    def _anonymous_name(self, type_: types.Anonymous) -> str:
        if type_ not in self.anonymous_keys:
            key = self.anonymous_keys[type_] = names.spell(type_)
            name = f"type {key}"
            slots = [f"m_{member}" for member, _ in type_.members]
            this = py.load("$this")
            fill = [py.assign(py.attribute(this, slot), py.load(slot)) for slot in slots]
            initialize = self._define(py.define(f"new {key}", [this.id, *slots], fill))
            properties = [self.property(member, f"m_{member}", each, writable=False) for member, each in type_.members]
            shape = self.shape(key, properties, py.load(name), [*type_.members])
            base = self._imports.name("library.values", "Anonymous")
            members = {"__slots__": py.constant(tuple(slots)), "__init__": initialize, "shape": shape}
            self.anonymous[name] = self.make_class(key, key, [base], members)
        return f"type {self.anonymous_keys[type_]}"

    def make_class(self, name: str, key: str, bases: list[ast.expr], members: dict[str, ast.expr]) -> ast.expr:
        namespace = py.dict_of({"__qualname__": py.constant(key), **members})
        return py.call(py.load("type"), py.constant(name), py.tuple_of(bases), namespace)

    def property(self, name: str, attribute: str, type_: Type, *, writable: bool) -> ast.expr:
        fields = py.constant(name), py.constant(attribute), self.describe(type_), py.constant(writable)
        return self._imports.call("library.values", "Property", *fields)

    def shape(
        self, key: str, properties: list[ast.expr], create: ast.expr, parameters: list[tuple[str, Type]]
    ) -> ast.expr:
        """The static method that tells JSON about a class."""
        pairs = [py.tuple_of([py.constant(name), self.describe(type_)]) for name, type_ in parameters]
        shape = self._imports.call("library.values", "Shape", py.tuple_of(properties), create, py.tuple_of(pairs))
        return py.call(py.load("staticmethod"), self._define(py.define(f"shape of {key}", [], [ast.Return(shape)])))

    def zero(self, type_: Type) -> ast.expr:
        """`default(T)`"""
        if type_ in _ZEROS or not types.is_value_type(type_):
            return py.constant(_ZEROS.get(type_))
        return self._imports.constant(("zero", type_), "zero", lambda: py.method(self.describe(type_), "default"))

    def literal(self, value: object) -> ast.expr:
        if not isinstance(value, Decimal):
            return py.constant(value)
        make = self._imports.foreign("decimal", "Decimal")
        return self._imports.constant(("decimal", str(value)), "m", lambda: py.call(make, py.constant(str(value))))

    def members(self, enum: Type) -> ast.expr:
        """The dictionary of an enum's members by name."""
        cls = self.class_of(types.underlying(enum))
        assert cls is not None
        return py.attribute(cls, "members")

    def member(self, enum: Type, name: str) -> ast.expr:
        inner = types.underlying(enum)
        key = ("member", inner, name)
        if isinstance(inner, types.EnumType) and self._is_gone(inner.enum.members[name]):
            return py.call(of_declaration(inner.enum), py.constant(name))
        return self._imports.constant(key, name, lambda: py.item(self.members(enum), py.constant(name)))

    def test(self, value: ast.expr, type_: Type) -> ast.expr:
        """Whether a value that is held as `object` or as a class is of the type."""
        cls = self.class_of(type_)
        if cls is not None:
            return py.call(py.load("isinstance"), value, cls)
        return self._imports.call("library.values", "is_instance", value, self.describe(type_))

    def box(self, value: ast.expr, type_: Type) -> ast.expr:
        inner = types.underlying(type_)
        if inner in (types.LONG, types.BYTE, types.CHAR, types.GUID):
            return self._imports.call("library.values", "box", value, py.constant(str(inner)))
        return value


def of_declaration(declaration: symbols.Class | symbols.Entity | symbols.Enum) -> ast.expr:
    return py.load(names.of_type(declaration))
