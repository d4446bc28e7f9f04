"""The SQLite backend, on apsw."""
