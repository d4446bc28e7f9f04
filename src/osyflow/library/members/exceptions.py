"""The built-in exceptions' constructors and members."""

from typing import Any

from osyflow.library import errors
from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, ArgumentNullException, ArgumentOutOfRangeException, OsyException
from osyflow.library.formatting import to_text
from osyflow.library.guards import not_negative, required


def _declare(cls: Any) -> LibraryType:
    bases = () if cls is OsyException else (errors.name_of(cls.__base__),)
    declared = LibraryType(errors.name_of(cls), "exception", bases=bases, python=cls)
    declared.add("new()", cls)
    if cls in (ArgumentNullException, ArgumentOutOfRangeException):
        declared.add("new(string paramName)", lambda name: cls().about(name))
        declared.add("new(string paramName, string message)", lambda name, message: cls(message).about(name))
    elif cls is errors.ObjectDisposedException:
        declared.add("new(string objectName)", lambda name: cls(f"{cls.message}\nObject name: '{name}'."))
    else:
        declared.add("new(string message)", cls)
    if cls is ArgumentOutOfRangeException:
        declared.add(
            "new(string paramName, object actualValue, string message)",
            lambda name, value, message: cls(message).about(name).with_value(to_text(value)),
        )
    declared.add("new(string message, Exception innerException)", cls)
    return declared


_BY_CLASS = {
    cls: _declare(cls) for cls in vars(errors).values() if isinstance(cls, type) and issubclass(cls, OsyException)
}
TYPES = tuple(_BY_CLASS.values())

EXCEPTION = _BY_CLASS[OsyException]
EXCEPTION.attribute("string Message")
EXCEPTION.attribute("Exception InnerException")
EXCEPTION.attribute("string StackTrace")


@EXCEPTION.member("Exception GetBaseException()")
def base_exception(error: OsyException) -> OsyException:
    while error.m_InnerException is not None:
        error = error.m_InnerException
    return error


ARGUMENT = _BY_CLASS[ArgumentException]
ARGUMENT.add("new(string message, string paramName)", lambda message, name: ArgumentException(message).about(name))
ARGUMENT.attribute("string ParamName")


@ARGUMENT.member("static void ThrowIfNullOrEmpty(string argument, string paramName = null)")
def refuse_empty(text: str | None, name: str | None) -> None:
    if not required(text, name or ""):
        raise ArgumentException("The value cannot be an empty string.").about(name)


ARGUMENT.add(
    "static void ThrowIfNullOrWhiteSpace(string argument, string paramName = null)",
    lambda text, name: refuse_empty(text and text.strip(), name),
)
_BY_CLASS[ArgumentNullException].add("static void ThrowIfNull(object argument, string paramName = null)", required)
_BY_CLASS[ArgumentOutOfRangeException].add(
    "static void ThrowIfNegative(decimal value, string paramName = null)", not_negative
)
