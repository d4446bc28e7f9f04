"""Which of a program's `[RenamedFrom]` attributes take effect in a deploy."""

from collections.abc import Collection, Iterable

from osyflow.deploys.plans import Finding
from osyflow.model.program import Program
from osyflow.model.renames import Names, Renames


def former_name(names: Names, name: str) -> str:
    return next((former for former, present in names.items() if present == name), name)


class Naming:
    """`renames` leads from the old program to the new, and `all_renames` from every earlier one.

    An attribute whose former name the old program lacks is left over from an earlier deploy, and does nothing. Stored
    runs go on using former names, so nothing else may ever take one.
    """

    def __init__(self, old: Program, new: Program, earlier: Renames) -> None:
        self.refusals: list[Finding] = []
        written = new.renames
        entities = self._judge("the entity ", written.entities, old.schema.entities, new.schema.entities)
        workflows = self._judge("the workflow ", written.workflows, old.workflows, new.workflows)
        fields, members, events = {}, {}, {}
        for owner, names in written.fields.items():
            family = list(new.schema.entities[owner].family())
            before = [old.schema.entities.get(former_name(entities, each.name)) for each in family]
            had = {name for entity in before if entity for name in entity.fields}
            fields[owner] = self._judge(f"the field {owner}.", names, had, family[0].fields)
        for owner, names in written.members.items():
            members[owner] = self._judge(f"the member {owner}.", names, _members(old, owner), _members(new, owner))
        for owner, names in written.events.items():
            workflow = old.workflows.get(former_name(workflows, owner))
            raised = workflow.events if workflow else {}
            events[owner] = self._judge(f"the event {owner}.", names, raised, new.workflows[owner].events)
        self.renames = Renames(entities, _nonempty(fields), _nonempty(members), workflows, _nonempty(events))
        self.all_renames = earlier.then(self.renames)
        # Chaining forgets a name that has come back to where it began, so the earlier renames are looked at too.
        for renames in (self.all_renames, earlier.then(Renames(entities, workflows=workflows))):
            self._refuse_reuse(new, renames)
        self._refuse_taken("the entity ", earlier.entities, new.schema.entities)
        self._refuse_taken("the workflow ", earlier.workflows, new.workflows)
        self.refusals = list(dict.fromkeys(self.refusals))

    def _judge(self, prefix: str, written: Names, had: Collection[str], has: Collection[str]) -> Names:
        effective = {}
        for former, name in written.items():
            if former == name or former not in had or name not in has:
                continue
            if name in had:
                self.refusals.append(Finding(f"{prefix}{former} cannot be renamed to {name}, which already exists"))
            else:
                effective[former] = name
        return effective

    def _refuse_reuse(self, new: Program, renames: Renames) -> None:
        self._refuse_taken("the entity ", renames.entities, new.schema.entities)
        self._refuse_taken("the workflow ", renames.workflows, new.workflows)
        for owner, names in renames.fields.items():
            if entity := new.schema.entities.get(owner):
                self._refuse_taken(f"the field {owner}.", names, entity.fields)
        for owner, names in renames.members.items():
            self._refuse_taken(f"the member {owner}.", names, _members(new, owner))
        for owner, names in renames.events.items():
            if workflow := new.workflows.get(owner):
                self._refuse_taken(f"the event {owner}.", names, workflow.events)

    def _refuse_taken(self, prefix: str, formers: Iterable[str], has: Collection[str]) -> None:
        self.refusals += [
            Finding(f"{prefix}{name} has a name that was given up in a rename, and stored runs may still use it")
            for name in formers
            if name in has
        ]


def _members(program: Program, enum: str) -> Collection[str]:
    return getattr(program.types.get(enum), "members", ())


def _nonempty(names: dict[str, Names]) -> dict[str, Names]:
    return {owner: each for owner, each in names.items() if each}
