"""The tables that the store's tests share, and shorthand for writing to them."""

import subprocess
import sys
import uuid

from osyflow.store.tables import ORDER, Column, Generated, Index, Kind, Table
from osyflow.store.writes import Insert
from tests import postgres

ID = Column("id", Kind.GUID, default=Generated.GUID)
SHELF = Table(
    "shelf",
    [ID, Column("label", Kind.TEXT), Column("load", Kind.INTEGER, default=0), Column("price", Kind.DECIMAL, True)],
    indexes=[Index("shelf_label", ("label",), unique=True), Index("shelf_price", ("price",), unique=True)],
    entity=True,
)
BOX = Table(
    "box",
    [
        ID,
        Column("shelf_id", Kind.GUID, references="shelf"),
        Column("spare_id", Kind.GUID, nullable=True, references="shelf", cleared=True),
    ],
    indexes=[Index("box_shelf", ("shelf_id",)), Index("box_spare", ("spare_id",))],
    entity=True,
)
SAMPLE = Table("order", [ID, *(Column(kind.value, kind, nullable=True) for kind in Kind)], entity=True)
NOTE = Table(
    "note",
    [Column("topic", Kind.TEXT), Column("number", Kind.INTEGER), Column("body", Kind.TEXT, nullable=True)],
    key=("topic", "number"),
    indexes=[Index("note_blank", ("topic",), where="body IS NULL")],
)
TABLES = (BOX, SHELF, SAMPLE, NOTE)


def guid(number):
    return str(uuid.UUID(int=number))


def key(number):
    return (guid(number),)


def shelf(number, label=None, load=0, price=None):
    return Insert(SHELF, (guid(number), label or f"s{number}", load, price))


def box(number, on, spare=None):
    return Insert(BOX, (guid(number), guid(on), spare and guid(spare)))


def land(store, *writes):
    assert store.commit([writes]) == [None]


def shelves(store):
    return store.read(f"SELECT label, load FROM shelf ORDER BY {ORDER}")


class OutsiderRefused(Exception):
    pass


_SQLITE_TOOL = "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).executescript(sys.argv[2])"


def outsider(url, sql):
    """Run SQL as another tool would.

    For SQLite that is the system's library, in another process: two copies of SQLite in one break each other's locks.
    """
    if url.startswith("sqlite"):
        command = [sys.executable, "-IS", "-c", _SQLITE_TOOL, url.removeprefix("sqlite:///"), sql]
        if errors := subprocess.run(command, capture_output=True, text=True, check=False).stderr:
            raise OutsiderRefused(errors.splitlines()[-1])
        return
    import psycopg

    try:
        postgres.execute(url, sql)
    except psycopg.Error as error:
        raise OutsiderRefused(str(error)) from None
