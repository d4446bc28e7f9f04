"""How the lines of `security` blocks combine into one condition."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from osyflow.model.plan import AccessRule, Rule, Verb
from osyflow.model.schema import TYPE_COLUMN, Entity
from osyflow.query.encoding import STRING
from osyflow.query.scopes import World
from osyflow.query.shapes import Row
from osyflow.query.statements import Draft
from osyflow.query.terms import BOOL, TRUE, Term, conjoin, disjoin, loosen, negate

Judge = Callable[[Rule, Row | None, World], Term]
"""A rule's three-valued verdict on a row."""


def rules_for(entity: Entity, verb: Verb) -> list[AccessRule]:
    """The entity's own allows, and the denies of its bases too."""
    return [
        rule
        for each in entity.lineage()
        for rule in each.rules
        if verb in rule.verbs and (each is entity or not rule.allow)
    ]


def is_among(draft: Draft, row: Row, entities: Sequence[Entity], known: Entity) -> Term:
    """Whether a scanned row's own type is one of `entities`, given that it is a `known`."""
    if all(each in entities for each in known.family()):
        return TRUE
    assert row.column is not None
    names = ", ".join(draft.literal(each.name, STRING).text for each in entities)
    return Term(f"({row.column(TYPE_COLUMN).text} IN ({names}))", BOOL)


class Rules:
    def __init__(self, draft: Draft, judge: Judge) -> None:
        self._draft = draft
        self.judge = judge

    def guarded_fields(self, entity: Entity, verb: Verb) -> list[str]:
        """The fields that some rule denies, on the entity or a subtype."""
        return sorted({name for each in entity.family() for rule in rules_for(each, verb) for name in rule.fields})

    def permit(self, row: Row, entities: Sequence[Entity], verb: Verb, world: World, field: str | None = None) -> Term:
        """Whether the caller may do that to a scanned row whose own type is one of `entities`, or else to its field."""
        verdicts = {each: self._permit_exactly(replace(row, entity=each), verb, world, field) for each in entities}
        if len(verdicts) == 1 or all(verdict is TRUE for verdict in verdicts.values()):
            return verdicts[entities[0]]
        return disjoin(
            conjoin((is_among(self._draft, row, [each], each.root), verdict)) for each, verdict in verdicts.items()
        )

    def _permit_exactly(self, row: Row, verb: Verb, world: World, field: str | None) -> Term:
        rules = [each for each in rules_for(row.entity, verb) if (field in each.fields if field else not each.fields)]
        allowed = TRUE if field else disjoin(loosen(self.judge(each.rule, row, world)) for each in rules if each.allow)
        # An unknown deny stays unknown when it is negated, and so refuses.
        undenied = (loosen(negate(self.judge(each.rule, row, world))) for each in rules if not each.allow)
        return conjoin((allowed, *undenied))
