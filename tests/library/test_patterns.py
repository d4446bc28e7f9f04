import pytest

from osyflow.library.errors import RegexMatchTimeoutException
from osyflow.library.members import patterns


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT", 0.05)
    with pytest.raises(RegexMatchTimeoutException):
        patterns.is_match("a" * 80 + "!", r"^(a|aa)+\1$")
