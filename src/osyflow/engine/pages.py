"""Long sequences in frames. Saving one whole at every checkpoint would make a loop over it quadratic."""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

import msgspec

from osyflow.engine.records import to_json

PAGE = 128
LONG = 2 * PAGE


class Pages:
    """What a `foreach` walks, once that has been saved: it never changes, so each page is a part, written once."""

    __slots__ = ("_held", "_load", "length", "numbers")

    def __init__(self, numbers: range, length: int, load: Callable[[int], Sequence[Any]]) -> None:
        self.numbers = numbers
        self.length = length
        self._load = load
        self._held: tuple[int, Sequence[Any]] = (-1, ())

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, position: int) -> Any:
        page, offset = divmod(position, PAGE)
        if self._held[0] != page:
            self._held = (page, self._load(self.numbers[page]))
        return self._held[1][offset]


class GrowingList:
    """Remembers a long list's JSON from one checkpoint to the next, so that only what was appended is encoded."""

    __slots__ = ("_elements", "_json")

    def __init__(self) -> None:
        self._elements: list[Any] = []
        self._json = b""

    def encode(
        self, elements: list[Any], encode_all: Callable[[Sequence[Any]], list[Any] | None]
    ) -> msgspec.Raw | None:
        """`encode_all` gives None for elements whose encoding could change, and then so does this."""
        if len(elements) < len(self._elements) or not all(map(is_, self._elements, elements, strict=False)):
            self._elements, self._json = [], b""
        if appended := elements[len(self._elements) :]:
            encoded = encode_all(appended)
            if encoded is None:
                return None
            self._json += b"," * bool(self._json) + to_json(encoded)[1:-1]
            self._elements += appended
        return msgspec.Raw(b"[" + self._json + b"]")
