"""Checks saved values, in the form that `engine.codec` gives them, and rewrites the names of code and classes."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from osyflow.engine.fitting.comparison import Comparison
from osyflow.engine.fitting.matching import Misfit, find_class, find_closure
from osyflow.engine.fitting.plans import refuse_stale_plan
from osyflow.model.renames import Renames

Record = list[Any]


class Values:
    """Edits one run's decoded JSON in place. Only what the new version can still reach has to fit."""

    def __init__(self, comparison: Comparison, renames: Renames, parts: Mapping[int, str]) -> None:
        self._comparison = comparison
        self._new = comparison.new.program
        self._renames = renames
        self._parts = parts
        self.shared: dict[int, Record] = {}
        """The shared objects that have been reached."""

    def record(self, number: int, records: list[Record]) -> Record:
        """An object as it was saved."""
        found: Record = records[number] if number >= 0 else msgspec.json.decode(self._parts[number])
        return found

    def carry(self, roots: Iterable[Any], records: list[Record]) -> None:
        """Fit all that one strand's values lead to, and empty the rest of its records, which may name what is gone."""
        pending, reached = list(roots), set()
        while pending:
            value = pending.pop()
            if type(value) is not list:
                continue
            tag = value[0]
            if tag == "object":
                number = value[1]
                if number >= 0 and number not in reached:
                    reached.add(number)
                    pending += self._fit_record(records[number])
                elif number < 0 and number not in self.shared:
                    self.shared[number] = self.record(number, records)
                    pending += self._fit_record(self.shared[number])
            elif tag == "tuple":
                pending += value[1]
            elif tag == "pages":
                pending += [["object", value[1] - page] for page in range(value[2])]
            elif tag == "method":
                pending.append(value[1])
            else:
                self._fit_name(value)
        for number in range(len(records)) if len(reached) < len(records) else ():
            if number not in reached:
                records[number] = ["list", []]

    def _fit_name(self, value: list[Any]) -> None:
        match value:
            case ["row", entity, _]:
                self._require_entity(entity)
            case ["enum", name, member] if not name.startswith("library "):
                member = self._renames.members.get(name, {}).get(member, member)
                members = getattr(self._new.types.get(name), "members", None)
                if members is None or (member.isidentifier() and member not in members):
                    raise Misfit(f"it holds the enum member {name}.{member}, which is gone")
            case ["function", name]:
                value[1], _ = self._comparison.ask(find_closure, name)
            case ["class", name] if name.startswith("entity "):
                self._require_entity(name.removeprefix("entity "))
            case ["class", name] if name in self._comparison.old.outline.classes:
                value[1], _ = self._comparison.ask(find_class, name)
            case ["class", name] if name in self._comparison.old.program.types and name not in self._new.types:
                raise Misfit(f"it holds a use of the enum {name}, which is gone")

    def _fit_record(self, record: Record) -> Iterable[Any]:
        """Gives the values in it."""
        match record:
            case ["closure", ["function", name], captures]:
                found, places = self._comparison.ask(find_closure, name)
                record[1:] = ["function", found], [captures[place] for place in places]
                return list(record[2])
            case ["closure", function, captures]:
                return [function, *captures]
            case ["saga", undos, _]:
                for _, (_, workflow, _) in undos:
                    self.require_undo(workflow)
                return list(undos)
            case ["instance", name, members]:
                self._fit_instance(record, name, members)
                return list(members.values())
            case ["bytes", _]:
                return ()
        return [value for column in record[1:] for value in column]

    def _fit_instance(self, record: Record, name: str, members: dict[str, Any]) -> None:
        if name in self._comparison.old.outline.classes:
            record[1], dropped = self._comparison.ask(find_class, name)
            for attribute in dropped:
                members.pop(attribute, None)
        elif name == "<query>":
            refuse_stale_plan(members["plan"], self._renames, self._new.schema)
        elif name == "library WorkflowRun":
            self._require_workflow(members["workflow"], "it holds a run of")
        elif name == "<alias>" and isinstance(members["key"], str):
            raise Misfit("it is parked in a call that was given a field by 'ref' or 'out'")

    def _require_entity(self, name: str) -> None:
        if self._renames.entities.get(name, name) not in self._new.schema.entities:
            raise Misfit(f"it holds a row of {name}, which is gone")

    def require_undo(self, workflow: Any) -> None:
        self._require_workflow(workflow, "its saga may have to undo a step with")

    def _require_workflow(self, workflow: Any, use: str) -> None:
        if isinstance(workflow, str) and self._renames.workflows.get(workflow, workflow) not in self._new.workflows:
            raise Misfit(f"{use} the workflow {workflow}, which is gone")
