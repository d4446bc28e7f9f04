"""`Assert`."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NoReturn

from osyflow.library.comparison import equals
from osyflow.library.context import current
from osyflow.library.declare import LibraryType
from osyflow.library.errors import AssertionFailed, NotAuthorized, OsyException, name_of, translate
from osyflow.library.formatting import to_text
from osyflow.library.rounding import round_decimal, round_double
from osyflow.library.values import Enum, HashSet, KeyValuePair, Object, Type, cast, is_instance, snapshot, type_name
lazy from osyflow.library.members.patterns import is_match

ASSERT = LibraryType(
    "Assert",
    "static",
    "Sequences compare by element, and numbers across types. `Throws` and `Denied` commit before and after their "
    "lambda, and discard its changes when it throws.",
)
assertion = partial(ASSERT.member, effects=("test-only", "impure"))
_SHOWN_ELEMENTS = 50
_SHOWN_DEPTH = 4


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str)


def show(value: Any, depth: int = 0) -> str:
    """A value as a failure's message shows it."""
    if value is None:
        return "null"
    if isinstance(value, str) and not isinstance(value, Enum):
        return '"' + value.translate({10: "\\n", 13: "\\r", 9: "\\t", 34: '\\"', 92: "\\\\"}) + '"'
    if _is_sequence(value):
        items = snapshot(value)
        shown = [show(item, depth + 1) for item in items[: _SHOWN_ELEMENTS * (depth < _SHOWN_DEPTH)]]
        return "[" + ", ".join(shown + ["..."] * (len(shown) < len(items))) + "]"
    if hasattr(value, "isoformat"):
        return str(value.isoformat()).replace("+00:00", "Z")
    if not isinstance(value, Object | Exception) and hasattr(value, "m_Id"):
        return f"{type_name(value)} {value.m_Id}"
    return to_text(value)


def _fail(name: str, expected: str, actual: Any, note: str | None = None) -> NoReturn:
    raise AssertionFailed(f"Assert.{name} failed" + (f": {note}" if note else "."), expected, show(actual))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def alike(left: Any, right: Any) -> bool:
    if left is right:
        return True
    if _is_number(left) and _is_number(right):
        return equals(float(left), float(right)) if float in (type(left), type(right)) else bool(left == right)
    if type(left) is dict and type(right) is dict:
        return left.keys() == right.keys() and all(alike(value, right[key]) for key, value in left.items())
    if isinstance(left, HashSet) and isinstance(right, HashSet):
        return left.keys() == right.keys()
    if isinstance(left, KeyValuePair) and isinstance(right, KeyValuePair):
        return alike(left.m_Key, right.m_Key) and alike(left.m_Value, right.m_Value)
    if _is_sequence(left) and _is_sequence(right):
        lefts, rights = snapshot(left), snapshot(right)
        return len(lefts) == len(rights) and all(map(alike, lefts, rights, strict=False))
    return isinstance(left, bool) == isinstance(right, bool) and equals(left, right)


def _settled(value: Any) -> Any:
    """Walk a deferred sequence once, and not again for the message."""
    return snapshot(value) if _is_sequence(value) and not isinstance(value, dict) else value


@assertion("static void Equal(object expected, object actual, string userMessage = null)")
def equal(expected: Any, actual: Any, note: str | None = None) -> None:
    expected, actual = _settled(expected), _settled(actual)
    if not alike(expected, actual):
        _fail("Equal", show(expected), actual, note)


for kind, rounded in (("double", round_double), ("decimal", round_decimal)):
    assertion(f"static void Equal({kind} expected, {kind} actual, int precision)")(
        lambda expected, actual, places, rounded=rounded: equal(rounded(expected, places), rounded(actual, places))
    )


def _declare_check(name: str, parameters: str, expectation: str, holds: Callable[..., Any]) -> None:
    """`expectation` has a `{}` for each argument but the last, which is the actual value."""

    @assertion(f"static void {name}({parameters}, string userMessage = null)")
    def check(*given: Any) -> None:
        *arguments, note = given
        if not holds(*arguments):
            _fail(name.partition("<")[0], expectation.format(*map(show, arguments[:-1])), arguments[-1], note)


def _has_text(part: str, text: str | None) -> bool:
    return text is not None and part in text


def _has_item(sought: Any, items: Any) -> bool:
    return any(alike(sought, item) for item in snapshot(items))


def _matches(pattern: str, text: str | None) -> bool:
    return text is not None and is_match(text, pattern)


