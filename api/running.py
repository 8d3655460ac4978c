"""Running operations from an event loop without ever blocking it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, TypeVarTuple

from api.waiting import on_source
from notestore.operations.operation import Door, Mutation, Operation, Outcome, QuickQuery, Reply, Request
from notestore.operations.reading import List, Read
from notestore.store import Access
from notestore.transfer.sources.asking import freshen
from notestore.workspace.view import NotQuick
from notestore.workspace.workspace import busy

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_THREADS = ThreadPoolExecutor(32, thread_name_prefix="notestore-request")


async def in_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, function, *arguments)


async def run(operation: Operation[Door, Request, Reply], door: Door, request: Request) -> Outcome[Reply]:
    if not isinstance(door, Access):
        return await in_thread(operation.run, door, request)
    if isinstance(request, Read | List) and request.fresh:
        await on_source(freshen, door, request)
    if isinstance(operation, QuickQuery):
        with suppress(NotQuick):
            return operation.glance(door, request)
    if isinstance(operation, Mutation) and operation.writes(request):
        # The requests that arrived together are all parsed before the writer starts to want the GIL.
        await asyncio.sleep(0)
        # Waiting here, not in a thread, lets any number of writers share one sync.
        return await written(door, operation.submit(door, request))
    # Nor may the readers of one workspace take every thread while its index is rebuilt.
    rebuild = door.workspace.catching_up
    if rebuild and not rebuild.done() and not await _ends_within(door.store.settings.busy_seconds, rebuild):
        raise busy()
    return await in_thread(operation.run, door, request)


async def written(access: Access, future: Future[T]) -> T:
    """Wait for a submitted change. Until it starts, a timeout or its caller leaving withdraws it."""
    try:
        if not await _ends_within(access.store.settings.busy_seconds, future):
            if future.cancel():
                raise busy()
            await _ends_within(None, future)
    finally:
        future.cancel()
    return future.result()


async def _ends_within(seconds: float | None, future: Future[Any]) -> bool:
    loop = asyncio.get_running_loop()
    waiter: asyncio.Future[bool] = loop.create_future()

    def end(in_time: bool) -> None:
        if not waiter.done():
            waiter.set_result(in_time)

    def wake(_: Future[Any]) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(end, True)

    future.add_done_callback(wake)
    timer = None if seconds is None else loop.call_later(seconds, end, False)
    try:
        return await waiter
    finally:
        if timer:
            timer.cancel()
