"""Asking PostgreSQL for heads from an event loop. Requests that wait together share one query."""

import asyncio
from typing import Any

import psycopg

from notestore.storage.postgres import WAIT_SECONDS, Database, translated

_QUERY = "SELECT version, workspace, tip FROM cluster LEFT JOIN heads ON workspace = ANY (%s)"

Answer = tuple[int, dict[str, str]]


class SharedHeads:
    """For one event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: psycopg.AsyncConnection[tuple[Any, ...]] | None = None
        self._waiting: list[tuple[str, asyncio.Future[Answer]]] = []
        self._asking: asyncio.Task[None] | None = None

    async def current(self, workspace: str) -> tuple[int, str | None]:
        """The control tables' version and a workspace's head, from a query that starts after this call."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((workspace, answer))
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        version, tips = await answer
        return version, tips.get(workspace)

    def close(self) -> None:
        if self._connection:
            self._connection.pgconn.finish()
        self._connection = None

    async def _ask(self) -> None:
        while waiting := self._waiting:
            self._waiting = []
            try:
                with translated():
                    rows = await self._query(list({workspace for workspace, _ in waiting}))
            except Exception as error:
                self.close()
                for _, answer in waiting:
                    if not answer.done():
                        answer.set_exception(error)
                continue
            found = rows[0][0], {workspace: tip for _, workspace, tip in rows}
            for _, answer in waiting:
                if not answer.done():
                    answer.set_result(found)

    async def _query(self, workspaces: list[str]) -> list[tuple[Any, ...]]:
        async with asyncio.timeout(WAIT_SECONDS):
            if self._connection is None:
                self._connection = await psycopg.AsyncConnection.connect(
                    self._database.address, autocommit=True
                )
                await self._connection.execute(self._database.session)
            return await (await self._connection.execute(_QUERY, (workspaces,), prepare=True)).fetchall()
