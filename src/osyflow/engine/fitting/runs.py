"""Fits one run: its state, and then each strand's frames and values."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from osyflow.engine.fitting.comparison import compare
from osyflow.engine.fitting.matching import Misfit
from osyflow.engine.fitting.positions import Carry, Position, find_positions, missing, shown
from osyflow.engine.fitting.values import Record, Values
from osyflow.engine.records import Run, to_json
from osyflow.engine.sagas import UNDO
from osyflow.engine.strands import Strand, read_strand
from osyflow.model.program import Program, Workflow
from osyflow.model.renames import Renames

_ENDINGS = (None, "end", "throw", "abandon")
"""The ways out of a `try` that every `finally` knows."""


class Fit(Struct, frozen=True):
    reason: str | None
    """Why the run stays on its version. None if it moves."""
    label: str | None
    """Where it is parked, if it is."""
    parts: dict[int, str]
    """The new text of each part that changes."""


def refit(old: Program, new: Program, renames: Renames, workflow: str, run: Run, parts: Mapping[int, str]) -> Fit:
    """`old` is linked onto `new`, `workflow` and `run` have the present names, and `parts` are all that the run has."""
    strands = [read_strand(text) for number, text in sorted(parts.items()) if number > 0]
    label = _label(strands)
    try:
        target = _fit_state(old.workflows.get(workflow), new.workflows.get(workflow), run)
        if not strands:
            return Fit(None, None, {})
        fitter = _Fitter(old, new, renames, target, parts, strands)
        for strand in strands:
            fitter.fit(strand)
    except Misfit as misfit:
        return Fit(str(misfit), label, {})
    fitted: dict[int, Any] = {strand.number: strand for strand in strands} | fitter.values.shared
    texts = {number: to_json(part).decode() for number, part in fitted.items()}
    return Fit(None, label, {number: text for number, text in texts.items() if text != parts[number]})


def _frames(strand: Strand) -> list[list[Any]]:
    """Each is its function, its label, whether it is abandoned, and the tuples of its locals' names and values."""
    return [] if strand.saved is None else [frame[1] for frame in strand.saved[0][1][0][1]]


def _label(strands: list[Strand]) -> str | None:
    for strand in strands:
        if strand.child is not None:
            return strand.child.label
    return next((shown(frames[-1][1] or "") for strand in strands if (frames := _frames(strand))), None)


def _fit_state(before: Workflow | None, after: Workflow | None, run: Run) -> Workflow:
    if after is None:
        raise Misfit("its workflow is gone")
    if before is None or before.field is not after.field or before.enum is not after.enum:
        raise Misfit("its workflow now tracks another field")
    if run.state is not None:
        if run.state not in after.states:
            raise Misfit(f"its state {run.state} is gone")
        if run.state in before.states and before.states[run.state].terminal != after.states[run.state].terminal:
            raise Misfit(f"its state {run.state} has become a terminal, or another kind of one")
    return after


class _Fitter:
    def __init__(
        self,
        old: Program,
        new: Program,
        renames: Renames,
        workflow: Workflow,
        parts: Mapping[int, str],
        strands: list[Strand],
    ) -> None:
        self._comparison = compare(old, new)
        self._renames = renames
        self._workflow = workflow
        self._strands = strands
        self.values = Values(self._comparison, renames, parts)

    def fit(self, strand: Strand) -> None:
        if strand.target and not strand.cleanup:
            self._present_state(strand.target)
        if strand.saved is None:
            return
        (_, (_, value, error)), records = strand.saved
        frames = _frames(strand)
        written = [frame for frame in frames if frame[0] != UNDO.name]
        if any(not (isinstance(frame[0], str) and isinstance(frame[1], str)) for frame in written):
            raise Misfit("it is not at rest")
        stack = tuple((frame[0], frame[1]) for frame in written)
        positions = self._comparison.ask(find_positions, stack) if stack else []
        for frame, position in zip(written, positions, strict=True):
            saved = dict(zip(frame[3][1], frame[4][1], strict=True))
            self._fit_cleanups(position, saved)
            carried = {
                each.name: self._carry(each, saved.get(each.saved_as), position, records) for each in position.carries
            }
            frame[:2] = position.function, position.label
            frame[3][1], frame[4][1] = list(carried), list(carried.values())
        if strand.child is not None and strand.child.in_saga and value is not None:
            self.values.require_undo(value[1][2])
        self.values.carry([value, error, *(frame[4] for frame in frames)], records)

    def _present_state(self, state: str) -> str:
        state = self._renames.members.get(self._workflow.enum.__qualname__, {}).get(state, state)
        if state not in self._workflow.states:
            raise Misfit(f"it is on its way to the state {state}, which is gone")
        return state

    def _fit_cleanups(self, position: Position, saved: dict[str, Any]) -> None:
        """A `finally` that is parked holds the jump that it has delayed."""
        for cleanup in position.site.cleanups:
            jump = saved.get(cleanup.exit)
            if jump not in _ENDINGS and jump not in cleanup.jumps:
                raise Misfit(f"it is in a clean-up on the way out by '{jump}', which that block no longer has")
            if jump == "return" and not position.keeps_result:
                raise Misfit("it is in a clean-up on the way to return a value, whose type has changed")
            if jump == "goto":
                move = saved[cleanup.result][1]
                move[0] = self._present_state(move[0])

    def _carry(self, carry: Carry, value: Any, position: Position, records: list[Record]) -> Any:
        if carry.route == "null":
            return None
        if carry.route == "require" and value is None:
            raise missing(carry.name, f"'{shown(position.site.name)}'")
        if carry.cell == "unwrap":
            return self.values.record(value[1], records)[2]["value"]
        if carry.cell == "wrap" and self._is_in_local_function():
            raise Misfit(f"'{carry.name}' is now both captured and assigned, and a local function may hold a copy")
        if carry.cell == "wrap" or carry.route == "new cell":
            records.append(["instance", "<cell>", {"value": value if carry.cell else None}])
            return ["object", len(records) - 1]
        return value

    def _is_in_local_function(self) -> bool:
        return any("/" in frame[0] for strand in self._strands for frame in _frames(strand))
