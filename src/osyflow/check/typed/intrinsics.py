"""What only Osy# has: queries, security, settings, stubs and workflows."""

import typing
from typing import TYPE_CHECKING

from osyflow.check.typed.base import Expression

if TYPE_CHECKING:
    from osyflow.check import symbols


# Queries.


class QueryRoot(Expression, frozen=True):
    entity: symbols.Entity


class ChildRows(Expression, frozen=True):
    """A row's child collection, which is a `Query<T>`."""

    target: Expression
    collection: symbols.Collection


class QueryOperator(Expression, frozen=True):
    """An operator on a `Query<T>`, which the database runs.

    `Where Select OrderBy OrderByDescending ThenBy ThenByDescending GroupBy Include` take a `Lambda`, `Skip Take` an
    `int`, `Contains` a value, and `Distinct ToList` nothing. `First Single Last` (and `...OrDefault`), `Any All Count
    LongCount Sum Min Max Average` take a `Lambda` or nothing. The items of `GroupBy` are `IGrouping<K, T>`, whose `Key`
    and aggregates are `LibraryCall`s. Any other method is a `LibraryCall` that walks the query.
    """

    operator: str
    source: Expression
    arguments: tuple[Expression, ...]


class Bulk(Expression, frozen=True):
    """`query.Update(action)`, `query.Delete()` or `query.Insert(make)`. It gives the count."""

    operator: typing.Literal["Update", "Delete", "Insert"]
    source: Expression
    action: Expression | None


# Security and settings.


class PolicyCall(Expression, frozen=True):
    policy: symbols.Policy
    arguments: tuple[Expression, ...]


class PrincipalValue(Expression, frozen=True):
    principal: symbols.Principal


class SecretValue(Expression, frozen=True):
    name: str


class SettingValue(Expression, frozen=True):
    """`App.Setting<T>()`"""

    declaration: symbols.Class


class Stub(Expression, frozen=True):
    """`target.Stub(stub)`.

    The target is a function or a name: `Http.Post`, or `Secret.Name`, whose stub is a string. The stub of `Http.*`
    takes `(url)`, `(url, headers)`, `(url, body)` or `(url, body, headers)`, as its type says.
    """

    target: symbols.Function | str
    stub: Expression


# Workflows.

Operation = typing.Literal[
    "UnitOfWork.Commit",
    "UnitOfWork.Discard",
    "Row.Delete",
    "IsAuthenticated",
    "IsAnonymous",
    "Session.CurrentUser",
    "Raise",
    "Workflow.Settle",
    "Workflow.Restart",
    "Workflow.Retarget",
    "Workflow.Redeem",
    "Workflow.IdempotencyKey",
    "Workflow.BeginSaga",
    "Background.Settle",
    "Saga.Complete",
    "Task.Delay",
    "Task.WhenAll",
    "Task.WhenAny",
    "Task.FromResult",
    "Task.IsCompleted",
    "Task.IsFaulted",
    "Task.IsCompletedSuccessfully",
    "Task.Result",
]


class Intrinsic(Expression, frozen=True):
    """Something that the engine does. A receiver (the row, saga or task) is the first argument.

    `WhenAll` and `WhenAny` take one list. `Task.CompletedTask` is `FromResult` of null. `Raise` is of an app event.
    """

    operation: Operation
    arguments: tuple[Expression, ...] = ()


class Await(Expression, frozen=True):
    task: Expression


class StartRun(Expression, frozen=True):
    """Bare `Workflow.Run(row)` or `Flow.Run(row)`."""

    workflow: symbols.Workflow
    row: Expression


class AwaitRun(Expression, frozen=True):
    """`await Workflow.Run(label, row)`, or a saga's step, whose `undo` makes a row of `undo_workflow`."""

    label: str
    workflow: symbols.Workflow
    saga: Expression | None
    row: Expression
    undo: Expression | None = None
    undo_workflow: symbols.Workflow | None = None


class Once(Expression, frozen=True):
    """`Workflow.Once(label, () => value)`. `action` is a `Lambda`, and the type is void if that gives nothing."""

    label: str
    action: Expression


class RaiseEvent(Expression, frozen=True):
    """`Flow.RaiseShip(row, ...)` and `Workflow.Raise(row, Ship(...))`; or, with no row, `Flow.CorrelateShip(...)`."""

    workflow: symbols.Workflow
    event: symbols.Event
    row: Expression | None
    arguments: tuple[Expression, ...]
    key: Expression | None


class StopRun(Expression, frozen=True):
    """`Flow.Stop(row)`, or with no workflow `Workflow.Stop(row)`, which stops every run of the row."""

    workflow: symbols.Workflow | None
    row: Expression


class RunInfo(Expression, frozen=True):
    """`Flow.For(row)`, a `WorkflowRun`."""

    workflow: symbols.Workflow
    row: Expression


class Inbox(Expression, frozen=True):
    """`Workflow.Inbox<Entity>()`, a `List<InboxItem<Entity>>`."""

    entity: symbols.Entity


class SlotInfo(Expression, frozen=True):
    """`Slot.AnsweredBy`, a principal row, or `Slot.CallbackUrl()`."""

    member: typing.Literal["AnsweredBy", "CallbackUrl"]
    slot: str
