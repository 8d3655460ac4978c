"""Running operations from an event loop without ever blocking it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, TypeVarTuple

from api.waiting import on_source
from notestore.operations.operation import Door, Mutation, Operation, Outcome, Reply, Request
from notestore.operations.reading import List, Read
from notestore.store import Access
from notestore.transfer.sources.asking import freshen
from notestore.workspace.workspace import busy

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_THREADS = ThreadPoolExecutor(32, thread_name_prefix="notestore-request")


async def in_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, function, *arguments)


async def run(operation: Operation[Door, Request, Reply], door: Door, request: Request) -> Outcome[Reply]:
    if isinstance(operation, Mutation) and isinstance(door, Access) and operation.writes(request):
        # Waiting here, not in a thread, lets any number of writers share one sync.
        return await written(door, operation.submit(door, request))
    if isinstance(request, Read | List) and request.fresh and isinstance(door, Access):
        await on_source(freshen, door, request)
    return await in_thread(operation.run, door, request)


async def written(access: Access, future: Future[T]) -> T:
    """Wait for a submitted change, and withdraw it if it has not started in time."""
    loop = asyncio.get_running_loop()
    done = asyncio.Event()

    def wake(_: Future[Any]) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    timer = loop.call_later(access.store.settings.busy_seconds, future.cancel)
    try:
        await done.wait()
    finally:
        timer.cancel()
        # Withdraws the change of a caller who has left. One that has started goes on.
        future.cancel()
    if future.cancelled():
        raise busy()
    return future.result()
