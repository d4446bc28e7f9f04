"""Turns declarations into symbols, and judges all of them but workflows.

It never looks inside a body: each block and expression becomes a `Code`, for the body checker.
"""
