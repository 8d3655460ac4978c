"""A cache that is bounded by the size of what it holds, and safe across threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_OVERHEAD = 256


class Cache(Generic[Key, Value]):
    def __init__(self, capacity: int, size: Callable[[Value], int]) -> None:
        self._held: LRUCache[Key, Value] = LRUCache(capacity, lambda value: size(value) + _OVERHEAD)
        self._guard = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._guard:
            try:
                return self._held[key]
            except KeyError:
                return None

    def put(self, key: Key, value: Value) -> None:
        """A value that would push out many others is not kept."""
        with self._guard:
            if self._held.getsizeof(value) <= self._held.maxsize // 16:
                self._held[key] = value
            else:
                self._held.pop(key, None)

    def drop(self, key: Key) -> None:
        with self._guard:
            self._held.pop(key, None)
