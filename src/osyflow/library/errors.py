"""Osy#'s exceptions, under the same names. `OsyException` is Osy#'s `Exception`.

In Python, every one of them is made as `cls(message=None, inner=None)`. An exception's whole state is `vars(error)`,
once `keep_trace` has been called; to restore one, fill in the `vars` of `cls.__new__(cls)`.
"""

import decimal
from typing import Any, Self


class OsyException(Exception):
    """What `catch (Exception)` catches. A program's own exception classes derive from it and not from `Object`."""

    message = ""
    m_InnerException: OsyException | None = None
    trace = ""
    """The lines of the stack that Python's traceback no longer holds."""

    def __init__(self, message: str | None = None, inner: OsyException | None = None) -> None:
        if message is not None:
            self.message = message
        elif not self.message:
            self.message = f"Exception of type '{full_name(type(self))}' was thrown."
        if inner is not None:
            self.m_InnerException = inner

    def take_after(self, model: OsyException) -> None:
        """`: base(...)`, given what the base's own constructor makes of the same arguments."""
        vars(self).update(vars(model), message=model.message)

    def __str__(self) -> str:
        return self.m_Message or ""

    @property
    def m_Message(self) -> str:
        return self.message

    @property
    def m_StackTrace(self) -> str | None:
        return stack_trace(self) or None

    def m_ToString(self) -> str:
        text = f"{full_name(type(self))}: {self.m_Message}"
        if self.m_InnerException is not None:
            text += f"\n ---> {self.m_InnerException.m_ToString()}\n   --- End of inner exception stack trace ---"
        return f"{text}\n{stack_trace(self)}".rstrip("\n")


class SystemException(OsyException):
    message = "System error."


class ApplicationException(OsyException):
    message = "Error in the application."


class ArgumentException(SystemException):
    message = "Value does not fall within the expected range."
    m_ParamName: str | None = None

    def about(self, parameter: str | None) -> Self:
        """Name the parameter at fault, in the message too."""
        self.m_ParamName = parameter
        if parameter:
            self.message += f" (Parameter '{parameter}')"
        return self


class ArgumentNullException(ArgumentException):
    message = "Value cannot be null."


class ArgumentOutOfRangeException(ArgumentException):
    message = "Specified argument was out of the range of valid values."

    def with_value(self, text: str) -> Self:
        self.message += f"\nActual value was {text}."
        return self


class ArithmeticException(SystemException):
    message = "Overflow or underflow in the arithmetic operation."


class DivideByZeroException(ArithmeticException):
    message = "Attempted to divide by zero."


class OverflowException(ArithmeticException):
    message = "Arithmetic operation resulted in an overflow."


class FormatException(SystemException):
    message = "One of the identified items was in an invalid format."


class UriFormatException(FormatException):
    message = "Invalid URI: The format of the URI could not be determined."


class IndexOutOfRangeException(SystemException):
    message = "Index was outside the bounds of the array."


class InvalidCastException(SystemException):
    message = "Specified cast is not valid."


class InvalidOperationException(SystemException):
    message = "Operation is not valid due to the current state of the object."


class ObjectDisposedException(InvalidOperationException):
    message = "Cannot access a disposed object."


class SwitchExpressionException(InvalidOperationException):
    message = "Non-exhaustive switch expression failed to match its input."


class KeyNotFoundException(SystemException):
    message = "The given key was not present in the dictionary."


class NotImplementedException(SystemException):
    message = "The method or operation is not implemented."


class NotSupportedException(SystemException):
    message = "Specified method is not supported."


class NullReferenceException(SystemException):
    message = "Object reference not set to an instance of an object."


class OperationCanceledException(SystemException):
    message = "The operation was canceled."


class OutOfMemoryException(SystemException):
    message = "Insufficient memory to continue the execution of the program."


class StackOverflowException(SystemException):
    message = "Calls are nested too deeply."


class TimeoutException(SystemException):
    message = "The operation has timed out."


class RegexMatchTimeoutException(TimeoutException):
    message = "The regular expression took too long to match."


class UnauthorizedAccessException(SystemException):
    message = "Attempted to perform an unauthorized operation."


class JsonException(OsyException):
    message = "The JSON is not valid."


