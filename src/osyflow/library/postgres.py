"""The PostgreSQL functions that members' SQL forms call. They do not depend on the database's locale."""

from collections.abc import Callable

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


def function_definitions() -> list[str]:
    """Statements to run when a database is set up. `osy_substring` fails with SQLSTATE 22011 when out of range."""
    return [_case_function("upper", casing.upper), _case_function("lower", casing.lower), _SUBSTRING]
