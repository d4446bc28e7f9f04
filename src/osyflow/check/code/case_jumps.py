"""`goto case` and `goto default`. The switch stands in a loop, and a jump names a section and goes round again."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from osyflow.check import typed
from osyflow.check.code import operators, patterns
from osyflow.check.code.context import CaseJumps, Context
from osyflow.check.types import INT
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_BY_SUBJECT = 0
_CONTINUING = -1


def begin(context: Context, subject: typed.Expression, span: Span, into: list[typed.Statement]) -> CaseJumps:
    jumps = CaseJumps(subject, context.temporary(span, INT))
    jumps.wanted.local.reassigned = True
    into.append(_want(jumps, _BY_SUBJECT, span))
    return jumps


def check_goto_case(context: Context, node: tree.GotoCase, into: list[typed.Statement]) -> None:
    frame, span = context.scope.frame, node.span
    into.append(typed.Throw(span, None))  # control goes no further, even if the jump is a mistake
    if (jumps := frame.case_jumps) is None:
        message = "this 'goto' must be inside a 'switch', and cannot leave a loop or 'finally' on its way"
        context.error("misplaced-jump", span, message, "Set a variable, and jump once the loop or the 'try' has ended.")
        return
    key = None
    if node.value is not None:
        test = patterns.match(context, jumps.subject, tree.ConstantPattern(node.value.span, node.value))
        if isinstance(test, typed.Invalid):
            return
        if (key := patterns.case_key(test)) is None:
            context.unsupported(span, "'goto case' with this value", "Move the shared statements to a local function.")
            return
    number, _ = jumps.targets.setdefault(key, (len(jumps.targets) + 1, span))
    into[-1:] = [_want(jumps, number, span), typed.Continue(span)]


def continue_loop(context: Context, span: Span) -> list[typed.Statement]:
    """The program's own `continue`, which first has to leave the loop of any such switch."""
    if (jumps := context.scope.frame.case_jumps) is None:
        return [typed.Continue(span)]
    jumps.is_continued = True
    return [_want(jumps, _CONTINUING, span), typed.Continue(span)]


def finish(
    context: Context, jumps: CaseJumps, switch: typed.Switch, sections_by_key: Mapping[object, typed.Block]
) -> Sequence[typed.Statement]:
    span = switch.span

    def compare(symbol: str, number: int) -> typed.Expression:
        return operators.binary(context, symbol, jumps.wanted, typed.Constant(span, INT, number), span)

    for key, (_, where) in jumps.targets.items():
        if key not in sections_by_key:
            message = "this switch has no " + ("'default'" if key is None else "such case without a 'when'")
            context.error("misplaced-jump", where, message, "Add it, or jump to another.")
    sections = []
    for section in switch.sections:
        asked = [
            compare("==", number)
            for key, (number, _) in jumps.targets.items()
            if sections_by_key.get(key) is section.body
        ]
        matched = operators.logical("&&", [compare("==", _BY_SUBJECT), section.condition], span)
        sections.append(replace(section, condition=operators.logical("||", [*asked, matched], span)))
    body = typed.Block(span, (replace(switch, sections=tuple(sections)), typed.Break(span)))
    if not jumps.is_continued:
        return [typed.Loop(span, None, body, is_switch=True)]
    onward = typed.Branch(span, compare("==", _CONTINUING), typed.Block(span, tuple(continue_loop(context, span))))
    return [typed.Loop(span, compare("!=", _CONTINUING), body, is_switch=True), typed.If(span, (onward,), None)]


def _want(jumps: CaseJumps, number: int, span: Span) -> typed.Statement:
    return typed.Evaluate(span, typed.Assign(span, INT, jumps.wanted, typed.Constant(span, INT, number)))