class ValidationException(OsyException):
    message = "A value is not valid."


class NotAuthorized(OsyException):
    message = "The caller is not allowed to do this."


class NotFoundException(OsyException):
    message = "It was not found."


class ConflictException(OsyException):
    message = "It conflicts with the current state."


class ExternalServiceException(OsyException):
    message = "An outside call failed."


class RequirementsNotMet(OsyException):
    message = "The requirements are not met."


class WorkflowError(OsyException):
    message = "The workflow ended in an error."


class WorkflowCancelled(OsyException):
    message = "The workflow was cancelled."


class CompensationFailed(OsyException):
    message = "A saga's step could not be undone."


class AssertionFailed(BaseException):
    """A failed `Assert`. No `catch` sees it. `expected` and `actual` are text, or None where they do not apply."""

    def __init__(self, message: str, expected: str | None = None, actual: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.expected = expected
        self.actual = actual

    def __str__(self) -> str:
        if self.expected is None:
            return self.message
        return f"{self.message}\nExpected: {self.expected}\nActual:   {self.actual}"


def name_of(cls: type) -> str:
    """A class's name in Osy#."""
    return "Exception" if cls is OsyException else cls.__name__


def full_name(cls: type) -> str:
    """A class's name with .NET's namespace, if it is one of .NET's exceptions."""
    if cls is KeyNotFoundException:
        return "System.Collections.Generic.KeyNotFoundException"
    if cls is JsonException:
        return "System.Text.Json.JsonException"
    from_dotnet = cls is OsyException or (cls.__module__ == __name__ and issubclass(cls, SystemException))
    return "System." * from_dotnet + name_of(cls)


def stack_frames(error: BaseException) -> list[tuple[str, int, str]]:
    """The (file, line, function) of each Osy# frame in Python's traceback, innermost first."""
    frames = []
    link = error.__traceback__
    while link is not None:
        code = link.tb_frame.f_code
        # A rethrow adds a link for a frame that the next link already has.
        is_repeated = link.tb_next is not None and link.tb_next.tb_frame is link.tb_frame
        if code.co_filename.lower().endswith(".osy") and not is_repeated:
            frames.append((code.co_filename, link.tb_lineno, code.co_name))
        link = link.tb_next
    frames.reverse()
    return frames


def stack_trace(error: BaseException) -> str:
    """Where the error has been, from the throw outwards. It shows Osy# files and lines only."""
    lines = [f"   at {function} in {file}:line {line}" for file, line, function in stack_frames(error)]
    kept = getattr(error, "trace", "")
    return "\n".join([kept, *lines] if kept else lines)


def keep_trace(error: OsyException) -> None:
    """Move the traceback into `error.trace`, so that it can be saved."""
    error.trace = stack_trace(error)
    error.__traceback__ = None


def translate(error: Exception) -> OsyException:
    """The Osy# exception for one that Python raised on a fast path, with the same traceback.

    An Osy# exception is given back as it is. Any other that has no Osy# meaning becomes an
    `InvalidOperationException` whose `__cause__` it is.
    """
    if isinstance(error, OsyException):
        return error
    translated = _counterpart(error)
    translated.__cause__ = error
    return translated.with_traceback(error.__traceback__)


def _counterpart(error: Exception) -> OsyException:
    text = str(error)
    if isinstance(error, AttributeError | TypeError) and "None" in text:
        return NullReferenceException()
    if isinstance(error, TypeError) and "unhashable" in text:
        return NotSupportedException("A collection cannot be a dictionary's key or an element of a set.")
    if isinstance(error, OverflowError) and text.startswith("date value"):
        return ArgumentOutOfRangeException("The added or subtracted value results in an un-representable DateTime.")
    for cause, effect in _COUNTERPARTS:
        if isinstance(error, cause):
            return effect()
    return InvalidOperationException(f"{type(error).__name__}: {text}")


_COUNTERPARTS: tuple[tuple[Any, type[OsyException]], ...] = (
    (ZeroDivisionError, DivideByZeroException),
    (OverflowError | decimal.Overflow, OverflowException),
    (RecursionError, StackOverflowException),
    (MemoryError, OutOfMemoryException),
)
