"""What all symbols share, and the unit of code that the body checker works on."""

import enum
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from osyflow.check.report import first_word
from osyflow.diagnostics import Span
from osyflow.syntax import tree

if TYPE_CHECKING:
    from osyflow.check import typed
    from osyflow.check.names import Scope
    from osyflow.check.symbols.code import Class
    from osyflow.check.symbols.data import Entity
    from osyflow.check.symbols.workflows import State, Workflow
    from osyflow.check.types import Type


class Symbol(Struct, eq=False, kw_only=True):
    """Symbols compare and hash by identity. The checker fills them in, and nothing changes them after `check`."""

    name: str
    span: Span
    """Of the name, where it is declared."""
    key: str = ""
    """Unique in the program and the same from one compile to the next: `Farm.Hive`, `Farm.Hive.Tag`, `Add(int,int)`."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.key or self.name}>"


class Effect(enum.Flag):
    """What code can do, itself or through anything that it calls."""

    NONE = 0
    CHECKPOINT = enum.auto()
    """`Workflow.Once`, `UnitOfWork.Commit`, `await` or an `async` call, outside any lambda: it must be resumable."""
    WAIT = enum.auto()
    """It awaits or starts a task, so only a workflow can run it. Implies `CHECKPOINT`."""
    OUTSIDE = enum.auto()
    """`Http` or an `extern`."""
    TEST_ONLY = enum.auto()
    RECURSIVE = enum.auto()
    """It lies on a cycle of calls, so it must count its depth. Callers do not inherit this."""
    CALLS_RECURSIVE = enum.auto()
    """It can reach recursive code other than by calling itself, so it must share its depth with that."""


class Parameter(Symbol, kw_only=True):
    type: Type
    default: Code | None = None
    mode: tree.ParameterMode = "value"


CodeKind = Literal[
    "function",  # a top-level function or a method
    "constructor",
    "accessor",  # a getter, a setter (with the parameter `value`) or an entity's computed member
    "value",  # a default, an initialiser, a constant, a setting, an invariant, a principal
    "rule",  # becomes SQL and sees `user`: `when`, `where`, a policy, `Authorize`, `Candidates`
    "setting",  # an expression of a workflow: `Autostart`, `Within`, `Must`, `complete when`, `CorrelateOn` and so on
    "body",  # a block of a workflow
]


class Code(Struct, eq=False, kw_only=True):
    """One block or expression of the program, with all that it can see. `checked` is set by `check`.

    An expression with the result `void` is a statement; with any other result it is converted and returned. With a
    workflow, `this.Item` is its row. With `owner` and not `is_static`, `this` is an instance or a row of the owner.
    """

    kind: CodeKind
    key: str
    """Unique and stable, as a symbol's is: `OrderFlow.Open.enter`, `Hive.Frames.default`."""
    title: str
    """How a message names it: "'Total'", "the 'exit' of state 'Open'"."""
    syntax: tree.Block | tree.Expression | tree.Arm
    """An arm stands for its cases: the first true `when`, else the `default`."""
    scope: Scope
    result: Type | None
    """None asks for the type to be inferred. For an `async` function it is what `return` gives, not the task."""
    parameters: tuple[Parameter, ...] = ()
    """In an arm or a `Requires` rule, all of the event's parameters, under the names that are in scope."""
    symbol: Symbol | None = None
    """The function, constructor, property, field, constant, policy or principal that this belongs to."""
    owner: Class | Entity | None = None
    is_static: bool = False
    chained: tree.ConstructorCall | None = None
    workflow: Workflow | None = None
    state: State | None = None
    """Its slots are in scope by name."""
    has_actor: bool = False
    may_goto: bool = False
    may_wait: bool = False
    """For a workflow's body. The effects pass enforces it, so the body checker need not."""
    user_parameter: Parameter | None = None
    """In a rule written `u => ...`, that parameter, which means `user`. `syntax` is then the lambda's body."""
    checked: typed.Body | None = None
    effects: Effect = Effect.NONE
    in_workflows: bool = False
    """It is part of a workflow, or one can reach it."""

    @property
    def heading(self) -> Span:
        """A short place to point at: the `on Ship` of an arm, or the opening of any other code."""
        syntax = self.syntax
        return syntax.span.to(syntax.trigger.span) if isinstance(syntax, tree.Arm) else first_word(syntax.span)

    def __repr__(self) -> str:
        return f"<Code {self.key}>"
