"""The built-in enums."""

from osyflow.library.declare import enum_type

DAY_OF_WEEK = enum_type("DayOfWeek", "Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
DATE_TIME_KIND = enum_type("DateTimeKind", "Unspecified Utc Local")
AUDIT_KIND = enum_type(
    "AuditKind",
    "Started Transitioned Deposited Refused Reminded Breached Retargeted Awaiting Resumed Faulted Cancelled Migrated",
)
TYPES = (
    DAY_OF_WEEK,
    DATE_TIME_KIND,
    enum_type("MidpointRounding", "ToEven AwayFromZero ToZero ToNegativeInfinity ToPositiveInfinity"),
    enum_type(
        "StringComparison",
        "CurrentCulture CurrentCultureIgnoreCase InvariantCulture InvariantCultureIgnoreCase Ordinal OrdinalIgnoreCase",
    ),
    enum_type("StringSplitOptions", "None RemoveEmptyEntries TrimEntries"),
    enum_type(
        "RegexOptions",
        "None IgnoreCase Multiline Compiled Singleline IgnorePatternWhitespace CultureInvariant",
        (0, 1, 2, 8, 16, 32, 512),
    ),
    enum_type(
        "NumberStyles",
        "None AllowLeadingWhite AllowTrailingWhite AllowLeadingSign Integer AllowTrailingSign AllowParentheses "
        "AllowDecimalPoint AllowThousands Number AllowExponent Float Any AllowHexSpecifier HexNumber",
        (0, 1, 2, 4, 7, 8, 16, 32, 64, 111, 128, 167, 511, 512, 515),
    ),
    enum_type("DateTimeStyles", "None AdjustToUniversal AssumeUniversal RoundtripKind", (0, 16, 64, 128)),
    enum_type("RunStatus", "Running Faulted Succeeded Failed Cancelled"),
    AUDIT_KIND,
    enum_type("CorrelationOutcome", "Deposited NoSuchKey NotRunning Ambiguous"),
)
