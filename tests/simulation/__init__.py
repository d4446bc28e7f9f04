"""A deterministic simulator: the real engine on a real database, with several workers, under faults drawn from a seed.

`python -m tests.simulation --help` runs many seeds, or replays one.
"""
