"""Operators, from assignment down to the postfix chain. Chains are read in loops, so their length is unlimited."""

from osyflow.syntax import functions, literals, operands, patterns, recovery, tokens, tree, type_names, unsupported
from osyflow.syntax.cursor import Cursor
from osyflow.syntax.tokens import EXPRESSION_STARTS, NAME, OPERAND_STARTS

_LEVELS = (
    "??",
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >= is as",
    "<< >> >>>",
    "+ -",
    "* / %",
    "switch with",
    "..",
)
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
_ASSIGNMENTS = tokens.words("= += -= *= /= %= &= |= ^= <<= >>= >>>= ??=")
_PREFIXES = tokens.words("+ - ! ~ ++ -- ^ ( throw await")
_POSTFIXES = tokens.words(". ?. ( [ ? ++ -- !")
_CLAUSE_WORDS = tokens.words("when where message and or")
_AFTER_TYPE_ARGUMENTS = tokens.words("( ) ] } : ; , . ?. ? == != | ^ && || & [") | {tokens.CLOSE_HOLE}
_AFTER_ATTRIBUTES = (tokens.KEYWORDS | {NAME, "["}) - tokens.words("is as switch")
_ENDINGS = tokens.words(", ) ] } ;")


def expression(cursor: Cursor) -> tree.Expression:
    first = cursor.position
    if functions.starts_lambda(cursor):
        return functions.lambda_expression(cursor)
    left = binary(cursor)
    if cursor.kind in _ENDINGS:
        return left
    if cursor.kind == "?":
        return _conditional(cursor, first, left)
    return _assignment(cursor, first, left)


def parenthesized(cursor: Cursor) -> tree.Expression:
    """The expression between the parentheses of `if`, `while` and their like."""
    first = cursor.position
    return recovery.enclosed(cursor, "(", untupled) or tree.ErrorExpression(cursor.span_from(first))


def untupled(cursor: Cursor) -> tree.Expression:
    """An expression straight after `(`."""
    opener = cursor.position - 1
    declares = cursor.kind in tokens.TYPE_STARTS and cursor.peek() == NAME and cursor.peek(2) == ","
    if declares or (cursor.kind == NAME and cursor.peek() == ":"):
        unsupported.refuse(cursor, "tuple", cursor.token_span(opener))
    inner = expression(cursor)
    if cursor.kind == ",":
        unsupported.refuse(cursor, "tuple", cursor.token_span(opener))
    return inner


def terminated(cursor: Cursor) -> tree.Expression:
    """An expression and its `;`."""
    value = expression(cursor)
    cursor.semicolon()
    return value


def constant(cursor: Cursor) -> tree.Expression:
    """An operand of a pattern, which stops before any comparison."""
    return binary(cursor, _PRECEDENCE["<<"])


def _operator(cursor: Cursor) -> tuple[str, int]:
    """The operator at the cursor, and how many tokens it is made of."""
    operator, index = cursor.text, cursor.position
    while operator in (">", ">>") and cursor.kinds[index + 1] in (">", ">=") and cursor.touches_next(index):
        index += 1
        operator += cursor.kinds[index]
    return operator, index - cursor.position + 1


def _assignment(cursor: Cursor, first: int, target: tree.Expression) -> tree.Expression:
    operator, width = _operator(cursor)
    if operator not in _ASSIGNMENTS:
        return target
    cursor.seek(cursor.position + width)
    value = cursor.nested(expression)
    return tree.Assignment(cursor.span_from(first), operator[:-1] or None, target, value)


def _conditional(cursor: Cursor, first: int, condition: tree.Expression) -> tree.Expression:
    chain: list[tuple[int, tree.Expression, tree.Expression]] = []
    while cursor.kind == "?":
        cursor.advance()
        cursor.open_conditionals += 1
        try:
            chain.append((first, condition, cursor.nested(expression)))
        finally:
            cursor.open_conditionals -= 1
        if cursor.kind == tokens.FORMAT:
            hint = "Put the conditional between parentheses: in a hole, ':' starts the format."
            cursor.fail("invalid-interpolation", cursor.here(), "this conditional is cut short by the ':'", hint)
        cursor.expect(":", "A conditional is written 'condition ? a : b'.")
        first = cursor.position
        condition = functions.lambda_expression(cursor) if functions.starts_lambda(cursor) else binary(cursor)
    result = _assignment(cursor, first, condition)
    for first, condition, when_true in reversed(chain):
        result = tree.Conditional(cursor.span_from(first), condition, when_true, result)
    return result


