import pytest

from osyflow import project
from osyflow.testing import reports, run_tests


@pytest.fixture
def passes_its_tests(database_url):
    """Run the tests of a program, given as text, on each database."""

    def check(source):
        compiled = project.compile_sources({"program.osy": source}, tests=True)
        results = list(run_tests(compiled, database=database_url))
        assert results
        failures = [f"{result.name}: {reports.describe(result.failure)}" for result in results if result.failure]
        assert not failures, "\n\n".join(failures)

    return check
