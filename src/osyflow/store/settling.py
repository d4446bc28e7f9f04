"""The careful way to commit, which gives each member its own verdict inside one transaction.

Conflicts are found by reading. A violation shows only when it is written, so the members are halved under savepoints
until the one at fault is alone.
"""

from collections.abc import Callable, Mapping, Sequence

from osyflow.store.backend import Backend, Busy, Refused
from osyflow.store.batches import Batcher
from osyflow.store.judging import find_conflicts
from osyflow.store.tables import Table
from osyflow.store.writes import Failure, Locked, Member, Rejected, Verdict


class Settlement:
    """One commit's members. `run` may be called again, in a new transaction, after it raises."""

    def __init__(
        self,
        members: Sequence[Member],
        backend: Backend,
        batcher: Batcher,
        tables: Mapping[str, Table],
        before_write: Callable[[], None],
    ) -> None:
        self._members = members
        self._backend = backend
        self._batcher = batcher
        self._tables = tables
        self._before_write = before_write
        # A user's trigger can roll back the whole transaction. Members are then tried singly to find and bar its cause.
        self._singly = False
        self._barred: dict[int, Failure] = {}

    def run(self) -> list[Verdict]:
        if not self._singly:
            return self._settle(0, len(self._members))
        return [self._barred.get(at) or self._settle(at, at + 1)[0] for at in range(len(self._members))]

    def _settle(self, start: int, stop: int, *, again: bool = False) -> list[Verdict]:
        backend, members = self._backend, self._members[start:stop]
        alone = len(members) == 1
        violation: Failure | None
        self._before_write()
        backend.savepoint()
        try:
            conflicts = find_conflicts(members, backend.dialect, backend.lock)
            survivors = [member for member, conflict in zip(members, conflicts, strict=True) if conflict is None]
            self._before_write()
            backend.apply_and_check(self._batcher.batches(survivors, guarded=False))
            return list(conflicts)
        except Busy:  # a row that another tool has locked must hold up only those who write it
            violation, rejection, raced = Locked(), Rejected("a row is locked"), False
        except Refused as refused:
            violation = backend.explain(refused, members[0], self._tables) if alone else None
            rejection = Rejected(str(refused) or "a value is out of range")
            # Another process may have inserted one of the keys since they were read: a second look finds the conflict.
            raced = refused.cause == "unique" and violation is None and not again
        if not backend.undo():
            self._singly = True
            if alone:
                self._barred[start] = rejection
            raise Busy(rejection.message)
        if alone:
            return self._settle(start, stop, again=True) if raced else [violation or rejection]
        middle = (start + stop) // 2
        return self._settle(start, middle) + self._settle(middle, stop)
