"""The PostgreSQL backend, on psycopg 3. Behind a pooler it keeps no state in the session."""
