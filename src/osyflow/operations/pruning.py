"""Drops what ended runs no longer need. Each keeps its record, so it cannot start again and still gives its outcome."""

from collections.abc import Sequence

from osyflow.engine.records import Run, run_to_row
from osyflow.operations.listing import run_of
from osyflow.store import engine_tables as tables
from osyflow.store import run_queries as queries
from osyflow.store.protocol import Row, Store
from osyflow.store.writes import Delete, Update, Write

_DROPPED = (tables.HISTORY, tables.KEY, tables.PART)


def prunable(rows: Sequence[Row]) -> dict[tuple[str, str], Run]:
    """Of rows of `run_queries.SUMMARY`, the runs whose clean-up has finished."""
    runs = {(row[0], row[1]): run_of(row) for row in rows}
    return {key: run for key, run in runs.items() if not (run.strands or run.faults or run.undos_owed)}


def prune_batch(store: Store, runs: dict[tuple[str, str], Run]) -> int:
    """One transaction. A run that has changed since it was read is left as it is. Gives how many were pruned."""
    members: dict[tuple[str, str], list[Write]] = {}
    for key, run in runs.items():
        data = run_to_row(key, Run(begun=True, assigned=run.assigned), 0)[tables.RUN.positions["data"]]
        members[key] = [Update(tables.RUN, key, {"data": data, "version": run.version + 1}, {"version": run.version})]
    row_ids = [row_id for row_id, _ in runs]
    stored = store.read_many([queries.key_list_of_rows(store.dialect, table, row_ids) for table in _DROPPED])
    for table, keys in zip(_DROPPED, stored, strict=True):
        for found in keys:
            if found[:2] in members:
                members[found[:2]].append(Delete(table, found))
    return store.commit(list(members.values())).count(None)
