"""What a misspelt name was probably meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches

_SIMILAR_ENOUGH = 0.7


def suggest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate closest to `name`, ignoring case, or None if none is close. Never `name` itself."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(candidates) if candidate != name}
    closest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=_SIMILAR_ENOUGH)
    return by_folded[closest[0]] if closest else None
