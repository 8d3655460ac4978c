"""The one way to send work from an event loop to a thread."""

import math
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, move_on_after, to_thread
from anyio.lowlevel import RunVar

from notestore.errors import busy

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Threads:
    """A limit on the threads that one kind of work takes, so that a crowd of it holds up no other kind."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._limiter: RunVar[CapacityLimiter] = RunVar("limiter")

    async def run(
        self, function: Callable[[*Arguments], T], *arguments: *Arguments, start_within: float = math.inf
    ) -> T:
        """Work that has started is waited for, however long. Work that cannot start in time is `busy`."""
        if (limiter := self._limiter.get(None)) is None:
            self._limiter.set(limiter := CapacityLimiter(self._limit))
        with move_on_after(start_within):
            return await to_thread.run_sync(function, *arguments, limiter=limiter)
        raise busy()


SHORT = Threads(32)
in_thread = SHORT.run
"""For short work."""

SOURCES = Threads(128)
"""For waiting on a source, whose host may hang."""
