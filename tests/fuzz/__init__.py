"""Any text gives diagnostics or a program. `python -m tests.fuzz` searches for one that does not."""
