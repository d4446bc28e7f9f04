"""The HTTP API of an open application: `api.Api` is the ASGI app, and `server` runs it.

It turns requests into work for the engine, and results into responses. It never decides who may read or write a row,
never acts as the system on a caller's behalf, and never reads the database on the event loop's thread.

Nothing is imported here, so that `osy token` loads no server.
"""