def binary(cursor: Cursor, lowest: int = 1) -> tree.Expression:
    """Operands joined by operators of at least the precedence `lowest`. It is never a lambda or a conditional."""
    first = cursor.position
    left = _range(cursor, first, None) if cursor.kind == ".." else _unary(cursor)
    while cursor.text in _PRECEDENCE:
        operator, width = _operator(cursor)
        precedence = _PRECEDENCE.get(operator, 0)
        if precedence < lowest or (operator == "with" and cursor.peek() != "{"):
            break
        if operator == "with":
            unsupported.refuse(cursor, "with")
        if operator == "..":
            left = _range(cursor, first, left)
        elif operator == "??":
            left = _coalescing(cursor, left)
        elif operator == "switch" and cursor.peek() == "(":
            break  # a switch statement, after a forgotten semicolon
        else:
            cursor.seek(cursor.position + width)
            left = _right_side(cursor, first, left, operator)
    return left


def _right_side(cursor: Cursor, first: int, left: tree.Expression, operator: str) -> tree.Expression:
    if operator == "is":
        pattern = patterns.pattern(cursor)
        return tree.Is(cursor.span_from(first), left, pattern)
    if operator == "as":
        written = type_names.type_name(cursor, before_operator=True)
        return tree.As(cursor.span_from(first), left, written)
    if operator == "switch":
        arms = recovery.separated(cursor, "{", _switch_arm)
        return tree.SwitchExpression(cursor.span_from(first), left, arms)
    right = binary(cursor, _PRECEDENCE[operator] + 1)
    return tree.Binary(cursor.span_from(first), operator, left, right)


def _coalescing(cursor: Cursor, left: tree.Expression) -> tree.Expression:
    chain = [left]
    while cursor.kind == "??":
        cursor.advance()
        chain.append(binary(cursor, _PRECEDENCE["??"] + 1))
    result = chain.pop()
    for operand in reversed(chain):
        result = tree.Binary(operand.span.to(result.span), "??", operand, result)
    return result


def _range(cursor: Cursor, first: int, start: tree.Expression | None) -> tree.Expression:
    cursor.advance()
    end = _unary(cursor) if cursor.kind in EXPRESSION_STARTS else None
    return tree.Range(cursor.span_from(first), start, end)


def _switch_arm(cursor: Cursor) -> tree.SwitchArm:
    first = cursor.position
    if cursor.kind in ("case", "default") and cursor.peek() != "(":
        cursor.fail_expecting("a pattern", "An arm is written 'pattern => value', and '_' matches anything.")
    pattern = patterns.pattern(cursor)
    guard = binary(cursor) if cursor.accept("when") else None
    cursor.expect("=>", "An arm is written 'pattern => value'.")
    value = expression(cursor)
    return tree.SwitchArm(cursor.span_from(first), pattern, guard, value)


def _unary(cursor: Cursor) -> tree.Expression:
    operator, first = cursor.text, cursor.position
    if operator not in _PREFIXES:
        return _postfix(cursor)
    if (operator == "(" and not starts_cast(cursor)) or (operator == "await" and not starts_await(cursor)):
        return _postfix(cursor)
    cursor.advance()
    if operator == "(":
        written = type_names.type_name(cursor)
        cursor.expect(")")
        operand = cursor.nested(_unary)
        return tree.Cast(cursor.span_from(first), written, operand)
    if operator == "-" and cursor.kind == tokens.NUMBER:
        least = literals.least_whole_number(cursor.token_span(first).to(cursor.here()), cursor.text)
        if least is not None and cursor.peek() != ".":
            cursor.advance()
            return least
    operand = cursor.nested(binary) if operator == "throw" else cursor.nested(_unary)
    span = cursor.span_from(first)
    match operator:
        case "throw":
            return tree.ThrowExpression(span, operand)
        case "await":
            return tree.Await(span, operand)
        case "^":
            return tree.FromEnd(span, operand)
        case "++" | "--":
            return tree.Increment(span, operator, operand, prefix=True)
    return tree.Unary(span, operator, operand)


