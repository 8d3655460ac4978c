"""Submitting many changes at once, so that they share syncs. None is written if an earlier one failed."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple, Self

from notestore.errors import Busy
from notestore.imports.planning import Tally
from notestore.settings import MIB
from notestore.store import Access
from notestore.workspace.draft import Draft

_CHANGES = 512
_BYTES = 32 * MIB


@dataclass
class _Link:
    planned: bool = False
    change: str | None = None
    """The newest change that this plan, or one before it, made."""


class _Waiting(NamedTuple):
    future: Future[Tally]
    size: int


class Pipeline:
    """Leaving it waits for every change, or after a failure withdraws those that have not started."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._waiting: deque[_Waiting] = deque()
        self._size = 0
        self._last = _Link(planned=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            while self._waiting and failure is None:
                self._collect()
        finally:
            for waiting in reversed(self._waiting):
                waiting.future.cancel()

    def submit(self, access: Access, plan: Callable[[Draft], Tally], size: int) -> None:
        """`size` is the memory that the plan holds."""
        before, link = self._last, _Link()

        def in_turn(draft: Draft) -> Tally:
            link.planned = False
            # Only the index knows whether a change that was planned was also written.
            if not before.planned or (before.change and not draft.index.entries_of(before.change)):
                raise Busy("An earlier part of this work was not written.", hint="Run it again.")
            tally = plan(draft)
            link.planned, link.change = True, before.change if draft.is_empty else draft.change_id
            return tally

        self._last = link
        self._waiting.append(_Waiting(access.submit(in_turn), size))
        self._size += size
        while len(self._waiting) > _CHANGES or self._size > _BYTES:
            self._collect()

    def _collect(self) -> None:
        future, size = self._waiting[0]
        self.tally.add(future.result())
        self._waiting.popleft()
        self._size -= size
