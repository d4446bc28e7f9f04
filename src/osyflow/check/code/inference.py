"""Finding the type arguments of a generic method from the types of its arguments."""

from osyflow.check.code import relations
from osyflow.check.code.signatures import substitute
from osyflow.check.types import NULL, OBJECT, VOID, Builtin, Type, TypeVariable, delegate_signature


class Inference:
    __slots__ = ("_lower", "_weak", "fixed")

    def __init__(self, fixed: dict[str, Type]) -> None:
        self.fixed = fixed
        self._lower: dict[str, list[Type]] = {}
        self._weak: dict[str, Type] = {}

    def learn(self, formal: Type, actual: Type, *, exact: bool = False) -> None:
        """Note that an `actual` goes where a `formal` is wanted."""
        if isinstance(formal, TypeVariable):
            if exact:
                self.fixed.setdefault(formal.name, actual)
            elif actual != VOID:
                self._lower.setdefault(formal.name, []).append(actual)
        elif isinstance(formal, Builtin) and formal.arguments:
            found = relations.as_instance(actual, formal.name)
            if found is None and formal.name in ("List", "Array"):
                found = relations.as_instance(actual, "Query")
            if found is not None and len(found.arguments) == len(formal.arguments):
                varies = formal.name in relations.COVARIANT or delegate_signature(formal) is not None
                for inner, given in zip(formal.arguments, found.arguments, strict=True):
                    self.learn(inner, given, exact=exact or not varies or not relations.is_reference(given))

    def suggest(self, name: str, type_: Type) -> None:
        """Note what a variable is if nothing else says."""
        self._weak.setdefault(name, type_)

    def fix(self, type_: Type) -> Type | None:
        """`type_` with its variables settled for good, or None if one of them cannot be."""
        if isinstance(type_, TypeVariable):
            name = type_.name
            if name not in self.fixed:
                lower = self._lower.get(name, [])
                found = relations.common_type(lower)
                if found is None and all(each == NULL for each in lower):
                    found = self._weak.get(name, OBJECT if lower else None)
                if found is None:
                    return None
                self.fixed[name] = found
            return self.fixed[name]
        if isinstance(type_, Builtin) and type_.arguments:
            if any(self.fix(argument) is None for argument in type_.arguments):
                return None
            return substitute(type_, self.fixed)
        return type_
