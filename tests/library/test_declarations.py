import inspect
import re
import subprocess
import sys

import pytest

from osyflow.library import declare, signatures
from tests.library import manual

TYPES = [declare.find_type(name) for name in declare.type_names()]
COMPILERS_OWN = {"void", "[]", "Func", "Action"}


def names_in(written):
    return {written.name}.union(*map(names_in, written.arguments))


def argument_count(member):
    parsed = signatures.parse(member.signature)
    receiver = not parsed.static and parsed.kind != "constructor"
    return len(member.needs) + receiver + sum(each.modifier != "out" for each in parsed.parameters)


@pytest.mark.parametrize("found", TYPES, ids=lambda found: found.name)
def test_signatures_name_only_known_types(found):
    known = {*declare.type_names(), *COMPILERS_OWN, *found.parameters}
    for base in found.bases:
        assert names_in(signatures.parse_type(base)) <= known
    for name, members in found.members.items():
        for member in members:
            parsed = signatures.parse(member.signature)
            assert parsed.name == name
            assert parsed.settable == (member.setter is not None), member
            assert set(member.needs) <= {*found.parameters, *parsed.type_parameters}, member
            for written in filter(None, [parsed.returns, *(each.type for each in parsed.parameters)]):
                assert names_in(written) <= known | set(parsed.type_parameters), member


@pytest.mark.parametrize("found", TYPES, ids=lambda found: found.name)
def test_each_form_takes_what_its_signature_passes(found):
    for member in found.declared.values():
        count = argument_count(member)
        assert declare.load(member.key) is member.function
        if inspect.isfunction(getattr(member.function, "func", member.function)):
            inspect.signature(member.function).bind(*range(count))
        if member.inline:
            assert re.findall(r"\{(\d)\}", member.inline) == [str(number) for number in range(count)], member
        if member.sql:
            assert member.sql.postgres.format(*range(count))


def test_each_class_is_found_again_by_its_name():
    classes = [found.python for found in TYPES if found.python is not None]
    assert [declare.find_class(cls.__name__) for cls in classes] == classes


def test_declaring_everything_imports_nothing_heavy():
    code = (
        "import sys; from osyflow.library import declare; [*map(declare.find_type, declare.type_names())];"
        "print(sorted({'urllib3', 'regex', 'ssl', 'json'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_manual_is_current():
    assert manual.PATH.read_text(encoding="utf-8") == manual.render(), "run: python -m tests.library.manual"
