"""Makes an old version's checked model speak of the current program's data.

Symbols get their present names, and keep their keys. So whatever names rows, fields, workflows, states and events is
emitted as it is now, while the names that the version's own frames are saved with stay as they were.
"""

from collections.abc import Mapping

from msgspec.structs import force_setattr

from osyflow.check import symbols, typed, types
from osyflow.model.present import Present
from osyflow.model.renames import Names, Renames

ORDER_OPERATORS = ("<", "<=", ">", ">=")


def adapt(model: symbols.Model, present: Present) -> None:
    """Changes the model in place."""
    renames = present.renames
    for code in model.code:
        _rename_in_code(code, renames)
    for enum in model.enums:
        members = renames.members.get(enum.key, {})
        enum.members = _renamed(enum.members, members)
    for entity in model.entities:
        entity.name = renames.entities.get(entity.name, entity.name)
    for entity in model.entities:
        entity.fields = _renamed(entity.fields, renames.fields_of(each.name for each in entity.lineage()))
    for workflow in model.workflows:
        _rename_workflow(workflow, renames)
    if reordered := {enum for enum in model.enums if present.is_reordered(enum.key, list(enum.members))}:
        for code in model.code:
            _compare_by_number(code, reordered)


def _renamed[Value](declared: Mapping[str, Value], names: Names) -> dict[str, Value]:
    for former, value in declared.items():
        if isinstance(value, symbols.Symbol):
            value.name = names.get(former, former)
    return {names.get(former, former): value for former, value in declared.items()}


def _events(workflow: symbols.Workflow, renames: Renames) -> Names:
    """Slots and arms that are named after an event follow it."""
    return renames.events.get(renames.workflows.get(workflow.name, workflow.name), {})


def _states(workflow: symbols.Workflow, renames: Renames) -> Names:
    return renames.members.get(workflow.enum.key, {}) if workflow.enum else {}


def _rename_workflow(workflow: symbols.Workflow, renames: Renames) -> None:
    events, states = _events(workflow, renames), _states(workflow, renames)
    workflow.name = renames.workflows.get(workflow.name, workflow.name)
    workflow.events, workflow.arms = _renamed(workflow.events, events), _renamed(workflow.arms, events)
    workflow.states = _renamed(workflow.states, states)
    if workflow.accrues is not None:
        workflow.accrues = frozenset(states.get(name, name) for name in workflow.accrues)
    for state in workflow.states.values():
        state.slots, state.arms = _renamed(state.slots, events), _renamed(state.arms, events)


def _compare_by_number(code: symbols.Code, enums: set[symbols.Enum]) -> None:
    """Members compare in their present order, while a cast still gives the old version's numbers."""
    assert code.checked is not None
    for node in [*typed.walk(code.checked.block)]:
        if isinstance(node, typed.Binary) and node.operator in ORDER_OPERATORS:
            type_ = node.operand_type
            if isinstance(type_, types.EnumType) and type_.enum in enums:
                number = types.nullable(types.INT) if node.lifted else types.INT
                force_setattr(node, "left", typed.Convert(node.left.span, number, "enum", node.left))
                force_setattr(node, "right", typed.Convert(node.right.span, number, "enum", node.right))
                force_setattr(node, "operand_type", types.INT)


def _rename_in_code(code: symbols.Code, renames: Renames) -> None:
    """The few nodes that hold a name, and not a symbol."""
    assert code.checked is not None
    for node in typed.walk(code.checked.block):
        if isinstance(node, typed.EnumValue) and isinstance(type_ := types.underlying(node.type), types.EnumType):
            force_setattr(node, "name", renames.members.get(type_.enum.key, {}).get(node.name, node.name))
        elif isinstance(node, typed.Goto) and code.workflow is not None:
            force_setattr(node, "state", _states(code.workflow, renames).get(node.state, node.state))
        elif isinstance(node, typed.SlotInfo) and code.workflow is not None:
            force_setattr(node, "slot", _events(code.workflow, renames).get(node.slot, node.slot))
