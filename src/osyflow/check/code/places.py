"""What can be written to, and by whom."""

from msgspec.structs import replace

from osyflow.check import symbols, typed
from osyflow.check.code import members
from osyflow.check.code.context import Context
from osyflow.check.code.signatures import is_settable
from osyflow.check.types import ERROR
from osyflow.diagnostics import Label, Span


def check_writable(context: Context, place: typed.Expression, *, initializing: bool = False) -> bool:
    """Note a write to `place`, or report why there can be none. `initializing` means in an object initialiser."""
    if place.type == ERROR:
        return False
    problem = _problem(context, place, initializing)
    if problem is not None:
        context.error("not-assignable", place.span, *problem)
        return False
    if isinstance(place, typed.Variable):
        place.local.reassigned = True
    elif isinstance(place, typed.FieldAccess):
        _check_tracked(context, place.field, place.span, initializing)
    return True


def _problem(context: Context, place: typed.Expression, initializing: bool) -> tuple[str, str] | None:
    if isinstance(place, typed.Variable):
        reason = context.read_only.get(place.local)
        name = place.local.name
        return None if reason is None else (f"'{name}' is {reason}, so it cannot be assigned", "Use another variable.")
    if isinstance(place, typed.FieldAccess):
        return (
            ("a row's 'Id' cannot be assigned", "Leave it out: each new row gets one.") if place.field.is_id else None
        )
    if isinstance(place, typed.ObjectField):
        if place.field.is_readonly and not _is_constructing(context, place.field, place.target):
            return f"'{place.field.name}' is read-only", "Assign it in a constructor, or remove 'readonly'."
        return None
    if isinstance(place, typed.PropertyAccess):
        return _property_problem(context, place, initializing)
    if isinstance(place, typed.ChildRows):
        collection = place.collection
        hint = f"Set '{collection.foreign_key.name}' on each '{collection.child.name}' instead."
        return f"the collection '{collection.name}' is read-only", hint
    if isinstance(place, typed.LibraryCall) and is_settable(place.member):
        return None
    if isinstance(place, typed.ConditionalAccess):
        return "'?.' can only be assigned through with '=', '+=' and the like", "Test for null with 'if' first."
    return "this cannot be assigned", "Only a variable, a field, a settable property or an item can be."


def _property_problem(context: Context, place: typed.PropertyAccess, initializing: bool) -> tuple[str, str] | None:
    member = place.property
    if _is_constructing(context, member, place.target) and (member.is_auto or member.writable):
        return None
    if member.writable is None:
        return f"'{member.name}' has no setter", "Give it one, or assign what it is computed from."
    if not members.is_accessible(context, member.owner, member.setter_access):
        return f"the setter of '{member.name}' is {member.setter_access}", "Make the setter public to use it here."
    if member.writable == "init" and not initializing:
        return f"'{member.name}' can only be set as its object is made", "Set it in 'new ... { }'."
    return None


def _is_constructing(context: Context, member: symbols.Member, target: typed.Expression | None) -> bool:
    code = context.code
    if code.kind != "constructor" or code.owner is not member.owner or context.scope.frame.closure is not None:
        return False
    return code.is_static if target is None else isinstance(target, typed.Variable) and target.local is context.this


def _check_tracked(context: Context, field: symbols.Field, span: Span, initializing: bool) -> None:
    workflow = field.tracked_by
    if workflow is None:
        return
    name = workflow.name
    owned = f"'{field.name}' on '{field.entity.name}' is owned by workflow '{name}'"
    owned += f" (Tracks = {(workflow.entity or field.entity).name}.{field.name})"
    related = [Label(workflow.tracks_span, "tracked here")]
    event = next(iter(workflow.events), "<Event>")
    hint = f"Raise one of its events, as in '{name}.Raise{event}(row)' or 'Workflow.Raise(row, {event}())', and let the"
    hint += " transition move the field."
    if initializing:
        hint = f"Leave '{field.name}' out: the workflow's 'Initial' decides where a row starts."
    if context.in_bulk:
        context.error("tracked-field-in-bulk", span, f"{owned}, so a bulk statement may not assign it", hint, related)
    elif initializing or context.code.workflow is not workflow:
        # Which row a handler of the owner writes is known only at run time, so the commit judges that.
        context.error("tracked-field-assigned", span, f"{owned}, so only the row's own run may move it", hint, related)


def stabilize(context: Context, place: typed.Expression, effects: list[typed.Expression]) -> typed.Expression:
    """The same place with its parts evaluated among `effects`, so that it can be both read and written."""

    def hold(part: typed.Expression) -> typed.Expression:
        if isinstance(part, typed.Variable) and not part.local.reassigned:
            return part
        return context.spill(part, effects)

    if isinstance(place, typed.FieldAccess | typed.ObjectField | typed.PropertyAccess) and place.target is not None:
        return replace(place, target=hold(place.target))
    if isinstance(place, typed.LibraryCall) and place.receiver is not None:
        return replace(place, receiver=hold(place.receiver), arguments=tuple([hold(each) for each in place.arguments]))
    return place
