"""The whole of a checked program."""

from msgspec import Struct, field

from osyflow.check import typed
from osyflow.check.symbols.base import Code, Effect
from osyflow.check.symbols.code import Class, Function, Handler, Policy, Principal, Schedule, Test, Variable
from osyflow.check.symbols.data import Entity, Enum
from osyflow.check.symbols.workflows import Workflow


class Model(Struct, eq=False):
    """Lists are in source order, except that a base always comes before what derives from it."""

    name: str = ""
    """From the `app` block, if there is one."""
    egress: tuple[str, ...] | None = None
    secrets: list[str] = field(default_factory=list)
    enums: list[Enum] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    classes: list[Class] = field(default_factory=list)
    """Interfaces too."""
    functions: list[Function] = field(default_factory=list)
    """All at top level: externs, tests, fixtures, schedules and handlers too."""
    constants: list[Variable] = field(default_factory=list)
    policies: list[Policy] = field(default_factory=list)
    principals: list[Principal] = field(default_factory=list)
    workflows: list[Workflow] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    fixtures: list[Function] = field(default_factory=list)
    schedules: list[Schedule] = field(default_factory=list)
    handlers: list[Handler] = field(default_factory=list)
    user_entity: Entity | None = None
    """The `[Principal]` entity: the type of `user`, `actor` and `Session.CurrentUser`."""
    role_enum: Enum | None = None
    role_grant_entity: Entity | None = None
    code: list[Code] = field(default_factory=list)
    """Every block and expression of the program."""
    closure_effects: dict[typed.Closure, Effect] = field(default_factory=dict)
    """For every lambda and local function."""

    def __repr__(self) -> str:
        return f"<Model {self.name}>"
