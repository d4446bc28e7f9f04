"""The PostgreSQL functions that members' SQL forms call. They do not depend on the database's locale."""

from collections.abc import Callable
from functools import cache

from osyflow.library import casing

_LAST_CASED = 0x1E943

_SUBSTRING = r"""CREATE OR REPLACE FUNCTION osy_substring(value text, start bigint, size bigint) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
  units text := regexp_replace(value, U&'([\+010000-\+10FFFF])', E'\\1\\1', 'g');
  taken bigint := coalesce(size, length(units) - start);
BEGIN
  IF value IS NULL OR start IS NULL THEN RETURN NULL; END IF;
  IF start < 0 OR taken < 0 OR start + taken > length(units) THEN
    RAISE substring_error USING MESSAGE = 'Index and length must refer to a location within the string.';
  END IF;
  RETURN regexp_replace(substr(units, start::integer + 1, taken::integer), U&'([\+010000-\+10FFFF])\\1', E'\\1', 'g');
END $$"""


def _case_function(name: str, change: Callable[[str], str]) -> str:
    letters = "".join(letter for letter in map(chr, range(_LAST_CASED + 1)) if change(letter) != letter)
    return (
        f"CREATE OR REPLACE FUNCTION osy_{name}(value text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$"
        f' SELECT CASE WHEN octet_length(value) = length(value) THEN {name}(value COLLATE "C")'
        f" ELSE translate(value, '{letters}', '{change(letters)}') END $$"
    )


@cache
def _definition(name: str) -> str:
    return _SUBSTRING if name == "substring" else _case_function(name, getattr(casing, name))


def functions_in(template: str) -> dict[str, str]:
    """The statement that creates each function that a member's template calls, by the function's name."""
    return {f"osy_{name}": _definition(name) for name in ("upper", "lower", "substring") if f"osy_{name}(" in template}
