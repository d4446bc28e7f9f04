"""Warnings about workflows that are legal, but probably not what was meant.

They run only on a program without errors, and never change the model. A lint stays quiet when in doubt.
"""

from osyflow.check.effects.graph import CallGraph
from osyflow.check.lints.children import lint_unawaited_tasks, lint_uncaught_failures
from osyflow.check.lints.first_step import lint_first_step
from osyflow.check.lints.states import lint_states
from osyflow.check.report import Report
from osyflow.check.symbols import Model


def lint(model: Model, graph: CallGraph, report: Report) -> None:
    for workflow in model.workflows:
        lint_first_step(workflow, graph, report)
    lint_states(model, report)
    lint_uncaught_failures(graph, report)
    lint_unawaited_tasks(graph, report)
