"""Making and freeing files in a thread of their own, so that a run of writes does not wait for either.

Each write makes three files and frees one. On ext4 without a journal, making one takes up to 0.2 ms when
many were removed lately, and on a disk that is trimmed at once, freeing one takes a request to the disk.
"""

import os
import sys
import weakref
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

_STOCK = 24
_LOW = 9
_MISSES = 12
"""A command that writes once never gets this far, and a file system that cannot do it is rarely asked."""


class SpareFiles:
    """A spare is empty and has no name, so a crash leaves nothing of it. Only Linux has such files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ready: deque[int] = deque()
        self._replaced: deque[int] = deque()
        self._misses = 0
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="notestore-spares")
        self._stocking: Future[None] | None = None
        self._process = os.getpid()
        self._close_all = weakref.finalize(self, _close, self._ready, self._replaced)

    def take(self, name: str) -> int | None:
        """Give a spare that name, and return its descriptor. With None, make the file in the usual way."""
        if os.getpid() != self._process:
            # After a fork these are the parent's too, and two writes would go into one file.
            self._close_all()
            return None
        try:
            descriptor = self._ready.popleft()
        except IndexError:
            self._misses += 1
            if self._misses % _MISSES == 0:
                self._restock()
            return None
        if len(self._ready) < _LOW:
            self._restock()
        try:
            # Only with a descriptor for the folder, which is ignored, does Python follow the link.
            os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)
        except OSError:
            os.close(descriptor)
            return None
        return descriptor

    def free_later(self, name: str) -> None:
        """Keep a small file that is about to be replaced open until the next spares are made."""
        if self._ready and len(self._replaced) < _STOCK:
            with suppress(OSError):
                self._replaced.append(os.open(name, os.O_RDONLY))

    def close(self) -> None:
        self._thread.shutdown()
        self._close_all()

    def _restock(self) -> None:
        if self._stocking is None or self._stocking.done():
            # Once the process is shutting down, writes make their own files.
            with suppress(RuntimeError):
                self._stocking = self._thread.submit(self._stock)

    def _stock(self) -> None:
        if sys.platform == "linux":
            with suppress(OSError):
                while len(self._ready) < _STOCK:
                    self._ready.append(os.open(self._folder, os.O_TMPFILE | os.O_WRONLY, 0o600))
        _close(self._replaced)


def _close(*queues: deque[int]) -> None:
    for descriptors in queues:
        with suppress(IndexError):
            while True:
                os.close(descriptors.popleft())
