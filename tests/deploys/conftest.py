import contextlib

import pytest

pytest.register_assert_rewrite("tests.deploys.stage")

from tests.deploys.stage import Stage  # noqa: E402


@pytest.fixture
def stage(database_url, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Stage(database_url, tmp_path, stack)
