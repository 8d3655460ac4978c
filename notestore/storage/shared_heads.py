"""Asking PostgreSQL for heads from an event loop. Requests that wait together share one query.

Every read waits for this query, so it goes straight through libpq. psycopg's cursor, and a task to wait
for it, would take several times as long as PostgreSQL does.
"""

import asyncio
from typing import Any

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from notestore.storage.postgres import WAIT_SECONDS, Database, away

_NAME = b"heads"
# Left to itself, PostgreSQL would plan the query anew for each list.
_PREPARE = """
SET plan_cache_mode = force_generic_plan;
PREPARE heads (text) AS
SELECT version, workspace, tip FROM cluster LEFT JOIN heads ON workspace = ANY (string_to_array($1, ' '))
"""

Answer = tuple[int, str | None]
"""The version of the control tables, and a workspace's head."""
_Waiting = list[tuple[str, asyncio.Future[Answer]]]


class SharedHeads:
    """For one event loop. One query is under way at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: psycopg.AsyncConnection[Any] | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._is_prepared = False
        self._watched: tuple[asyncio.AbstractEventLoop, int] | None = None
        self._waiting: _Waiting = []
        self._asked: _Waiting = []
        self._result: PGresult | None = None
        self._deadline: asyncio.TimerHandle | None = None

    def current(self, workspace: str) -> asyncio.Future[Answer]:
        """From a query that starts after this call."""
        loop = asyncio.get_running_loop()
        if not (self._waiting or self._asked):
            loop.call_soon(self._ask)
        self._waiting.append((workspace, answer := loop.create_future()))
        return answer

    def close(self) -> None:
        if self._watched and not self._watched[0].is_closed():
            self._watched[0].remove_reader(self._watched[1])
            self._watched[0].remove_writer(self._watched[1])
        if self._connection:
            self._connection.pgconn.finish()
        self._connection = self._watched = self._result = None
        self._is_prepared = False

    def _ask(self) -> None:
        if self._asked or not self._waiting:
            return
        loop = asyncio.get_running_loop()
        if self._connection is None:
            self._connecting = self._connecting or loop.create_task(self._connect())
            return
        self._asked, self._waiting = self._waiting, []
        self._deadline = loop.call_later(WAIT_SECONDS, self._fail, TimeoutError())
        workspaces = " ".join({workspace for workspace, _ in self._asked})
        try:
            if self._is_prepared:
                self._connection.pgconn.send_query_prepared(_NAME, [workspaces.encode()])
            else:
                # Under the same deadline: psycopg, if interrupted, would wait on for a silent server.
                self._connection.pgconn.send_query(f"{self._database.session}; {_PREPARE}".encode())
        except psycopg.Error as error:
            self._fail(error)
        else:
            self._send()

    def _send(self) -> None:
        assert self._connection
        assert self._watched
        loop, socket = self._watched
        try:
            if self._connection.pgconn.flush():
                loop.add_writer(socket, self._send_rest)
        except psycopg.Error as error:
            self._fail(error)

    def _send_rest(self) -> None:
        assert self._watched
        self._watched[0].remove_writer(self._watched[1])
        self._send()

    def _receive(self) -> None:
        """Also called between queries, when PostgreSQL hangs up. The next request then connects anew."""
        assert self._connection
        connection = self._connection.pgconn
        try:
            connection.consume_input()
            while self._asked and not connection.is_busy():
                if (result := connection.get_result()) is None:
                    return self._answer()
                if result.status not in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
                    raise psycopg.OperationalError(result.get_error_message())
                self._result = result
        except psycopg.Error as error:
            self._fail(error)

    def _answer(self) -> None:
        assert self._result
        assert self._deadline
        self._deadline.cancel()
        if not self._is_prepared:
            self._is_prepared = True
            self._asked, self._waiting = [], self._asked + self._waiting
            self._ask()
            return
        value = self._result.get_value
        version = int(value(0, 0) or 0)
        tips = {value(row, 1): value(row, 2) for row in range(self._result.ntuples)}
        asked, self._asked = self._asked, []
        for workspace, answer in asked:
            if not answer.done():
                tip = tips.get(workspace.encode())
                answer.set_result((version, tip.decode() if tip else None))
        self._ask()

    def _fail(self, cause: Exception) -> None:
        self.close()
        if self._deadline:
            self._deadline.cancel()
        asked, self._asked = self._asked, []
        for _, answer in asked:
            if not answer.done():
                answer.set_exception(away(cause))
        self._ask()

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                connection = await psycopg.AsyncConnection.connect(self._database.address, autocommit=True)
        except (psycopg.Error, TimeoutError) as error:
            self._asked, self._waiting = self._waiting, []
            self._fail(error)
            return
        finally:
            self._connecting = None
        self._connection = connection
        self._watched = loop, socket = asyncio.get_running_loop(), connection.pgconn.socket
        loop.add_reader(socket, self._receive)
        self._ask()
