"""A query as a value."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from osyflow.library.values import Object
from osyflow.model import plan
from osyflow.model.schema import Entity
from osyflow.query.reader import Reader
from osyflow.query.running import run

_COUNT = plan.write_plan(plan.Apply(plan.Kept(0), "Count", kind=plan.Kind("long")))
_TAKE = plan.write_plan(plan.Apply(plan.Kept(0), "Take", operand=plan.Argument(1, plan.Kind("long"))))


class Query(Object):
    """It never changes, and runs each time that it is used. Its whole state is in its slots, so a frame can hold it.

    `immediate` holds the plan's first arguments. `deferred` computes the others, from the last backwards.
    """

    __slots__ = ("deferred", "immediate", "plan")

    def __init__(
        self, text: str, immediate: Sequence[Any] = (), deferred: Callable[[], Sequence[Any]] | None = None
    ) -> None:
        self.plan = text
        self.immediate = immediate
        self.deferred = deferred

    @staticmethod
    def all(entity: str) -> Query:
        return Query(plan.write_plan(plan.Rows(entity)))

    @staticmethod
    def children(row: Any, entity: str, reference: str) -> Query:
        return Query(_children_plan(row.entity.name, entity, reference), (row,))

    def arguments(self) -> Sequence[Any]:
        return self.immediate if self.deferred is None else (*self.immediate, *reversed(self.deferred()))

    def to_list(self, reader: Reader | None = None) -> list[Any]:
        elements: list[Any] = run(self.plan, self.arguments(), reader)
        return elements

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def count(self, reader: Reader | None = None) -> int:
        return int(run(_COUNT, (self,), reader))

    def take(self, count: int) -> Query:
        return Query(_TAKE, (self, count))

    def update(self, action: Callable[[Any], Any]) -> int:
        """Apply `action` to each element that there is now, and give their number. `Insert` does just the same."""
        elements = self.to_list()
        for element in elements:
            action(element)
        return len(elements)

    insert = update

    def delete(self) -> int:
        rows = dict.fromkeys(row for row in self.to_list() if row is not None)
        for row in rows:
            row.delete()
        return len(rows)


@cache
def _children_plan(parent: str, entity: str, reference: str) -> str:
    return plan.write_plan(plan.Children(plan.Argument(0, plan.Kind("row", parent)), entity, reference))


def search(
    entity: Entity,
    filters: Sequence[tuple[str, str, Any]] = (),
    order: Sequence[tuple[str, bool]] = (),
    skip: int = 0,
    take: int | None = None,
) -> Query:
    """A query from Python.

    A filter is a field's name, one of `== != < <= > >= in`, and a value of the field's type (a collection, for `in`).
    For a reference the value is an id. `order` holds names, each with whether it descends.
    """
    arguments: list[Any] = []
    query: plan.Expression = plan.Rows(entity.name)

    def argument(value: Any, kind: plan.Kind) -> plan.Argument:
        arguments.append(value)
        return plan.Argument(len(arguments) - 1, kind)

    def read(name: str) -> tuple[plan.Expression, plan.Kind]:
        if name not in entity.fields:
            raise ValueError(f"'{entity.name}' has no field '{name}'. Its fields are {', '.join(entity.fields)}.")
        field, member = entity.fields[name], plan.Member(plan.Variable(0), name)
        if field.kind == "row":
            return plan.Member(member, "Id"), plan.Kind("Guid")
        return member, plan.Kind(field.kind, field.enum.__qualname__ if field.enum else "")

    for name, operator, value in filters:
        member, kind = read(name)
        condition: plan.Expression
        if operator == "in":
            condition = plan.Apply(plan.Items(argument(value, kind).index, kind), "Contains", operand=member)
        elif operator in ("==", "!=", "<", "<=", ">", ">="):
            condition = plan.Operation(operator, (member, argument(value, kind)), plan.Kind("bool"))
        else:
            raise ValueError(f"'{operator}' is not a comparison. Use one of == != < <= > >= in.")
        query = plan.Apply(query, "Where", 0, condition)
    for name, descends in order:
        query = plan.Apply(query, "ThenByDescending" if descends else "ThenBy", 0, read(name)[0])
    for operator, count in (("Skip", skip or None), ("Take", take)):
        if count is not None:
            query = plan.Apply(query, operator, operand=argument(count, plan.Kind("long")))
    return Query(plan.write_plan(query), tuple(arguments))
