"""A run's strands: its bodies and tasks that have started, and what each one waits for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from osyflow.engine import renaming
from osyflow.engine.codec import Heap
from osyflow.engine.pages import LONG
from osyflow.engine.records import RunKey, to_json
from osyflow.library.errors import InvalidOperationException
from osyflow.model.program import Body
from osyflow.model.renames import NO_RENAMES
from osyflow.model.resumable import Frame

if TYPE_CHECKING:
    from osyflow.engine.step import Step

FRAME_FORMAT = 1

Role = Literal["start", "enter", "arm", "exit", "stop", "ending", "task", "delay", "all", "any", "done"]
"""What follows a strand's end. The first six are bodies; `stop` is an `exit` on the way to being cancelled."""
BODIES = frozenset({"start", "enter", "arm", "exit", "stop", "ending"})


class ChildWait(Struct, frozen=True, array_like=True):
    run: RunKey
    wait: str
    label: str
    in_saga: bool
    """The strand's `value` then holds the saga and the step's undo."""


class Strand(Struct, omit_defaults=True, eq=False):
    """A body or a task. With nothing to wait for it is ready, and goes on with `value` or `error`."""

    format: int
    number: int
    role: Role
    target: str = ""
    """Where the run goes after this `exit`."""
    arm: str = ""
    actor: str | None = None
    child: ChildWait | None = None
    awaits: int | None = None
    """The task that it waits for. For `all` and `any`, the part that lists their tasks."""
    remaining: int = 0
    timer: str | None = None
    waiters: tuple[int, ...] = ()
    observed: bool = False
    """Somebody has been given its result."""
    rescuing: bool = False
    """It is an `on Faulted` arm."""
    cleanup: bool = False
    """Its visit has ended."""
    doomed: bool = False
    """It is thrown `Abandon` when it next goes on."""
    unwinding: int = 0
    """How many of its outermost frames are abandoned, and so may neither catch nor return."""
    saved: Any = None
    """The next three, encoded. They are decoded when first needed."""
    frames: list[Any] = []
    value: Any = None
    error: Any = None

    @property
    def is_ready(self) -> bool:
        return self.child is None and self.awaits is None and self.role not in ("delay", "done")

    def places(self) -> list[tuple[str, str]]:
        """The function and label of each saved frame, outermost first."""
        frames = self.saved[0][1][0][1]
        return [(frame[1][0], frame[1][1]) for frame in frames]


class Pending(Struct):
    """The body that is next to run. It becomes a strand only if it turns out to be able to checkpoint."""

    body: Body
    role: Role
    arguments: Sequence[Any] = ()
    arm: str = ""
    target: str = ""
    rescuing: bool = False


read_strand = msgspec.json.Decoder(Strand).decode


class Strands(Struct, eq=False):
    """The strands that one step has looked at. Each is a part of its own, so a step touches only those it needs."""

    _step: Step
    ready: list[Strand] = []
    """The last one runs."""
    _loaded: dict[int, Strand | None] = {}
    _changed: dict[int, Strand | None] = {}
    _stored: set[int] = set()
    _heap: Heap | None = None

    @property
    def heap(self) -> Heap:
        if self._heap is None:
            self._heap = Heap(self._step)
        return self._heap

    def add(self, role: Role) -> Strand:
        run = self._step.run
        run.last_part += 1
        if role != "done":
            run.strands += 1
        if role not in BODIES:
            run.litter = True
        strand = self._loaded[run.last_part] = self._changed[run.last_part] = Strand(FRAME_FORMAT, run.last_part, role)
        return strand

    def peek(self, number: int) -> Strand | None:
        """A strand without its values. Call `touch` after changing it."""
        if number not in self._loaded:
            self._adopt(number, self._step.draft.part(self._step.key, number))
        return self._loaded[number]

    def peek_all(self) -> list[Strand]:
        for number, text in self._step.draft.parts(self._step.key).items():
            if number > 0 and number not in self._loaded:
                self._adopt(number, text)
        return [strand for _, strand in sorted(self._loaded.items()) if strand is not None]

    def _adopt(self, number: int, text: str | None) -> None:
        strand = self._loaded[number] = None if text is None else read_strand(text)
        if strand is not None:
            self._stored.add(number)
            renames = self._step.engine.versions.renames
            if renames is not NO_RENAMES:
                members = renames.members.get(self._step.workflow.enum.__qualname__, {})
                strand.target = members.get(strand.target, strand.target)
                strand.arm = renaming.event(renames, self._step.key[1], strand.arm)
                strand.child = strand.child and replace(strand.child, run=renaming.run_key(renames, strand.child.run))

    def thaw(self, strand: Strand) -> Strand:
        """Decode the strand's frames, value and error."""
        if strand.saved is not None:
            frames, strand.value, strand.error = self.heap.decode(strand.saved)
            resumables = self._step.version.resumables
            strand.frames = [
                Frame(resumables[function], dict(zip(names, values, strict=True)), label, abandoned)
                for function, label, abandoned, names, values in frames
            ]
            strand.saved = None
        return strand

    def touch(self, strand: Strand) -> None:
        self._changed[strand.number] = strand

    def remove(self, strand: Strand) -> None:
        run = self._step.run
        if strand.role != "done":
            run.strands -= 1
        if strand.arm and strand.arm in run.parked_arms and not strand.cleanup:
            run.parked_arms = tuple(arm for arm in run.parked_arms if arm != strand.arm)
        self._loaded[strand.number] = None
        if strand.number in self._stored:
            self._changed[strand.number] = None
        else:
            self._changed.pop(strand.number, None)

    def is_stored(self, strand: Strand) -> bool:
        return strand.number in self._stored

    def clear(self) -> dict[int, str | None]:
        """Forget every part, once nothing is left that could use one."""
        self._loaded.clear()
        self._changed.clear()
        self._stored.clear()
        self._heap = None
        return dict.fromkeys(self._step.draft.parts(self._step.key))

    def save(self) -> dict[int, str | None]:
        """The parts that have changed since `mark_saved`. None removes one."""
        if not self._changed and self._heap is None:
            return {}
        for strand in self._changed.values():
            for frame in strand.frames if strand else ():
                for name, value in frame.locals.items():
                    if type(value) is tuple and len(value) >= LONG:
                        frame.locals[name] = self.heap.paginate(value)
        parts = self._heap.changed_parts() if self._heap else {}
        run = self._step.run
        for number, strand in self._changed.items():
            parts[number] = None if strand is None else self._encode(strand)
            if strand and strand.arm and not strand.cleanup and strand.arm not in run.parked_arms:
                run.parked_arms += (strand.arm,)
        return parts

    def mark_saved(self, parts: dict[int, str | None]) -> None:
        self._stored.update(self._changed)
        self._changed.clear()
        if self._heap:
            self._heap.mark_saved(parts)

    def _encode(self, strand: Strand) -> str:
        saved = strand.saved
        if saved is None:
            saved = self.heap.encode_strand(strand.frames, strand.value, strand.error)
        return self.fit(replace(strand, saved=saved, frames=[], value=None, error=None))

    def fit(self, part: Any) -> str:
        """A part as text, unless that is too large."""
        encoded = to_json(part)
        limit = self._step.engine.settings.max_frame_bytes
        if len(encoded) > limit:
            raise InvalidOperationException(
                f"The body's live values take {len(encoded):,} bytes, and the limit is {limit:,} (the setting"
                " max_frame_bytes). Keep large data in rows, and hold on to the rows instead."
            )
        return encoded.decode()
