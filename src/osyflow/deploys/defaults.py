"""What new fields hold in the rows that already exist."""

from osyflow.data.constraints import make_check
from osyflow.data.layout import default_of
from osyflow.deploys.evaluating import Evaluation
from osyflow.deploys.matching import Matching, own_type
from osyflow.deploys.plans import DeployRefused, Finding, Plan
from osyflow.library.errors import translate
from osyflow.model.schema import Entity, Field
from osyflow.store import previews
from osyflow.store.altering import Alteration
from osyflow.store.protocol import Viewer
from osyflow.store.tables import ID
from osyflow.store.writes import Update


def is_computed(field: Field) -> bool:
    return field.stamp is not None or (field.default is not None and not field.constant_default)


class Defaults:
    """A computed default is evaluated once for all rows, unless it is left to chance, as a new Guid is."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._computed: dict[Field, object] = {}
        self.varying: list[tuple[Entity, Field]] = []
        """Each row gets its own value from `fill`. Until then, all have the first."""
        self.refusals: list[Finding] = []

    def value_of(self, entity: Entity, field: Field) -> object:
        return self._computed.get(field) if is_computed(field) else default_of(field)

    def compute(self, evaluation: Evaluation, stored: Viewer) -> None:
        """`evaluation` sees the new schema, and `stored` the old."""
        matching = self._matching
        for entity, before in matching.entities.items():
            fields = [
                each for each in entity.fields.values() if is_computed(each) and not matching.former(entity, each)
            ]
            if fields and (rows := previews.find_rows(stored, before.table, own_type(before))):
                for field in fields:
                    evaluation.used_chance = False
                    try:
                        with evaluation.entered():
                            self._computed[field] = value = _evaluate(evaluation, field)
                            if evaluation.used_chance or repr(value) != repr(_evaluate(evaluation, field)):
                                self.varying.append((entity, field))
                    except Exception as error:
                        self.refusals.append(_failure(entity, field, error, rows))

    def fill(self, evaluation: Evaluation, alteration: Alteration, plan: Plan) -> None:
        for entity, field in self.varying:
            table, check = self._matching.new.tables[entity.table], make_check(entity, field)
            for page in previews.pages(alteration, table.name, own_type(entity), (ID,)):
                updates = []
                with evaluation.entered():
                    for row_id, _ in page:
                        try:
                            value = _evaluate(evaluation, field)
                            if check is not None:
                                check(value)
                        except Exception as error:
                            refusal = _failure(entity, field, error, previews.Found(1, (row_id,)))
                            raise DeployRefused(Plan(plan.current, plan.version, refusals=(refusal,))) from None
                        updates.append(Update(table, (row_id,), {field.column: value}))
                alteration.write(updates)


def _evaluate(evaluation: Evaluation, field: Field) -> object:
    value = evaluation.now() if field.stamp else default_of(field)
    evaluation.refuse_changes()
    return value


def _failure(entity: Entity, field: Field, error: Exception, rows: previews.Found) -> Finding:
    message = f"the default of {entity.name}.{field.name} fails for the rows that exist: {translate(error)}"
    return Finding(message, rows.count, "row", rows.ids)
