"""Benchmarks: `python -m bench --help`, from the repository's root.

Each one uses default settings and the public API, checks its own result, and prints each figure beside its goal. None
may turn off a sync, or time a fixture's SQL as if it were the product. A wrong result fails; a missed goal does not.
"""
