"""The bodies, settings and clocks that a workflow and its states are made of."""

from collections.abc import Sequence
from typing import Any

from osyflow.check import typed, types
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.names import Scope
from osyflow.check.report import first_word
from osyflow.check.symbols import Budget, Code, Parameter, Reminder, State, Workflow
from osyflow.diagnostics import Span
from osyflow.syntax import tree

DURATION = types.nullable(types.TIME_SPAN)


class Parts:
    """Makes the code of one workflow, or of one of its states."""

    def __init__(self, declarer: Declarer, workflow: Workflow, scope: Scope, state: State | None = None) -> None:
        self.declarer = declarer
        self.report = declarer.report
        self.workflow = workflow
        self.scope = scope
        self.state = state
        self.key = (state or workflow).key
        self.title = f"workflow '{workflow.name}'" if state is None else f"state '{state.name}'"

    def body(self, path: str, label: str, syntax: tree.Block | tree.Arm, **surroundings: Any) -> Code:
        """`path` ends its key, and `label` is the way it is written: "on Ship"."""
        return self.declarer.code(
            "body",
            f"{self.key}.{path}",
            f"'{label}' of {self.title}",
            syntax,
            self.scope,
            types.VOID,
            workflow=self.workflow,
            state=self.state,
            **surroundings,
        )

    def setting(self, path: str, written: tree.Expression, result: types.Type, **surroundings: Any) -> Code:
        """`path` ends its key, and the last part of it names the setting."""
        title = f"'{path.rpartition('.')[2].replace('_', ' ')}' of {self.title}"
        return self.declarer.code(
            "setting",
            f"{self.key}.{path}",
            title,
            written,
            self.scope,
            result,
            workflow=self.workflow,
            state=self.state,
            **surroundings,
        )

    def rule(self, path: str, written: tree.Expression, what: str) -> Code:
        return self.declarer.caller_rule(f"{self.key}.{path}", what, written, self.scope, workflow=self.workflow)

    def budget(
        self,
        path: str,
        span: Span,
        within: tree.Expression | None,
        accrues: tree.Expression | None,
        reminders: Sequence[tree.Remind],
    ) -> Budget:
        """A clock that has no body yet."""
        budget = Budget(span, self.setting(f"{path}.Within", within, DURATION) if within else None, None)
        self._read_accrues(budget, accrues)
        named: dict[str, Reminder] = {}
        for node in reminders:
            reminder = self._reminder(f"{path}.remind.{node.name.text}", node)
            budget.reminders.append(reminder)
            if (first := named.setdefault(reminder.name, reminder)) is not reminder:
                self.report.duplicate(f"the reminder '{reminder.name}'", reminder.span, first.span)
        return budget

    def _reminder(self, path: str, node: tree.Remind) -> Reminder:
        within = (Parameter(name="Within", span=node.name.span, type=DURATION),)
        reminder = Reminder(
            name=node.name.text,
            span=node.name.span,
            key=f"{self.key}.{path}",
            after=self.setting(f"{path}.After", node.after, DURATION, parameters=within),
            then_every=self.setting(f"{path}.ThenEvery", node.then_every, DURATION, parameters=within)
            if node.then_every
            else None,
            accrues=None,
            body=self.body(path, f"Remind {node.name.text}", node.body, may_goto=True),
        )
        self._read_accrues(reminder, node.accrues)
        return reminder

    def _read_accrues(self, clock: Budget | Reminder, written: tree.Expression | None) -> None:
        def read(written: tree.Expression) -> None:
            value = self.declarer.constant(written, self.scope, workflow=self.workflow)
            if isinstance(value, typed.Constant) and isinstance(value.value, bool):
                clock.accrues = value.value
            elif value is not None:
                hint = "Write 'Accrues = false' for wall time, or leave it out."
                self.report.error("invalid-setting", written.span, "a clock's 'Accrues' is 'true' or 'false'", hint)

        if written is not None:
            self.declarer.postpone(read, written)

    def pair(self, name: str, budget: Budget | None, arm: Code | None) -> None:
        """Give an `Expire` or a `Deadline` its arm. Neither means anything without the other."""
        if budget is not None and arm is not None:
            budget.body = arm
        elif budget is not None:
            message = f"{self.title} has '{name}', and no 'on {name}' to run when it is due"
            self.report.error("clock-without-arm", first_word(budget.span), message, f"Add 'on {name} {{ ... }}'.")
        elif arm is not None:
            message = f"{self.title} has 'on {name}', and no '{name}' to set it off"
            hint = f"Add '{name} {{ Within = TimeSpan.FromDays(1); }}', or remove the arm."
            self.report.error("arm-without-clock", arm.heading, message, hint)
