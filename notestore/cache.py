"""A cache that is bounded by the size of what it holds, and safe across threads.

Every read and write passes through one, and cachetools' would cost each of them several times as much.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_OVERHEAD = 256


class Cache(Generic[Key, Value]):
    """The value that was used least recently makes way."""

    def __init__(self, capacity: int, size: Callable[[Value], int]) -> None:
        self._capacity = self._room = capacity
        self._size = size
        self._held: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._guard = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._guard:
            if (held := self._held.get(key)) is None:
                return None
            self._held.move_to_end(key)
            return held[0]

    def put(self, key: Key, value: Value) -> None:
        """A value that would push out many others is not kept."""
        size = self._size(value) + _OVERHEAD
        with self._guard:
            if old := self._held.pop(key, None):
                self._room += old[1]
            if size <= self._capacity // 16:
                self._held[key] = (value, size)
                self._room -= size
                while self._room < 0:
                    self._room += self._held.popitem(last=False)[1][1]

    def drop(self, key: Key) -> None:
        with self._guard:
            if old := self._held.pop(key, None):
                self._room += old[1]
