"""The checker's passes, in order."""

from collections.abc import Iterator, Sequence

from osyflow.check.declarations.app import declare_app
from osyflow.check.declarations.bases import link_classes, link_entities
from osyflow.check.declarations.classes import declare_class
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.entities import EntityDeclarer
from osyflow.check.declarations.enums import declare_enum
from osyflow.check.declarations.functions import declare_functions_and_values
from osyflow.check.declarations.overrides import link_overrides
from osyflow.check.declarations.tables import name_tables
from osyflow.check.declarations.top_level import TopLevel
from osyflow.check.effects.graph import CallGraph
from osyflow.check.effects.propagation import propagate, reach, record
from osyflow.check.effects.rules import check_effects, workflow_units
from osyflow.check.lints import lint
from osyflow.check.report import Report
from osyflow.check.symbols import Model
from osyflow.check.workflows.completion import check_completion
from osyflow.check.workflows.declare import declare_workflows
from osyflow.diagnostics import Diagnostic, has_errors
from osyflow.syntax.tree import ParsedFile


def run_passes(files: Sequence[ParsedFile]) -> tuple[Model, list[Diagnostic]]:
    """The model, and every error and warning in source order, the parser's included."""
    report = Report()
    declarer = Declarer(report)
    model = declarer.model
    declare(declarer, files)
    for code in model.code:
        declarer.checker.check(code)
    for _ in check_whole(model, report):
        pass
    order = {file.source: position for position, file in enumerate(files)}
    kept = report.kept()
    return model, sorted(kept, key=lambda each: (order.get(each.primary.span.source, -1), each.primary.span.start))


def check_whole(model: Model, report: Report) -> Iterator[None]:
    """The passes that need every body to have been checked. It yields between the long ones, for an editor's sake."""
    for workflow in model.workflows:
        check_completion(workflow, report)
    graph = CallGraph(model)
    yield
    propagate(graph)
    in_workflows = reach(workflow_units(graph))
    record(graph, model, in_workflows)
    check_effects(graph, model, in_workflows, report)
    if not has_errors(report.diagnostics):
        lint(model, graph, report)
    yield


def declare(declarer: Declarer, files: Sequence[ParsedFile]) -> TopLevel:
    """Fill the model with every symbol. Its code can then be checked in any order."""
    declarer.report.diagnostics += [diagnostic for file in files for diagnostic in file.diagnostics]
    model, top = declarer.model, TopLevel(declarer, files)
    for enum, (node, scope) in top.enums.items():
        declare_enum(declarer, enum, node, scope)
    link_classes(declarer, top.classes)
    link_entities(declarer, top.entities)
    EntityDeclarer(declarer).declare(top.entities)
    name_tables(model.entities, declarer.report)
    for declared in model.classes:
        declare_class(declarer, declared, *top.classes[declared])
    link_overrides(declarer)
    declare_functions_and_values(declarer, top.files)
    declare_workflows(declarer, top.files)
    declare_app(declarer, top.files)
    declarer.run_postponed()
    return top
