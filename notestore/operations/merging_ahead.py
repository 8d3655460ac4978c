"""Merging before the workspace's lock is taken, so that a long merge holds up no other writer."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from notestore.errors import Busy, NotestoreError
from notestore.store import Access
from notestore.text.merge import Merged, merge
from notestore.text.work_budget import OverBudget, budget, spent
from notestore.workspace.view import View

# About half a second, for the notes that someone edited between the rehearsal and the lock.
_EFFORT_UNDER_THE_LOCK = 500_000


class MergesAhead:
    """The merges of one request. Plan it once with `rehearse`, and then again under the lock."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, str, str], Merged] = {}
        self._effort_left = math.inf

    def rehearse(self, access: Access, plan: Callable[[View], object]) -> None:
        # A refusal is left to the writer, since a repeated request must get its first reply.
        with suppress(NotestoreError):
            access.read(plan)
        self._effort_left = _EFFORT_UNDER_THE_LOCK

    def merge(self, base: str, ours: str, theirs: str) -> Merged:
        if (texts := (base, ours, theirs)) not in self._made:
            with self.limit():
                self._made[texts] = merge(*texts)
        return self._made[texts]

    @contextmanager
    def limit(self) -> Iterator[None]:
        """For merging that the rehearsal has not done. Too much of it ends the request as `busy`."""
        if self._effort_left == math.inf:
            yield
            return
        start = spent()
        try:
            with budget(self._effort_left):
                yield
        except OverBudget:
            message = "Someone edited a long note while it was being merged, so nothing was written."
            raise Busy(message, hint="Try again.", retryAfter=1) from None
        self._effort_left -= spent() - start
