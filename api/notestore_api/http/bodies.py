"""Reading whole bodies, so that any number of large ones at once fit in memory.

Parsed, a body takes up to ten times its size. A large one therefore waits on the disk until there is
room, and a slow sender holds none of that room.
"""

import asyncio
import tempfile
from collections.abc import AsyncIterator

from starlette.requests import Request

from notestore.errors import Busy, storage_failure
from notestore.settings import MIB
from notestore.threads import in_thread
from notestore_api.http.callers import store_of
from notestore_api.http.inputs import Body, check_json_values, json_fields

_SMALL_BYTES = MIB
_ROOM_MIB = 40
_PAUSE_SECONDS = 0.01


class Room:
    """First come, first served, so that the largest are not passed over for ever."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._shares = asyncio.Semaphore(_ROOM_MIB)

    async def take(self, size: int) -> None:
        """It is given back when the request's task ends."""
        task = asyncio.current_task()
        assert task
        async with self._queue:
            for _ in range(min(size // MIB, _ROOM_MIB)):
                await self._shares.acquire()
                task.add_done_callback(lambda _: self._shares.release())


async def read_body(request: Request, limit: int) -> bytes:
    chunks = Body(request, limit)
    body = bytearray()
    while len(body) <= _SMALL_BYTES:
        if chunks.has_ended:
            return bytes(body)
        body += await anext(chunks)
    try:
        return await _read_large(request, body, chunks)
    except OSError as error:
        raise storage_failure(error) from error


async def read_checked_json(request: Request) -> bytes:
    """The body, unparsed, if it is not JSON of too many values."""
    settings = store_of(request).settings
    body = await read_body(request, settings.max_body_bytes)
    if len(body) <= _SMALL_BYTES:
        check_json_values(body, settings)
    else:
        await in_thread(check_json_values, body, settings)
    return body


async def read_json(request: Request) -> dict[str, object]:
    fields = json_fields(body := await read_checked_json(request))
    if len(body) > _SMALL_BYTES:
        # Parsing holds the GIL throughout, and so will validating. The requests that it held up go first.
        await asyncio.sleep(_PAUSE_SECONDS)
    return fields


async def _read_large(request: Request, start: bytearray, rest: AsyncIterator[bytes]) -> bytes:
    store = store_of(request)
    # The file has no name, so a crash leaves nothing of it.
    with await in_thread(lambda: tempfile.TemporaryFile(dir=store.data)) as file:
        await in_thread(file.write, start)
        async for chunk in rest:
            await in_thread(file.write, chunk)
        try:
            async with asyncio.timeout(store.settings.busy_seconds):
                await request.app.state.room.take(file.tell())
        except TimeoutError:
            message = "The server is busy with other large requests, and this one was not started."
            raise Busy(message, hint="Try again shortly.", retryAfter=1) from None
        file.seek(0)
        return await in_thread(file.read)
