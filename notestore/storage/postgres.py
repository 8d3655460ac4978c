"""Connections to a cluster's PostgreSQL: bounded in number, limited in time, and `busy` while it is away."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool

from notestore.errors import Busy, Corrupt, InvalidRequest, StorageFull
from notestore.hints import Advice

Connection = psycopg.Connection[tuple[Any, ...]]
Cursor = psycopg.Cursor[tuple[Any, ...]]
Values = Sequence[object] | Mapping[str, object]

WAIT_SECONDS = 5
"""For a connection, and for a network that has gone silent."""

_CONNECTIONS = 8
"""For queries, and as many again for the locks of writers."""
_DEFAULTS = {
    "application_name": "notestore",
    "connect_timeout": WAIT_SECONDS,
    "keepalives_idle": WAIT_SECONDS,
    "keepalives_interval": 1,
    "tcp_user_timeout": 2000 * WAIT_SECONDS,
    # A replica would answer with old text.
    "target_session_attrs": "read-write",
}
_MIGRATION_LOCK = 0x6E6F746573
_STOP_SAMPLING = """
SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', c.oid::regclass, attname)
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relnamespace = 'notestore'::regnamespace AND relkind = 'r'
    AND atttypid IN ('text'::regtype, 'bytea'::regtype)
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum)
"""
"""The planner keeps samples of each column, where no redaction reaches. It needs only those of the keys."""
_URL_HINT = "Check NOTESTORE_DATABASE_URL, and that PostgreSQL is running."

# It warns of every failed attempt to reconnect, and the requests that fail meanwhile say as much.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class Database:
    """Every table is in the schema `notestore`."""

    def __init__(self, url: str, lock_seconds: float, busy_seconds: float) -> None:
        self.address = _address(url)
        self.lock_seconds = lock_seconds
        self.session = (
            "SET search_path = notestore;"
            " SET default_transaction_isolation = 'read committed';"
            # This ends the transaction of a node that has stopped, and with it the locks.
            f" SET idle_in_transaction_session_timeout = {round(lock_seconds * 1000)};"
            f" SET lock_timeout = {round(busy_seconds * 1000)};"
            " SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') = 'off'"
        )
        # A writer queries while it holds its lock, so with one pool the writers could starve each other.
        self._queries, self._locks = self._pool(), self._pool()
        self._local = threading.local()
        self._renewals: set[Callable[[], object]] = set()
        self._closed = threading.Event()

    @contextmanager
    def first_connection(self) -> Iterator[Connection]:
        """One from no pool, whose failure names its cause."""
        try:
            connection = psycopg.connect(self.address, autocommit=True)
        except psycopg.OperationalError as error:
            raise Busy(f"Cannot connect to PostgreSQL: {_cause(error)}", hint=_URL_HINT) from None
        try:
            with translated(), connection:
                connection.execute(self.session)
                yield connection
        except psycopg.errors.InsufficientPrivilege as error:
            hint = "Make the user of NOTESTORE_DATABASE_URL the owner of its database."
            raise InvalidRequest(f"PostgreSQL refused: {_cause(error)}", hint=hint) from None

    def open(self) -> None:
        self._queries.open()
        self._locks.open()
        threading.Thread(target=self._renew, name="notestore-heartbeat", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._queries.close()
        self._locks.close()

    def execute(self, query: str, values: Values | None = None) -> Cursor:
        """In this thread's transaction, or else in one of its own."""
        if connection := self.current:
            return connection.execute(query, values)
        return self.execute_apart(query, values)

    def execute_apart(self, query: str, values: Values | None = None) -> Cursor:
        """Committed at once, whatever transaction this thread is in."""
        with self._borrowed(self._queries) as connection:
            return connection.execute(query, values)

    @property
    def current(self) -> Connection | None:
        """The connection of this thread's transaction."""
        return getattr(self._local, "connection", None)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        if connection := self.current:
            yield connection
            return
        with self._begun(self._queries) as connection:
            self._local.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._local.connection = None

    def lock_transaction(self) -> AbstractContextManager[Connection]:
        """A transaction apart from this thread's queries. It is rolled back unless its holder commits."""
        return self._begun(self._locks)

    @contextmanager
    def renewing(self, renew: Callable[[], object]) -> Iterator[None]:
        """Have `renew` called several times in every `lock_seconds`, for as long as this process runs."""
        self._renewals.add(renew)
        try:
            yield
        finally:
            self._renewals.discard(renew)

    @contextmanager
    def _begun(self, pool: ConnectionPool[Connection]) -> Iterator[Connection]:
        with self._borrowed(pool) as connection:
            guard, ended = threading.Lock(), False

            def show_life() -> None:
                # While a statement runs the session is not idle, and waiting for it would hold up the rest.
                with guard:
                    if not ended and connection.info.transaction_status == TransactionStatus.INTRANS:
                        connection.execute("")

            connection.execute("BEGIN")
            try:
                with self.renewing(show_life):
                    yield connection
            finally:
                with guard:
                    ended = True
                with suppress(psycopg.Error):
                    connection.rollback()

    @contextmanager
    def _borrowed(self, pool: ConnectionPool[Connection]) -> Iterator[Connection]:
        with translated():
            connection = pool.getconn()
            try:
                yield connection
            finally:
                broken = connection.broken
                pool.putconn(connection)
                if broken:
                    # After a restart the others are dead too, and would each fail one more request.
                    self._queries.drain()
                    self._locks.drain()

    def _pool(self) -> ConnectionPool[Connection]:
        def configure(connection: Connection) -> None:
            connection.execute(self.session)

        return ConnectionPool(
            self.address,
            kwargs={"autocommit": True},
            min_size=0,
            max_size=_CONNECTIONS,
            open=False,
            configure=configure,
            timeout=WAIT_SECONDS,
            max_idle=60,
            # The pause between attempts doubles, so a short series keeps the return of PostgreSQL noticed.
            reconnect_timeout=2,
        )

    def _renew(self) -> None:
        while not self._closed.wait(self.lock_seconds / 4):
            for renew in list(self._renewals):
                with suppress(Busy, psycopg.Error):
                    renew()


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.DiskFull as error:
        raise StorageFull("PostgreSQL's disk is full.", hint="Free some space, then try again.") from error
    except (
        psycopg.OperationalError,
        psycopg.InterfaceError,
        psycopg.errors.IdleInTransactionSessionTimeout,
        psycopg.errors.ReadOnlySqlTransaction,
        TimeoutError,
    ) as error:
        raise away(error) from error


