import sys

import pytest


@pytest.fixture(autouse=True)
def recursion_limit_of_the_compiler():
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    yield
    sys.setrecursionlimit(before)
