"""A cache that is bounded by the size of what it holds, and safe across threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_OVERHEAD = 256


class Cache(Generic[Key, Value]):
    """The least recently used goes first."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._size = 0
        self._held: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._guard = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._guard:
            if (held := self._held.get(key)) is None:
                return None
            self._held.move_to_end(key)
            return held[0]

    def put(self, key: Key, value: Value, size: int) -> None:
        with self._guard:
            if replaced := self._held.pop(key, None):
                self._size -= replaced[1]
            if size > self._capacity // 16:
                return
            self._held[key] = (value, size + _OVERHEAD)
            self._size += size + _OVERHEAD
            while self._size > self._capacity:
                self._size -= self._held.popitem(last=False)[1][1]
