import pytest

pytest.register_assert_rewrite("tests.app.site", "tests.app.fixtures")

from tests.app.fixtures import *  # noqa: E402, F403
