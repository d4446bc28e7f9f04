"""Logs, Prometheus metrics and OpenTelemetry spans.

It only watches: it never changes a run, never reads the database on the engine's thread, and never shows a secret.
Each module imports its own library, so none is loaded until it is used.
"""
