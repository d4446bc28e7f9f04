"""What two versions of a program are compared by, to learn whether a parked run can move from one to the other.

`Program.outline` holds it as JSON, which only a deploy reads. It is never stored in a database.

The keys of `Outline` are the names that a version's frames are saved with. Everything else is written in the present
names of entities, workflows, states and events, so a version that is linked onto another can be compared with it.
"""

from msgspec import Struct

CELL = "ref "
"""What the type of a local begins with, if it lives in a `Cell`."""
ACTOR = "(actor)"
LOOP = -1

Marks = tuple[str, str]
"""Digests that tell apart places of one name: of the code itself, and of the conditions that lead to it."""


class Cleanup(Struct, frozen=True, array_like=True):
    """A `finally` that is running: the locals that say how it goes on, and the jumps that it knows how to finish."""

    exit: str
    result: str
    jumps: tuple[str, ...]


class Site(Struct, frozen=True, omit_defaults=True):
    """A checkpoint. Its `Label` has its nesting and the locals that later code reads."""

    name: str
    """Its label, without the number that tells it from others."""
    marks: Marks
    result: str
    path: tuple[tuple[int, int], ...] = ()
    """Each choice and loop around it, by a number that means nothing elsewhere, with the arm taken or `LOOP`."""
    callees: tuple[str, ...] = ()
    starts_task: bool = False
    spare: dict[str, str] = {}
    """Small locals that are saved only in case a later version reads them. Null there may mean unknown."""
    blank: tuple[str, ...] = ()
    """Locals that are saved although nothing has been put in them yet."""
    operands: dict[str, str] = {}
    """For each saved value that has no name in the source, a digest of the statement that computed it."""
    cleanups: tuple[Cleanup, ...] = ()

    @property
    def is_labelled(self) -> bool:
        return is_labelled(self.name)


def is_labelled(name: str) -> bool:
    """Whether a checkpoint of this name is a step that the author has labelled."""
    return name.startswith(("once ", "run "))


class Function(Struct, frozen=True):
    """A `Resumable`. Its sites go by label, and one that runs before another on any path comes first."""

    identity: str
    returns: str
    sites: dict[str, Site]
    workflow: str = ""
    """If it is a body of one."""
    state: str = ""


class Closure(Struct, frozen=True, array_like=True):
    identity: str
    """Where it is written, what it is given to, and its type."""
    digest: str
    captures: tuple[tuple[str, str], ...]
    """The name and type of each, in the order in which they are saved."""
    serves_plan: bool
    """It computes the arguments of a query. A saved query keeps its plan, so only the very same code will do."""


class Class(Struct, frozen=True, array_like=True):
    identity: str
    members: dict[str, str]
    """The type of each stored member, by its attribute."""
    ancestors: tuple[str, ...] = ()


class Outline(Struct, frozen=True):
    functions: dict[str, Function]
    closures: dict[str, Closure]
    """Those of one identity are in source order."""
    classes: dict[str, Class]
