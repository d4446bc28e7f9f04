from tests.cli.conftest import environment, osy

__all__ = ["environment", "osy"]
