"""Running operations from an event loop without ever blocking it."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from notestore.errors import busy
from notestore.operations.freshness import Fresh
from notestore.operations.operation import (
    Action,
    Door,
    Mutation,
    Operation,
    Outcome,
    QuickQuery,
    Reply,
    Request,
)
from notestore.store import Access
from notestore.text.large_text_lock import LONG_JOB
from notestore.text.work_budget import OverBudget, budget
from notestore.threads import SHORT, SOURCES, Threads, in_thread
from notestore.workspace.view import NotQuick

T = TypeVar("T")

_SMALL_JOB = 20_000
# A read that outruns its budget starts again in the next of these, and holds nothing while it waits.
_COSTLY = ((Threads(2), LONG_JOB), (Threads(1), math.inf))
# Search, links and filtered lists wait for their workspace's notes to be indexed.
_SEARCHES = Threads(16)


async def run(operation: Operation[Door, Request, Reply], door: Door, request: Request) -> Outcome[Reply]:
    if not isinstance(door, Access):
        return await in_thread(operation.run, door, request)
    if isinstance(operation, Mutation) and operation.writes(request):
        # Waiting here, not in a thread, lets any number of writers share one sync.
        return await written(door, operation.submit(door, request))
    if isinstance(request, Fresh) and request.fresh:
        return await SOURCES.run(operation.run, door, request)
    if isinstance(operation, QuickQuery):
        with suppress(NotQuick):
            return operation.glance(door, request)
    # Nor may the readers of one workspace take every thread while its index is rebuilt.
    rebuild = door.workspace.catching_up
    if rebuild and not rebuild.done() and not await _ends_within(door.store.settings.busy_seconds, rebuild):
        raise busy()
    if isinstance(operation, Action) and operation.role == "read" and getattr(request, "needs_tables", True):
        return await _SEARCHES.run(
            operation.run, door, request, start_within=door.store.settings.busy_seconds
        )
    if isinstance(operation, Action):
        return await in_thread(operation.run, door, request)
    return await by_cost(partial(operation.run, door, request), SHORT, door.store.settings.busy_seconds)


async def by_cost(read: Callable[[], T], first: Threads, busy_seconds: float) -> T:
    """Run it in one of `first` while it is cheap. It may be started again, so it must change nothing."""

    def within(effort: float) -> T | None:
        # Caught in the thread: in a future, its traceback would keep all that the read has loaded.
        with suppress(OverBudget), budget(effort):
            return read()
        return None

    outcome = await first.run(within, _SMALL_JOB)
    for threads, effort in _COSTLY:
        outcome = outcome or await threads.run(within, effort, start_within=busy_seconds)
    assert outcome
    return outcome


async def written(access: Access, future: Future[T]) -> T:
    """Wait for submitted work. Until it starts, a timeout or its caller leaving withdraws it."""
    try:
        if not await _ends_within(access.store.settings.busy_seconds, future):
            if future.cancel():
                raise busy()
            await _ends_within(None, future)
    except BaseException:
        future.cancel()
        raise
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
