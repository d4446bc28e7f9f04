"""Code that could run for ever gives the engine its chance to stop it."""

import contextvars
from types import SimpleNamespace

import pytest

from osyflow.library.context import current


class Stopped(BaseException):
    pass


def stop():
    raise Stopped


@pytest.mark.parametrize(
    "body",
    [
        "while (n > 0) { continue; }",
        "do { } while (n > 0);",
        "for (var i = 0; i < n; i++) { }",
        "foreach (var each in new int[n]) { }",
        "if (n > 0) { F(n - 1); }",
        "void Again(int m) { if (m > 0) { Again(m - 1); } } Again(n);",
        "try { while (n > 0) { } } catch (Exception) { } finally { throw new Exception(); }",
    ],
)
def test_the_alarm_is_heeded(program_of, body):
    program = program_of(f"void F(int n) {{ {body} }}")
    program.namespace["alarm"] = True
    surroundings = contextvars.Context()
    surroundings.run(current.set, SimpleNamespace(tick=stop, depth=0))
    with pytest.raises(Stopped):
        surroundings.run(program.functions["F"][0].code, 3)
