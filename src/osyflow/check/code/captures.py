"""Which outer locals each closure needs."""

from collections.abc import Sequence

from osyflow.check import typed


def find_captures(closures: Sequence[typed.Closure]) -> None:
    """A closure needs what it uses, and what the closures that it makes or calls need, less what it declares."""
    own = {closure: {*closure.parameters, *closure.locals} for closure in closures}
    needs: dict[typed.Closure, dict[typed.Local, None]] = {closure: {} for closure in closures}
    users: dict[typed.Closure, list[typed.Closure]] = {closure: [] for closure in closures}
    pending: list[tuple[typed.Closure, typed.Local]] = []
    for closure in closures:
        for node in () if closure.body is None else typed.walk(closure.body, into_closures=False):
            if isinstance(node, typed.Variable):
                pending.append((closure, node.local))
            elif isinstance(node, typed.Lambda | typed.LocalCall):
                users[node.closure].append(closure)
    for closure, local in pending:
        if local not in own[closure] and local not in needs[closure]:
            needs[closure][local] = None
            local.captured = True
            pending += [(user, local) for user in users[closure]]
    for closure in closures:
        closure.captures = tuple(needs[closure])
