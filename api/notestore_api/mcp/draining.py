"""Answering what a client has asked before it closed its end.

The SDK cancels the requests under way as soon as the input ends. A script that pipes in a write would
then never hear whether it was made.
"""

from collections import Counter
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.shared.message import ServerMessageMetadata, SessionMessage

Incoming = SessionMessage | Exception


async def run_to_the_end(
    server: Server[Any], incoming: AsyncIterable[Incoming], send: Callable[[SessionMessage], Awaitable[None]]
) -> None:
    """Run the server on a stream that ends only once every request has been answered or cancelled."""
    to_server, requests = anyio.create_memory_object_stream[Incoming]()
    answers, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unsettled: Counter[types.RequestId | None] = Counter()
    settled = anyio.Condition()

    async def settle(request: types.RequestId | None) -> None:
        nonlocal unsettled
        unsettled -= Counter([request])
        async with settled:
            settled.notify_all()

    async def pass_requests() -> None:
        with to_server:
            async for item in incoming:
                if isinstance(item, SessionMessage) and isinstance(item.message, types.JSONRPCRequest):
                    unsettled[item.message.id] += 1
                    item.metadata = ServerMessageMetadata(
                        on_request_unanswered=partial(settle, item.message.id)
                    )
                await to_server.send(item)
            async with settled:
                while unsettled:
                    await settled.wait()

    async def pass_answers() -> None:
        with from_server:
            async for item in from_server:
                await send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    await settle(item.message.id)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_answers)
        await server.run(requests, answers, server.create_initialization_options())
