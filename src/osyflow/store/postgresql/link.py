"""One connection, which sends any number of statements in a single round trip.

It drives libpq's pipeline through `psycopg.pq`, with psycopg's own adapters for values. Cursors would cost several
times as much Python for each statement, and forget what they prepared at each rollback.
"""

import contextlib
import os
import re
import selectors
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult
from psycopg.types.string import TextLoader

from osyflow.store.backend import Busy, Refused
from osyflow.store.errors import ConnectionLost, StoreError, StoreUnavailable, Superseded, TooSlow
from osyflow.store.protocol import Row, Statement

# A host that vanishes is noticed within half a minute. The URL can override each of these.
_DEFAULTS = {
    "fallback_application_name": "osyflow",
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_OLDEST_SERVER = 140000
_MOST_PREPARED = 1000
_LONGEST_SILENCE = 10.0

_BUSY = ("40001", "40P01", "55P03")
_CANCELLED = "57014"
_UNAVAILABLE = ("53", "57", "58", "XX", "25006", "42501")
_CAUSES = {
    "23505": "unique",
    "23P01": "unique",
    "23503": "reference",
    "22003": "OverflowException",
    "22012": "DivideByZeroException",
    "22008": "ArgumentOutOfRangeException",
    "22011": "ArgumentOutOfRangeException",
}
_SYNC, _ERROR, _ROWS = pq.ExecStatus.PIPELINE_SYNC, pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.TUPLES_OK


class Address:
    """Where the server is. `location` and the errors of `connect` hold no password."""

    def __init__(self, url: str) -> None:
        try:
            self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.Error:
            # libpq's own message quotes the URL.
            raise StoreError("the PostgreSQL URL is not valid: it is postgresql://USER:PASSWORD@HOST:PORT/DB") from None
        host, port, name = (str(self._parameters.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" in host + port + name or not re.fullmatch(r"[\d,]*", port):
            # Part of the password has been taken for one of these, and must not be shown.
            raise StoreError("the PostgreSQL URL is not valid: in a password, write @ as %40 and / as %2F")
        self.location = f"the PostgreSQL database {host}{':' * bool(port)}{port}/{name}"

    def is_frozen(self) -> bool:
        """Whether the server leaves a new connection unanswered. Even a refusal is a sign of life."""
        try:
            psycopg.connect(**self._parameters).close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False

    def connect(self) -> psycopg.Connection[Any]:
        try:
            return psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None)
        except psycopg.Error as error:
            raise StoreUnavailable(f"{self.location} is unavailable: {_first_line(error)}") from None


class Link:
    """`pooled` says that each transaction may run in a different server session."""

    def __init__(self, address: Address, patience: float) -> None:
        self._address = address
        self._longest_silence = min(max(patience, 1.0), _LONGEST_SILENCE)
        self._location = address.location
        self._connection = address.connect()
        self._connection.adapters.register_loader("uuid", TextLoader)
        self._transformer = Transformer(self._connection)
        self._wire = self._connection.pgconn
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._wire.socket, selectors.EVENT_READ)
        self._prepared: dict[tuple[str, Any], bytes] = {}
        self._names = 0
        self.pooled = True
        try:
            self._introduce()
        except BaseException:
            self.close()
            raise

    def _introduce(self) -> None:
        if self._wire.server_version < _OLDEST_SERVER:
            raise StoreError(f"{self._location} is older than PostgreSQL 14")
        self._wire.enter_pipeline_mode()
        # Poolers carry these two settings from one server session to the next.
        settings = "set_config('TimeZone', 'UTC', false), set_config('DateStyle', 'ISO', false)"
        [result] = self.send([(f"SELECT pg_backend_pid(), {settings}", ())])
        # A pooler makes up the process id that it announces.
        self.pooled = self.rows(result)[0][0] != self._wire.backend_pid
        self._transformer = Transformer(self._connection)  # loaders read those settings when they are made

    @property
    def in_transaction(self) -> bool:
        """Also true once the link is broken, so that the next attempt to use it finds that out."""
        return self._wire.transaction_status != pq.TransactionStatus.IDLE

    def send(self, statements: Sequence[Statement], *, prepare: bool = True) -> list[PGresult]:
        """Run the statements, and raise for the first that fails. The rest are then skipped."""
        bound = [self._bind(sql, parameters) for sql, parameters in statements]
        if self._connection.closed:
            raise ConnectionLost("the connection is closed")
        try:
            return self._exchange(bound, prepare and not self.pooled)
        except psycopg.OperationalError as error:
            raise ConnectionLost(_first_line(error)) from None
        except Busy, Refused, StoreError, ConnectionLost:
            raise
        except BaseException:
            self.close()  # replies are still on their way
            raise

    def rows(self, result: PGresult) -> list[Row]:
        if result.status != _ROWS or not result.ntuples:
            return []
        self._transformer.set_pgresult(result)
        try:
            return self._transformer.load_rows(0, result.ntuples, tuple)
        except psycopg.DataError as error:  # such as a date past the year 9999
            raise Refused(_first_line(error), "ArgumentOutOfRangeException") from None

    def close(self) -> None:
        self._selector.close()
        with contextlib.suppress(psycopg.Error):
            self._connection.close()

    def _bind(self, sql: str, parameters: Sequence[Any]) -> tuple[str, Any, Any, Any]:
        if not parameters:
            return sql, None, None, None
        transformer = self._transformer
        try:
            values = transformer.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
        except psycopg.DataError, UnicodeEncodeError:
            raise Refused(
                "Text with a NUL or a lone surrogate cannot go to the database.", "ArgumentException"
            ) from None
        return sql, values, transformer.types, transformer.formats

    def _exchange(self, bound: list[tuple[str, Any, Any, Any]], prepare: bool) -> list[PGresult]:
        wire, prepared = self._wire, self._prepared
        # For each reply to come: True for a statement's, or else what is being prepared, if anything.
        replies: list[Any] = []
        if len(prepared) > _MOST_PREPARED and not self.in_transaction:
            prepared.clear()
            wire.send_query_params(b"DEALLOCATE ALL", None)
            replies.append(None)
        for sql, values, types, formats in bound:
            if prepare:
                name = prepared.get((sql, types))
                if name is None:
                    self._names += 1
                    name = prepared[sql, types] = b"osy_%d" % self._names
                    wire.send_prepare(name, sql.encode(), types)
                    replies.append((sql, types))
                wire.send_query_prepared(name, values, formats)
            else:
                wire.send_query_params(sql.encode(), values, types, formats)
            replies.append(True)
        wire.pipeline_sync()
        results: list[PGresult] = []
        failure = None
        for reply, result in zip(replies, self._receive(), strict=True):
            if failure is None and result.status == _ERROR:
                failure = result
            if reply is True:
                results.append(result)
            elif failure is not None:
                prepared.pop(reply, None)
        if failure is not None:
            raise self._sort_error(failure)
        return results

    def _receive(self) -> list[PGresult]:
        wire, selector = self._wire, self._selector
        if wire.flush():
            selector.modify(wire.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while wire.flush():
                self._wait()
                wire.consume_input()
            selector.modify(wire.socket, selectors.EVENT_READ)
        results: list[PGresult] = []
        while True:
            while wire.is_busy():
                self._wait()
                wire.consume_input()
            result = wire.get_result()
            if result is None:
                if wire.status != pq.ConnStatus.OK:
                    raise ConnectionLost("the server closed the connection")
            elif result.status == _SYNC:
                return results
            elif result.status == _ERROR and isinstance(error := self._sort_error(result), ConnectionLost):
                raise error
            else:
                results.append(result)

    def _wait(self) -> None:
        """A statement may take any time, and the kernel of a frozen server still answers keepalives: ask the server."""
        while not self._selector.select(self._longest_silence):
            if self._address.is_frozen():
                raise ConnectionLost("the server has stopped answering")

    def _sort_error(self, result: PGresult) -> Exception:
        def field(name: pq.DiagnosticField) -> str:
            return (result.error_field(name) or b"").decode(errors="replace")

        code, message = field(pq.DiagnosticField.SQLSTATE), field(pq.DiagnosticField.MESSAGE_PRIMARY)
        if not code or field(pq.DiagnosticField.SEVERITY_NONLOCALIZED) in ("FATAL", "PANIC"):
            return ConnectionLost(message or "the server closed the connection")
        if code in _BUSY:
            return Busy(message)
        if code == _CANCELLED:
            return TooSlow(f"{self._location} cut a statement short: {message}")
        if code.startswith(_UNAVAILABLE):
            return StoreUnavailable(f"{self._location} is unavailable: {message}")
        if code == "OSY02":
            return Superseded()
        if code == "OSY01":
            return Refused(message, field(pq.DiagnosticField.MESSAGE_HINT))
        cause = _CAUSES.get(code, "")
        if cause.endswith("Exception"):
            return Refused("", cause)
        return Refused(message, cause, field(pq.DiagnosticField.TABLE_NAME), field(pq.DiagnosticField.CONSTRAINT_NAME))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
