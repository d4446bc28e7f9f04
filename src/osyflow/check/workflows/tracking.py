"""`Tracks`, `Initial`, `Autostart` and `Accrues`: how a workflow is bound to a field and to its enum."""

from osyflow.check import types
from osyflow.check.declarations.constraints import stored_field
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.members import is_constant
from osyflow.check.declarations.written import dotted_name, is_broken
from osyflow.check.names import Scope
from osyflow.check.report import Report, did_you_mean, quoted
from osyflow.check.symbols import Code, Entity, Field, State, Workflow
from osyflow.diagnostics import Label, suggest
from osyflow.syntax import tree


def bind_field(declarer: Declarer, workflow: Workflow, written: tree.Expression | None, scope: Scope) -> None:
    """Set as much of the entity, the field and the enum as `Tracks` gets right."""
    report = declarer.report
    if written is not None and is_broken(written):
        return
    parts = dotted_name(written) if written else None
    if parts is None or len(parts) < 2:
        message = f"workflow '{workflow.name}' does not say which field it tracks"
        report.error("tracks-missing", workflow.tracks_span, message, "Write 'Tracks = Entity.Field;'.")
        return
    found = [each for each in scope.types(parts[-2], parts[:-2]) if isinstance(each, Entity)]
    known = (entity.name for entity in declarer.model.entities)
    entity = workflow.entity = declarer.one_of(found, "entity", parts[-2], workflow.tracks_span, known)
    if entity is None:
        return
    field = stored_field(declarer, entity, parts[-1], workflow.tracks_span)
    if field is None:
        # The field that was meant must not be demanded of every `new` as well.
        if meant := suggest(parts[-1], entity.fields):
            entity.fields[meant].must_be_given = False
    elif field.tracked_by is not None:
        message = f"'{field.name}' on '{entity.name}' is already tracked by workflow '{field.tracked_by.name}'"
        related = [Label(field.tracked_by.tracks_span, "tracked here")]
        report.error(
            "tracked-field-shared", workflow.tracks_span, message, "Give each workflow its own field.", related
        )
        return
    else:
        _take(report, workflow, entity, field)
    entity.workflows.append(workflow)


def _take(report: Report, workflow: Workflow, entity: Entity, field: Field) -> None:
    declared = [Label(field.span, "declared here")]
    bare = types.underlying(field.type)
    field.must_be_given = False
    if not isinstance(bare, types.EnumType):
        if bare != types.ERROR:
            message = f"a workflow tracks an enum of the program, and '{field.name}' is of type '{field.type}'"
            hint = "Declare an enum with a member for each state, and give the field that type."
            report.error("tracked-field-not-enum", workflow.tracks_span, message, hint, declared)
        return
    workflow.enum = bare.enum
    if field.entity is not entity:
        message = f"'{field.name}' belongs to '{field.entity.name}', so a workflow tracks it on all of those rows"
        hint = f"Write 'Tracks = {field.entity.name}.{field.name};', or move the field to '{entity.name}'."
        report.error("tracked-field-inherited", workflow.tracks_span, message, hint, declared)
        return
    workflow.field, field.tracked_by = field, workflow


def check_default(declarer: Declarer, workflow: Workflow) -> None:
    """The field has a default exactly when the workflow does not start with the row."""
    field, report = workflow.field, declarer.report
    if field is None or workflow.enum is None:
        return
    related = [Label(workflow.tracks_span, "tracked here")]
    owned = f"'{field.name}' on '{field.entity.name}' is owned by workflow '{workflow.name}'"
    if workflow.autostart is True:
        if field.default is not None:
            message = f"{owned}, which starts with the row and supplies its first value"
            hint = "Remove the default: 'Initial' says where a row begins."
            report.error("tracked-field-default-restated", field.span, message, hint, related)
    elif field.default is None:
        if not (isinstance(workflow.autostart, Code) and is_broken(workflow.autostart.syntax)):
            example = f"{workflow.enum.name}.{next(iter(workflow.enum.members), 'Member')}"
            message = f"{owned}, which does not start with the row, so it needs a default"
            hint = f"Say what it reads until the run starts ('= {example}'), or write 'Autostart = true;'."
            report.error("tracked-field-default-required", field.span, message, hint, related)
    else:
        declarer.postpone(_require_constant_default, declarer, field.default, related)


def _require_constant_default(declarer: Declarer, default: Code, related: list[Label]) -> None:
    value = declarer.checker.check(default).expression
    if value is not None and not is_constant(value):
        message = f"{default.title} must be one member of its enum, because a row cannot choose where it starts"
        hint = "Name a member, and make the choice with 'goto' in the workflow's 'Start'."
        declarer.report.error("constant-required", default.syntax.span, message, hint, related)


def check_state_name(report: Report, workflow: Workflow, state: State) -> None:
    enum = workflow.enum
    if enum is not None and state.name not in enum.members:
        message = f"the state '{state.name}' is not a member of '{enum.name}'"
        hint = did_you_mean(state.name, enum.members.keys() - workflow.states.keys(), f"Add it to '{enum.name}'.")
        report.error("state-not-in-enum", state.span, message, hint, [Label(enum.span, "the tracked enum")])


def bind_initial(report: Report, workflow: Workflow, written: tree.Expression | None) -> None:
    if written is None:
        message = f"workflow '{workflow.name}' does not say where a run begins"
        hint = f"Write 'Initial = {next(iter(workflow.states), 'State')};'."
        report.error("initial-not-a-state", workflow.span, message, hint)
    elif _state_name(workflow, written) is not None:
        workflow.initial = _state(report, workflow, written, "initial-not-a-state")
    elif not is_broken(written):
        hint = "Name one state. To choose for each row, 'goto' another from the 'Start' body."
        report.error(
            "initial-not-a-state", written.span, "'Initial' takes the name of a state, not an expression", hint
        )


def bind_accrues(report: Report, workflow: Workflow, written: tree.Expression) -> None:
    if isinstance(written, tree.Collection) and all(_state_name(workflow, each) for each in written.elements):
        states = [_state(report, workflow, each, "unknown-state") for each in written.elements]
        workflow.accrues = frozenset(state.name for state in states if state is not None)
    elif not is_broken(written):
        hint = "Write 'Accrues = [First, Second];'."
        report.error("invalid-setting", written.span, "a workflow's 'Accrues' is a list of its states", hint)


def _state_name(workflow: Workflow, written: tree.Expression | tree.Spread) -> str | None:
    """The `Open` of `Open` or `Status.Open`."""
    parts = None if isinstance(written, tree.Spread) else dotted_name(written)
    if parts is None or (len(parts) > 1 and workflow.enum is not None and parts[-2] != workflow.enum.name):
        return None
    return parts[-1] or None


def _state(report: Report, workflow: Workflow, written: tree.Expression | tree.Spread, code: str) -> State | None:
    name = _state_name(workflow, written) or ""
    if name not in workflow.states:
        otherwise = f"Add 'state {name} {{ }}'" + (
            f", or name one of {quoted(workflow.states)}." if workflow.states else "."
        )
        hint = did_you_mean(name, workflow.states, otherwise)
        report.error(code, written.span, f"workflow '{workflow.name}' has no state '{name}'", hint)
    return workflow.states.get(name)
