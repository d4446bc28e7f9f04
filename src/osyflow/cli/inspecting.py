"""`osy inspect`: prints what one stage of the compiler makes of a program."""

from argparse import Namespace
from collections.abc import Iterator, Mapping

from msgspec import Struct

from osyflow import emit, project
from osyflow.check import types
from osyflow.check.symbols import Code, Model, Symbol
from osyflow.diagnostics import Span, has_errors
from osyflow.project import stages


def inspect(arguments: Namespace) -> int:
    sources = project.find_files(arguments.path, tests=True).shown()
    describe = {"syntax": _syntax, "typed": _typed, "python": _python}[arguments.stage]
    print(stages.on_deep_stack(lambda: "\n".join(describe(sources))))
    return 0


def _syntax(sources: Mapping[str, str]) -> Iterator[str]:
    for file in stages.parse_all(sources):
        if has_errors(file.diagnostics):
            raise project.CompileError(file.diagnostics)
        yield file.source.path
        for declaration in file.declarations:
            yield from _outline("", declaration, 1, set())


def _model(sources: Mapping[str, str]) -> Model:
    model, diagnostics = stages.check_all(sources)
    if has_errors(diagnostics):
        raise project.CompileError(diagnostics)
    return model


def _typed(sources: Mapping[str, str]) -> Iterator[str]:
    for code in _model(sources).code:
        yield str(code.syntax.span)
        yield from _outline("", code.checked, 1, set())


def _python(sources: Mapping[str, str]) -> Iterator[str]:
    yield emit.show(_model(sources), tests=True)


def _outline(label: str, value: object, depth: int, seen: set[int]) -> Iterator[str]:
    """A line for each node. What a node merely refers to, or what has been shown before, is only named."""
    start = "  " * depth + label
    if isinstance(value, tuple | list):
        for item in value:
            yield from _outline(label, item, depth, seen)
    elif isinstance(value, Symbol | types.Type):
        yield start + (value.name if isinstance(value, Symbol) else str(value))
    elif isinstance(value, Struct):
        if isinstance(value, Span | Code):
            return
        yield start + type(value).__name__
        if id(value) not in seen:
            seen.add(id(value))
            for name in value.__struct_fields__:
                yield from _outline(f"{name}: ", getattr(value, name), depth + 1, seen)
    elif value is not None and value is not False:
        yield start + repr(value)
