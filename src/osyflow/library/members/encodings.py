"""Ids, encodings, hashes and JSON."""

from functools import partial
from typing import Any
lazy import hashlib
lazy import hmac
lazy from urllib.parse import quote_from_bytes, unquote

from osyflow.library import parsing, utf16
from osyflow.library.context import current
from osyflow.library.declare import LibraryType, Sql
from osyflow.library.guards import not_negative, required
from osyflow.library.members.conversions import from_hex
from osyflow.library.members.numbers import declare_scalar
from osyflow.library.values import EMPTY_GUID, Object, Type
lazy from osyflow.library.json import from_json, to_json

GUID = LibraryType("Guid", "struct")
declare_scalar(GUID, parsing.parse_guid, Sql("CAST({0} AS text)"))
GUID.constant("Guid Empty", EMPTY_GUID)
GUID.add("new()", lambda: EMPTY_GUID)
GUID.add("new(string g)", parsing.parse_guid)


@GUID.member("static Guid NewGuid()", effects=("impure",))
def new_guid() -> str:
    """Version 4: unlike a row's id, it cannot be guessed from another."""
    bits = current.get().random.getrandbits(128) & ~(0xF << 76 | 0x3 << 62) | (4 << 76 | 2 << 62)
    return parsing.parse_guid(f"{bits:032x}")


def to_bytes(data: str | bytearray) -> bytearray:
    return bytearray(utf16.to_utf8(data)) if isinstance(data, str) else required(data, "data")


def from_bytes(data: bytearray) -> str:
    return required(data, "bytes").decode(errors="replace")


URI = LibraryType("Uri", "static")


@URI.member("static string EscapeDataString(string stringToEscape)")
def escape(text: str) -> str:
    return quote_from_bytes(to_bytes(text), safe="")


@URI.member("static string UnescapeDataString(string stringToUnescape)")
def unescape(text: str) -> str:
    return unquote(required(text, "stringToUnescape"))


TEXT = LibraryType("Text", "static", "Converts with UTF-8.")
TEXT.add("static byte[] ToBytes(string text)", to_bytes)
TEXT.add("static string FromBytes(byte[] bytes)", from_bytes)


class Encoding(Object):
    __slots__ = ()


ENCODING = LibraryType("Encoding", "class", python=Encoding)
ENCODING.add("static Encoding UTF8 { get; }", Encoding)
ENCODING.add("byte[] GetBytes(string s)", lambda _, text: to_bytes(text))
ENCODING.add("int GetByteCount(string s)", lambda _, text: len(to_bytes(text)))
ENCODING.add("string GetString(byte[] bytes)", lambda _, data: from_bytes(data))


def sha256(data: str | bytearray) -> bytearray:
    return bytearray(hashlib.sha256(to_bytes(data)).digest())


def hmac_sha256(key: str | bytearray, data: str | bytearray) -> bytearray:
    return bytearray(hmac.digest(to_bytes(key), to_bytes(data), "sha256"))


def fixed_time_equals(left: str | bytearray | None, right: str | bytearray | None) -> bool:
    """A missing signature equals nothing."""
    return left is not None and right is not None and hmac.compare_digest(to_bytes(left), to_bytes(right))


CRYPTO = LibraryType("Crypto", "static", "Strings count as their UTF-8. Hex is written in lower case.")
CRYPTO.add("static string ToHex(byte[] bytes)", lambda data: required(data, "bytes").hex())
CRYPTO.add("static byte[] FromHex(string hex)", from_hex)
for kind in ("string", "byte[]"):
    CRYPTO.add(f"static byte[] Sha256({kind} data)", sha256)
    CRYPTO.add(f"static string Sha256Hex({kind} data)", lambda data: sha256(data).hex())
    CRYPTO.add(f"static bool FixedTimeEquals({kind} left, {kind} right)", fixed_time_equals)
    for other in ("string", "byte[]"):
        CRYPTO.add(f"static byte[] HmacSha256({kind} key, {other} data)", hmac_sha256)


def _random_text(alphabet: str, size: int) -> str:
    random = current.get().random
    return "".join([random.choice(alphabet) for _ in range(not_negative(size, "length"))])


def _current_user_id() -> str | None:
    caller = current.get().unit.caller
    return None if caller in ("System", "Anonymous") else caller


SECURITY = LibraryType("Security", "static", "`RandomHex` and `RandomId` give `length` unguessable characters.")
SECURITY.add("static Guid? CurrentUserId { get; }", _current_user_id, effects=("impure",))
SECURITY.add("static string RandomHex(int length)", partial(_random_text, "0123456789abcdef"), effects=("impure",))
SECURITY.add(
    "static string RandomId(int length)",
    partial(_random_text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
    effects=("impure",),
)


class JsonNamingPolicy(Object):
    __slots__ = ()


class JsonSerializerOptions(Object):
    __slots__ = ("m_PropertyNameCaseInsensitive", "m_PropertyNamingPolicy", "m_WriteIndented")

    def __init__(self) -> None:
        self.m_PropertyNameCaseInsensitive = True
        self.m_PropertyNamingPolicy: JsonNamingPolicy | None = None
        self.m_WriteIndented = False


NAMING = LibraryType("JsonNamingPolicy", "class", python=JsonNamingPolicy)
NAMING.add("static JsonNamingPolicy CamelCase { get; }", JsonNamingPolicy)
OPTIONS = LibraryType("JsonSerializerOptions", "class", "Reading always ignores case.", python=JsonSerializerOptions)
OPTIONS.add("new()", JsonSerializerOptions)
OPTIONS.attribute("bool WriteIndented", settable=True)
OPTIONS.attribute("bool PropertyNameCaseInsensitive", settable=True)
OPTIONS.attribute("JsonNamingPolicy PropertyNamingPolicy", settable=True)

JSON = LibraryType(
    "JsonSerializer", "static", "Covers public fields and properties. A row gives its fields, with references as ids."
)


@JSON.member("static string Serialize<T>(T value, JsonSerializerOptions options = null)", needs=("T",))
def serialize(declared: Type, value: Any, options: JsonSerializerOptions | None) -> str:
    options = options or JsonSerializerOptions()
    camel_case = options.m_PropertyNamingPolicy is not None
    return to_json(value, declared, indented=options.m_WriteIndented, camel_case=camel_case, whole_rows=True)


@JSON.member("static T Deserialize<T>(string json, JsonSerializerOptions options = null)", needs=("T",))
def deserialize(declared: Type, text: str, _: object) -> Any:
    return from_json(required(text, "json"), declared)


TYPES = (GUID, URI, TEXT, ENCODING, CRYPTO, SECURITY, JSON, OPTIONS, NAMING)