_PAIR, _TEXTS = "object expected, object actual", "string expected, string actual"
_ITEM, _ITEMS = "object expected, IEnumerable<T> collection", "IEnumerable<T> collection"
_declare_check("NotEqual", _PAIR, "anything but {}", lambda expected, actual: not alike(expected, actual))
_declare_check("Same", _PAIR, "the very same {}", lambda expected, actual: expected is actual)
_declare_check("NotSame", _PAIR, "not the very same {}", lambda expected, actual: expected is not actual)
_declare_check("Null", "object value", "null", lambda value: value is None)
_declare_check("NotNull", "object value", "not null", lambda value: value is not None)
_declare_check("Contains", _TEXTS, "text that contains {}", _has_text)
_declare_check("Contains<T>", _ITEM, "a sequence that contains {}", _has_item)
_declare_check("DoesNotContain", _TEXTS, "text without {}", lambda part, text: not _has_text(part, text))
_declare_check("DoesNotContain<T>", _ITEM, "a sequence without {}", lambda item, items: not _has_item(item, items))
_declare_check(
    "StartsWith", _TEXTS, "text that starts with {}", lambda part, text: text is not None and text.startswith(part)
)
_declare_check(
    "EndsWith", _TEXTS, "text that ends with {}", lambda part, text: text is not None and text.endswith(part)
)
_declare_check("Matches", _TEXTS, "text that matches {}", _matches)
_declare_check("Empty<T>", _ITEMS, "no elements", lambda items: items is not None and not snapshot(items))
_declare_check("NotEmpty<T>", _ITEMS, "some elements", lambda items: items is not None and snapshot(items))


def _truth(wanted: bool, condition: bool | None, note: str | None) -> None:
    if condition is not wanted:
        _fail(str(wanted), str(wanted), condition, note)


def _any_match(wanted: bool, items: Any, match: Callable[[Any], bool]) -> None:
    if any(map(match, snapshot(items))) is not wanted:
        _fail("Contains" if wanted else "DoesNotContain", f"{'an' if wanted else 'no'} element that matches", items)


for wanted in (True, False):
    assertion(f"static void {wanted}(bool? condition, string userMessage = null)")(partial(_truth, wanted))
    assertion(f"static void {'Contains' if wanted else 'DoesNotContain'}<T>({_ITEMS}, Func<T, bool> filter)")(
        partial(_any_match, wanted)
    )


@assertion(f"static T Single<T>({_ITEMS})", f"static T Single<T>({_ITEMS}, Func<T, bool> predicate)")
def single(items: Any, match: Callable[[Any], bool] | None = None) -> Any:
    found = [item for item in snapshot(items) if match is None or match(item)]
    if len(found) != 1:
        _fail("Single", "exactly one element", found)
    return found[0]


@assertion(f"static void All<T>({_ITEMS}, Action<T> action)")
def each(items: Any, action: Callable[[Any], object]) -> None:
    for item in snapshot(items):
        action(item)


@assertion("static void InRange<T>(T actual, T low, T high)")
def in_range(actual: Any, low: Any, high: Any) -> None:
    if actual is None or not low <= actual <= high:
        _fail("InRange", f"from {show(low)} to {show(high)}", actual)


@assertion("static T IsType<T>(object value)", needs=("T",))
def is_type(wanted: Type, value: Any) -> Any:
    if not is_instance(value, wanted) or wanted.cls not in (None, type(value)):
        raise AssertionFailed("Assert.IsType failed.", repr(wanted), "null" if value is None else type_name(value))
    return cast(value, wanted)


@assertion("static void Fail(string message = null)")
def fail(message: str | None) -> None:
    raise AssertionFailed(message or "Assert.Fail was called.")


def throws(name: str, wanted: type, action: Callable[[], Any]) -> OsyException:
    context = current.get()
    context.commit()
    try:
        action()
        context.commit()
    except Exception as raised:
        context.discard()
        error = translate(raised)
        if isinstance(error, wanted):
            return error
        actual = f"{name_of(type(error))}: {error.m_Message}"
        raise AssertionFailed(f"Assert.{name} failed.", name_of(wanted), actual) from error
    raise AssertionFailed(f"Assert.{name} failed.", name_of(wanted), "nothing was thrown")


def throws_of_type(wanted: Type, action: Callable[[], Any]) -> OsyException:
    if wanted.cls is None:
        raise AssertionFailed(f"Assert.Throws needs the type of an exception, and '{wanted}' is none.")
    return throws("Throws", wanted.cls, action)


for code in ("Action testCode", "Func<object> testCode"):
    assertion(f"static Exception Throws({code})")(partial(throws, "Throws", OsyException))
    assertion(f"static T Throws<T>({code})", f"static T ThrowsAny<T>({code})", needs=("T",))(throws_of_type)
    assertion(f"static NotAuthorized Denied({code})")(partial(throws, "Denied", NotAuthorized))

TYPES = (ASSERT,)
