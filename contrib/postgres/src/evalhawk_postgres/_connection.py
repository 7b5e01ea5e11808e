"""One connection to PostgreSQL, which outlasts a restart of the server."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, LiteralString, TypeVar

import psycopg

from evalhawk_kernel import InputError, StoreError
from evalhawk_sdk import current_run

from ._address import Address
from ._faults import cause_of, explained, still_unreachable, unreachable
from ._migrations import is_readable, migrate

_T = TypeVar("_T")
_WAIT_VARIABLE = "EVALHAWK_POSTGRES_WAIT"
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# The planner takes a new collection for an empty one, and would then read all of it for each page.
_SETTINGS = """
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '60s'
"""


class Connection:
    """Each statement is its own transaction, and must be safe to repeat."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._wait = _seconds_to_wait()
        self._lock = threading.Lock()
        self._is_closed = self._is_migrated = False
        self._give_up_at: float | None = None  # spans statements, so an outage is awaited once
        try:
            self._connection = self._connect()
        except psycopg.Error as error:
            raise unreachable(address, error) from error
        try:
            if not is_readable(self._connection, address):
                migrate(self._connection, address)
        except BaseException as error:
            self._connection.close()
            if isinstance(error, psycopg.Error):
                raise explained(address, error) from error
            raise

    def execute(
        self, statement: LiteralString, parameters: Sequence[Any] = (), *, writes: bool = False
    ) -> list[Any]:
        def rows(connection: psycopg.Connection[Any]) -> list[Any]:
            cursor = connection.execute(statement, parameters, binary=True)
            return cursor.fetchall() if cursor.description else []

        return self.use(rows, writes=writes)

    def use(self, work: Callable[[psycopg.Connection[Any]], _T], *, writes: bool) -> _T:
        with self._lock:
            if self._is_closed:
                raise StoreError(f"The store {self._address} is closed.")
            pause = _FIRST_PAUSE
            while True:
                try:
                    return self._attempt(work, writes)
                except psycopg.Error as error:
                    if not self._connection.closed:
                        raise explained(self._address, error) from error
                    self._wait_for_server(error, pause)
                    pause = min(pause * 2, _LONGEST_PAUSE)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._connection.close()

    def _connect(self) -> psycopg.Connection[Any]:
        # A prepared statement would keep the plan that suited the table when it was empty.
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, **self._address.parameters
        )
        try:
            connection.execute(_SETTINGS)
        except BaseException:
            connection.close()
            raise
        return connection

    def _attempt(self, work: Callable[[psycopg.Connection[Any]], _T], writes: bool) -> _T:
        if self._connection.closed:
            self._connection = self._connect()
            try:
                if not is_readable(self._connection, self._address):
                    raise StoreError(
                        f"The store {self._address} came back without its tables. Restore the "
                        "database, or repeat the command to start afresh."
                    )
            except StoreError:
                self._connection.close()
                raise
        if writes and not self._is_migrated:
            migrate(self._connection, self._address)
            self._is_migrated = True
        result = work(self._connection)
        if self._give_up_at is not None:
            self._give_up_at = None
            current_run().inform(f"{time.strftime('%X')} The store is back.")
        return result

    def _wait_for_server(self, error: psycopg.Error, pause: float) -> None:
        if self._give_up_at is None:
            self._give_up_at = time.monotonic() + self._wait
            current_run().inform(
                f"{time.strftime('%X')} Lost the store {self._address} ({cause_of(error)}). "
                f"Reconnecting for up to {self._wait:g} s."
            )
        if time.monotonic() >= self._give_up_at:
            raise still_unreachable(self._address, error, self._wait) from error
        try:
            time.sleep(pause)
        except KeyboardInterrupt:
            self._give_up_at = time.monotonic()  # or the run's last saves would wait again
            raise


def _seconds_to_wait() -> float:
    text = os.environ.get(_WAIT_VARIABLE) or "60"
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{_WAIT_VARIABLE} is '{text}'. Give a number of seconds, such as 60.")
    return seconds
