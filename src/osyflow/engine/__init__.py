"""Runs, steps, frames, clocks and the dispatcher.

The engine imports no compiler and no database driver. It takes its clock, randomness and outside calls from a `World`,
so that a seed replays it exactly. All of it runs on one thread; `docs/architecture.md` walks through a step.
"""
