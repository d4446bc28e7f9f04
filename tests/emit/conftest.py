import pytest

from osyflow.project import compile_sources


@pytest.fixture(scope="session")
def program_of():
    return lambda source: compile_sources({"main.osy": source}).program
