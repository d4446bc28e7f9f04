"""Case and white space as .NET has them. Case maps letter by letter, so it never changes a length."""

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u2028\u2029\u202f\u205f\u3000"


def _upper(letter: str) -> str:
    # A Greek letter with a subscript iota has its one-letter capital as its title case.
    for mapped in (letter.upper(), letter.title()):
        if len(mapped) == 1 and letter != "\u0131":
            return mapped
    return letter


def _lower(letter: str) -> str:
    mapped = letter.lower()
    return mapped if len(mapped) == 1 else letter


def upper(text: str) -> str:
    return text.upper() if text.isascii() else "".join(map(_upper, text))


def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_lower, text))
