"""Digests of code, which layout, comments and position do not affect."""

from collections.abc import Iterable
from hashlib import blake2b

from msgspec import structs

from osyflow.check import symbols, typed
from osyflow.library import declare


def of_code(roots: Iterable[typed.Node], *, into_blocks: bool = True) -> str:
    """Without `into_blocks`, the bodies of statements and of lambdas are left out."""
    facts: list[object] = []
    pending = [*roots][::-1]
    while pending:
        node = pending.pop()
        children = [each for each in typed.children(node) if into_blocks or not isinstance(each, typed.Block)]
        facts += [type(node).__name__, len(children), *map(_fact, structs.astuple(node)[1:])]
        pending += reversed(children)
    return blake2b(ascii(facts).encode(), digest_size=9).hexdigest()


def _fact(value: object) -> object:
    if isinstance(value, symbols.Symbol | typed.Local | typed.Closure):
        return value.name
    if isinstance(value, declare.Member):
        return value.key
    if type(value) is tuple:
        return [each for each in value if isinstance(each, str)]
    return None if isinstance(value, typed.Node | dict) else str(value)
