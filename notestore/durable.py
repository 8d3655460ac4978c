"""File operations that survive a power cut, and locks that die with their holder."""

import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike

FileName = str | PathLike[str]


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache.
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


@contextmanager
def opened(name: FileName, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(name, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(name: FileName) -> None:
    with opened(name) as descriptor:
        sync(descriptor)


def write_synced(name: FileName, chunks: Iterable[bytes], *, exclusive: bool = False) -> None:
    """Write a file and sync its content. Its name is durable once its folder is synced too."""
    with opened(name, os.O_WRONLY | os.O_CREAT | (os.O_EXCL if exclusive else os.O_TRUNC)) as descriptor:
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        sync(descriptor)


@contextmanager
def locked(name: FileName, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Lock a file or folder against other threads and processes alike."""
    with opened(name) as descriptor:
        fcntl.flock(descriptor, mode)
        try:
            yield descriptor
        finally:
            # Closing is not enough while a child that is being started holds a copy of the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def is_locked(name: FileName) -> bool:
    try:
        with locked(name, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
