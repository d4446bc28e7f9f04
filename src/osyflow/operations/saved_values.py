"""A parked body's saved values, in short. They are described as stored, so no secret is looked up and no code runs."""

import json
from collections.abc import Callable, Iterable, Sized
from typing import Any

from osyflow.engine import scalars
from osyflow.library.formatting import to_text

_DEEPEST = 3
_MOST_ITEMS = 8
_LONGEST_TEXT = 120


def _text(saved: Any) -> str:
    if isinstance(saved, str):
        return saved
    if saved[0] == "utf8":
        return bytes.fromhex(saved[1]).decode(errors="replace")
    return f"[secret {saved[1]}]".join(map(_text, saved[2]))


def _quoted(text: str) -> str:
    return json.dumps(text[:_LONGEST_TEXT], ensure_ascii=False) + "..." * (len(text) > _LONGEST_TEXT)


def _some(brackets: str, items: Iterable[str], whole: Sized) -> str:
    shown = [item for _, item in zip(range(_MOST_ITEMS), items, strict=False)]
    if len(whole) > _MOST_ITEMS:
        shown.append(f"and {len(whole) - _MOST_ITEMS:,} more")
    return brackets[0] + ", ".join(shown) + brackets[1]


class Describer:
    """`objects` are one strand's own, and `shared` gives an object that strands share by its negative number."""

    def __init__(self, objects: list[Any], shared: Callable[[int], Any]) -> None:
        self._objects = objects
        self._shared = shared

    def describe(self, saved: Any, depth: int = 0) -> str:
        match saved:
            case str() | ["secret" | "utf8", *_]:
                return _quoted(_text(saved))
            case None | bool() | int():
                return json.dumps(saved)
            case ["row", entity, row_id]:
                return f"{entity} {row_id}"
            case ["enum", _, member]:
                return str(member)
            case ["object" | "tuple", _] if depth >= _DEEPEST:
                return "..."
            case ["object", number]:
                return self._object(self._objects[number] if number >= 0 else self._shared(number), depth + 1)
            case ["tuple", items]:
                return _some("()", (self.describe(item, depth + 1) for item in items), items)
            case [tag, *parts] if tag in scalars.DECODERS and tag not in ("goto", "abandon"):
                value = scalars.DECODERS[tag](*parts)
                return value.isoformat() if hasattr(value, "isoformat") else to_text(value)
        return f"<{saved[0]}>"

    def _object(self, record: Any, depth: int) -> str:
        match record:
            case ["list" | "set", items]:
                return _some("[]", (self.describe(item, depth) for item in items), items)
            case ["dictionary", keys, values]:
                pairs = zip(keys, values, strict=True)
                return _some("{}", (f"{self.describe(k, depth)}: {self.describe(v, depth)}" for k, v in pairs), keys)
            case ["instance", "<cell>", state]:
                return self.describe(next(iter(state.values()), None), depth - 1)
            case ["instance", name, _] if name.startswith("<"):
                return str(name)
            case ["instance", name, state]:
                public = {slot[2:]: held for slot, held in state.items() if slot.startswith("m_")}
                members = (f"{member} = {self.describe(held, depth)}" for member, held in public.items())
                return f"{name.removeprefix('library ')} {_some('{}', members, public)}"
            case ["saga", undos, _]:
                return f"<saga with {len(undos)} to undo>"
        return f"<{record[0]}>"
