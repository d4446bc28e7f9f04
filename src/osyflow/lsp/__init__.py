"""The language server.

An edit is answered in three rounds, and each publishes what it has changed:

1. The declarations whose text changed are parsed, the program's symbols are declared anew, and the changed bodies are
   checked (`documents`, `analysis`). What was known about the rest is kept (`projects`).
2. The other bodies are checked a few at a time, the likeliest to be affected first, giving way to any newer edit.
3. The passes over the whole program, lints among them, run on those same bodies, and give way in the same manner.

It never runs the user's program, opens a database or writes into a project. It has no rules of the language of its own:
what a name means is asked of the checker (`observing`).
"""
