"""The saved form of values that have no identity: a JSON value, or a list that starts with a tag."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from osyflow.engine.secrets import Secrets
from osyflow.engine.world import MICROSECOND, to_datetime, to_microseconds
from osyflow.library.values import Byte, Char, Guid, Long
from osyflow.model.resumable import Abandon, Goto


def encode_text(text: str, secrets: Secrets) -> Any:
    """A secret is saved as its name, even inside other text."""
    for value, name in secrets.names_by_value.items():
        if value in text:
            return ["secret", name, [encode_text(piece, secrets) for piece in text.split(value)]]
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:  # half of a surrogate pair, which JSON cannot hold
            return ["utf8", text.encode(errors="surrogatepass").hex()]
    return text


def decode_text(saved: Any, secrets: Secrets) -> str:
    if isinstance(saved, str):
        return saved
    if saved[0] == "utf8":
        return bytes.fromhex(saved[1]).decode(errors="surrogatepass")
    return secrets.value(saved[1]).join(decode_text(piece, secrets) for piece in saved[2])


def encode_bytes(content: bytes | bytearray, secrets: Secrets) -> Any:
    for value, name in secrets.names_by_value.items():
        if (needle := value.encode(errors="surrogatepass")) in content:
            return [name, [encode_bytes(piece, secrets) for piece in content.split(needle)]]
    return content.hex()


def decode_bytes(saved: Any, secrets: Secrets) -> bytes:
    if isinstance(saved, str):
        return bytes.fromhex(saved)
    return secrets.value(saved[0]).encode(errors="surrogatepass").join(decode_bytes(each, secrets) for each in saved[1])


ENCODERS: dict[type, Callable[[Any], list[Any]]] = {
    float: lambda value: ["double", repr(value)],
    Decimal: lambda value: ["decimal", str(value)],
    datetime: lambda value: ["DateTime", to_microseconds(value)],
    date: lambda value: ["DateOnly", value.isoformat()],
    time: lambda value: ["TimeOnly", value.isoformat()],
    timedelta: lambda value: ["TimeSpan", value // MICROSECOND],
    Long: lambda value: ["long", int(value)],
    Byte: lambda value: ["byte", int(value)],
    Char: lambda value: ["char", ord(value)],
    Guid: lambda value: ["Guid", "".join(value)],
    Goto: lambda value: ["goto", value.state, value.fresh],
    Abandon: lambda _: ["abandon"],
}
DECODERS: dict[str, Callable[..., Any]] = {
    "double": float,
    "decimal": Decimal,
    "DateTime": to_datetime,
    "DateOnly": date.fromisoformat,
    "TimeOnly": time.fromisoformat,
    "TimeSpan": lambda count: MICROSECOND * count,
    "long": Long,
    "byte": Byte,
    "char": lambda unit: Char(chr(unit)),
    "Guid": Guid,
    "goto": Goto,
    "abandon": Abandon,
}