def away(cause: Exception) -> Busy:
    error = Busy("The database is away or busy.", hint=Advice.RETRY(what="database"), retryAfter=1)
    error.__cause__ = cause
    return error


def migrate(connection: Connection, part: str, folder: Path, translate: Callable[[str], str] = str) -> None:
    """Run the numbered scripts that the database has not had. Nodes that start together take turns."""
    scripts = {int(file.name.partition("_")[0]): file for file in folder.glob("*.sql")}
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_MIGRATION_LOCK,))
        if not has_tables(connection):
            connection.execute(
                "CREATE SCHEMA IF NOT EXISTS notestore; CREATE TABLE migrations (part TEXT, number INTEGER)"
            )
        done = {n for (n,) in connection.execute("SELECT number FROM migrations WHERE part = %s", (part,))}
        if done - scripts.keys():
            raise Corrupt("The database was set up by a newer notestore.", hint="Upgrade this node.")
        for number in (due := sorted(scripts.keys() - done)):
            connection.execute(translate(scripts[number].read_text()))
            connection.execute("INSERT INTO migrations VALUES (%s, %s)", (part, number))
        if due:
            connection.execute(";".join(statement for (statement,) in connection.execute(_STOP_SAMPLING)))


def has_tables(connection: Connection, table: str = "migrations") -> bool:
    query = "SELECT FROM pg_tables WHERE schemaname = 'notestore' AND tablename = %s"
    return connection.execute(query, (table,)).rowcount > 0


def _address(url: str) -> str:
    """No message quotes the URL, which may hold a password."""
    with suppress(psycopg.ProgrammingError):
        if url.startswith(("postgresql://", "postgres://")):
            return make_conninfo("", **(_DEFAULTS | conninfo_to_dict(url)))  # type: ignore[arg-type]
    raise InvalidRequest(
        "NOTESTORE_DATABASE_URL is not a PostgreSQL URL.",
        hint="Write postgresql://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded.",
    )


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
