"""`StringComparer`, which is a key for strings: the string itself, or its upper case."""

from functools import partial
from typing import Any

from osyflow.library.casing import upper
from osyflow.library.comparison import compare
from osyflow.library.declare import LibraryType
from osyflow.library.values import Object


class StringComparer(Object):
    """Called with a value, it gives the key of what `selector` finds in that."""

    __slots__ = ("ignores_case", "selector")

    def __init__(self, ignores_case: bool, selector: Any = None) -> None:
        self.ignores_case = ignores_case
        self.selector = selector

    def __call__(self, value: Any) -> Any:
        text = value if self.selector is None else self.selector(value)
        return upper(text) if text and self.ignores_case else text

    def over(self, selector: Any) -> StringComparer:
        return StringComparer(self.ignores_case, selector)


COMPARER = LibraryType("StringComparer", "class", "Dictionaries and sets take none.", python=StringComparer)
for culture in ("Ordinal", "InvariantCulture"):
    for case in ("", "IgnoreCase"):
        COMPARER.add(f"static StringComparer {culture}{case} {{ get; }}", partial(StringComparer, bool(case)))
COMPARER.add("int Compare(string x, string y)", lambda key, left, right: compare(key(left), key(right)))
COMPARER.add("bool Equals(string x, string y)", lambda key, left, right: key(left) == key(right))

TYPES = (COMPARER,)
