"""Plans to SQL for both databases, with read rules applied, and the judging of all security rules.

It never writes, never imports a driver or `data`, and never puts a value into SQL text.

For `data` and the engine, where `reader` is a `Reader` (the unit of work):

- `Catalog(schema, dialect, types)`: one per program and store. It caches statements.
- `load_rows(reader, entity, ids) -> list[row]`: those that exist and that the caller may read, in one statement.
- `load_children(reader, entity, reference, parent_ids) -> list[row]`: likewise by a reference's name, by creation.
- `judge_writes(reader, entity, verb, ids, stored=False) -> dict[id, frozenset[str]]`: for rows whose own type is
  `entity`, as stored or as pending. A row that is refused is absent. A row that passes maps to the fields that a rule
  denies. It costs no statement when the caller alone decides.
- `fields_judged(catalog, entity, verb) -> frozenset[str]`: the row's own fields that those rules read.
- `restricts_reading(reader, entity) -> bool`: false if this caller sees every row and field, so that no SQL is needed.
- `passes(reader, rule, item=None) -> bool`: an `Authorize` or `Candidates` rule. The system always passes.
- `Query`: `to_list(reader=None)`, `count(reader=None)`, `take(count)`. `Query.all(entity_name)`,
  `Query.children(row, entity_name, reference)`.
- `search(entity, filters=[(field, operator, value)], order=[(field, descending)], skip=0, take=None) -> Query`.
- `keysets.read_page(...)` and `Inbox(None, slots).take(count).read(reader, after)`: pages that follow a place.

Generated code reaches the unit of work through `library.context.current`.
"""

from osyflow.query.catalog import Catalog
from osyflow.query.inboxes import Inbox, InboxPlace
from osyflow.query.judging import fields_judged, holds, judge_writes, passes
from osyflow.query.loading import load_children, load_rows, restricts_reading
from osyflow.query.reader import Reader
from osyflow.query.running import run
from osyflow.query.value import Query, search

__all__ = [
    "Catalog",
    "Inbox",
    "InboxPlace",
    "Query",
    "Reader",
    "fields_judged",
    "holds",
    "judge_writes",
    "load_children",
    "load_rows",
    "passes",
    "restricts_reading",
    "run",
    "search",
]
