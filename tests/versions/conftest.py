import contextlib

import pytest

from tests.versions.rollout import Rollout


@pytest.fixture
def rollout(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Rollout(f"sqlite:///{tmp_path / 'app.db'}", stack)


@pytest.fixture
def rollout_on_each(database_url):
    with contextlib.ExitStack() as stack:
        yield Rollout(database_url, stack)