def starts_await(cursor: Cursor) -> bool:
    return cursor.text == "await" and cursor.peek() in OPERAND_STARTS


def starts_cast(cursor: Cursor) -> bool:
    """C#'s rule: `(T)` is a cast if `T` can only be a type, or if what follows can only be an operand."""
    kinds, opener = cursor.kinds, cursor.position
    closer = cursor.partners.get(opener)
    if closer is None or kinds[closer + 1] not in EXPRESSION_STARTS or kinds[opener + 1] == "(":
        return False
    if type_names.type_end(cursor, opener + 1) != closer:
        return False
    if type_names.is_certainly_type(cursor, opener + 1, closer):
        return True
    if kinds[closer + 1] == "!":
        return kinds[closer + 2] in OPERAND_STARTS
    if cursor.texts[closer + 1] in _CLAUSE_WORDS:
        return kinds[closer + 2] not in OPERAND_STARTS
    return kinds[closer + 1] in OPERAND_STARTS


def _postfix(cursor: Cursor) -> tree.Expression:
    first = cursor.position
    target = operands.operand(cursor)
    while (kind := cursor.kind) in _POSTFIXES:
        if kind == "." or kind == "?.":
            cursor.advance()
            name = cursor.identifier("a member's name")
            generic = optional_type_arguments(cursor) if cursor.kind == "<" else ()
            target = tree.MemberAccess(cursor.span_from(first), target, name, generic, kind == "?.")
        elif kind == "(":
            arguments = functions.arguments(cursor)
            target = tree.Call(cursor.span_from(first), target, arguments)
        elif kind == "[" or kind == "?":
            if not _starts_index(cursor):
                break
            cursor.accept("?")
            index = subscript(cursor)
            target = tree.Index(cursor.span_from(first), target, index, kind == "?")
        elif kind == "!":
            cursor.advance()
            target = tree.NullForgiving(cursor.span_from(first), target)
        else:
            cursor.advance()
            target = tree.Increment(cursor.span_from(first), kind, target, prefix=False)
    return target


def _starts_index(cursor: Cursor) -> bool:
    """Tell `a?[i]` from `a ? [i] : b`, and `a[i]` from the next member's attributes after a forgotten semicolon."""
    here = cursor.position
    if cursor.kind == "[":
        return not (cursor.starts_line(here) and cursor.after_group(here) in _AFTER_ATTRIBUTES)
    if cursor.peek() != "[" or cursor.peek(2) == "]" or not cursor.touches_next(here):
        return False
    if cursor.after_group(here + 1) != ":":
        return True
    return cursor.open_conditionals > 0 and cursor.touches_next(here - 1)


def subscript(cursor: Cursor) -> tree.Expression:
    """The expression between square brackets."""
    first = cursor.position
    return recovery.enclosed(cursor, "[", _indexes) or tree.ErrorExpression(cursor.span_from(first))


def _indexes(cursor: Cursor) -> tree.Expression:
    index = expression(cursor)
    if not cursor.accept(","):
        return index
    column = expression(cursor)
    if cursor.kind == ",":
        unsupported.refuse(cursor, "multidimensional")
    return tree.Coordinates(index.span.to(column.span), index, column)


def optional_type_arguments(cursor: Cursor) -> tuple[tree.Type, ...]:
    """At a `<` after a name: the type arguments, or nothing if it is a comparison."""
    end = type_names.type_arguments_end(cursor, cursor.position)
    if end is None or cursor.kinds[end] not in _AFTER_TYPE_ARGUMENTS:
        return ()
    return type_names.type_arguments(cursor)
