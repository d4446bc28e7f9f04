"""The kinds of token. A reserved word or a mark is its own kind; a contextual word is a `NAME`."""

NAME = "<name>"
NUMBER = "<number>"
CHARACTER = "<character>"
STRING = "<string>"
BROKEN = "<broken>"
END = "<end>"

# An interpolated or raw string is OPEN_QUOTE, then any of TEXT and (OPEN_HOLE tokens [FORMAT] CLOSE_HOLE), then
# CLOSE_QUOTE. The text of TEXT and FORMAT is already decoded, and that of FORMAT keeps its colon.
OPEN_QUOTE = "<open quote>"
TEXT = "<text>"
OPEN_HOLE = "<open hole>"
FORMAT = "<format>"
CLOSE_HOLE = "<close hole>"
CLOSE_QUOTE = "<close quote>"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TYPE_KEYWORDS = words("bool byte char decimal double float int long object sbyte short string uint ulong ushort void")
KEYWORDS = TYPE_KEYWORDS | words(
    "abstract as base break case catch checked class const continue default delegate do else enum event explicit "
    "extern false finally fixed for foreach goto if implicit in interface internal is lock namespace new null "
    "operator out override params private protected public readonly ref return sealed sizeof stackalloc static "
    "struct switch this throw true try typeof unchecked unsafe using virtual volatile while"
)
# There is no `>>`: the parser joins adjacent marks, so that `List<List<int>>` needs no splitting.
MARKS = words(
    "{ } ( ) [ ] ; , : . .. ? ?. ?? ??= => = == ! != < <= << <<= > >= + ++ += - -- -= * *= / /= % %= "
    "& && &= | || |= ^ ^= ~"
)
TYPE_STARTS = TYPE_KEYWORDS | {NAME}
OPERAND_STARTS = (
    TYPE_STARTS
    | {NUMBER, CHARACTER, STRING, OPEN_QUOTE, BROKEN}
    | words("( ! ~ base checked default delegate false new null sizeof stackalloc this throw true typeof unchecked")
)
EXPRESSION_STARTS = OPERAND_STARTS | words("[ + - ++ -- ^ ..")


class Tokens:
    """A file's tokens as parallel lists, which are much quicker to build than an object a token."""

    def __init__(self) -> None:
        self.kinds: list[str] = []
        self.texts: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []

    def add(self, kind: str, text: str, start: int, end: int) -> None:
        self.kinds.append(kind)
        self.texts.append(text)
        self.starts.append(start)
        self.ends.append(end)

    def truncate(self, count: int) -> None:
        del self.kinds[count:], self.texts[count:], self.starts[count:], self.ends[count:]
