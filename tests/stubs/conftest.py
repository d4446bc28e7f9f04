from tests.operations.bench import bench, make_bench, sqlite_bench

__all__ = ["bench", "make_bench", "sqlite_bench"]
