"""The compiler's stages, in order. Importing this module imports the compiler."""

import gc
import sys
import threading
from collections.abc import Callable, Collection, Mapping

from osyflow.check import check
from osyflow.check.symbols import Model
from osyflow.diagnostics import Diagnostic, Source, has_errors
from osyflow.emit import emit, refusals
from osyflow.model.present import Present
from osyflow.model.renames import Renames
from osyflow.project import reach
from osyflow.project.errors import CompileError, ProjectError
from osyflow.project.limits import NESTING, limit
from osyflow.project.requirements import Needs
from osyflow.syntax import parse, tree

_RECURSION_LIMIT = 20_000
_STACK_BYTES = 256 * 1024 * 1024
_ONE_AT_A_TIME = threading.Lock()
"""The recursion limit, the collector and the size of new threads' stacks belong to the whole process."""


def on_deep_stack[Result](work: Callable[[], Result]) -> Result:
    """Do the compiler's work with room to recurse, and with the collector paused, since it makes little garbage.

    It gets a thread of its own because Python's `compile` recurses in C, and would overflow an ordinary stack before
    it reached the raised limit.
    """
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except RecursionError:
            errors.append(ProjectError("an expression or a chain of declarations is too long to compile. Split it."))
        except BaseException as error:
            errors.append(error)

    with _ONE_AT_A_TIME:
        depth, collecting = sys.getrecursionlimit(), gc.isenabled()
        raised = max(depth, _RECURSION_LIMIT)
        sys.setrecursionlimit(raised)
        gc.disable()
        thread = threading.Thread(target=run, name="osyflow-compiler", daemon=True)
        stack_bytes = threading.stack_size(_STACK_BYTES)
        try:
            try:
                thread.start()
            finally:
                threading.stack_size(stack_bytes)
            thread.join()
        finally:
            if collecting:
                gc.enable()
            if not thread.is_alive() and sys.getrecursionlimit() == raised:
                sys.setrecursionlimit(depth)
    if errors:
        raise errors.pop()
    return results.pop()


def read_globs(text: str) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Mistakes in the file are left for its compilation to report."""
    declarations = parse(Source("", text)).declarations
    return next(((each.model, each.tests) for each in declarations if isinstance(each, tree.App)), None)


def parse_all(sources: Mapping[str, str]) -> list[tree.ParsedFile]:
    return [parse(Source(path, text), limit(NESTING)) for path, text in sources.items()]


def check_all(sources: Mapping[str, str]) -> tuple[Model, list[Diagnostic]]:
    return check(parse_all(sources))


def analyse(sources: Mapping[str, str], tests: bool) -> tuple[bytes | None, list[Diagnostic]]:
    """What the linker takes, unless the program has errors, and all that there is to say about it."""
    model, diagnostics = check_all(sources)
    if has_errors(diagnostics):
        return None, diagnostics
    compiled, more = emit(model, tests=tests)
    return None if has_errors(more) else compiled, _in_order([*diagnostics, *more])


def diagnose(sources: Mapping[str, str]) -> list[Diagnostic]:
    """What `analyse` says of a program and its tests, without compiling them."""
    model, diagnostics = check_all(sources)
    return diagnostics if has_errors(diagnostics) else _in_order([*diagnostics, *refusals(model)])


def _in_order(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda each: (each.primary.span.source.path, each.primary.span.start))


def _checked(sources: Mapping[str, str]) -> Model:
    model, diagnostics = check_all(sources)
    if has_errors(diagnostics):
        raise CompileError(diagnostics)
    return model


def translate_onto(sources: Mapping[str, str], present: Present) -> bytes:
    compiled, diagnostics = emit(_checked(sources), tests=False, onto=present)
    if has_errors(diagnostics):
        raise CompileError(diagnostics)
    return compiled


def find_needs(sources: Mapping[str, str], workflows: Collection[str], renames: Renames) -> Needs:
    declared = _checked(sources).workflows
    return reach.needs_of(
        each for each in declared if each.name in workflows or renames.workflows.get(each.name) in workflows
    )


def translate(sources: Mapping[str, str], tests: bool) -> bytes:
    compiled, diagnostics = analyse(sources, tests)
    if compiled is None:
        raise CompileError(diagnostics)
    return compiled
