"""File operations that survive a power cut."""

import errno
import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Self

from notestore.spare_files import SpareFiles

FileName = str | PathLike[str]

_CREATE = os.O_WRONLY | os.O_CREAT


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network shares refuse it.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


@contextmanager
def opened(name: FileName, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(name, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(name: FileName) -> None:
    descriptor = os.open(name, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def write_synced(name: FileName, chunks: Iterable[bytes], *, exclusive: bool = False) -> None:
    """Write a file and sync its content. Its name is durable once its folder is synced too."""
    with opened(name, _CREATE | (os.O_EXCL if exclusive else os.O_TRUNC)) as descriptor:
        for chunk in chunks:
            _write(descriptor, chunk)
        sync(descriptor)


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Unplaced:
    """A file under a temporary name, which is removed unless it gets its own within the `with`.

    Its content is on the way to the disk at once, so several that are made first and synced
    afterwards take little longer than one.
    """

    def __init__(
        self, name: str, data: bytes, spares: SpareFiles | None = None, *, exclusive: bool = False
    ) -> None:
        self._name: str | None = name
        if spares is None or (descriptor := spares.take(name)) is None:
            descriptor = os.open(name, _CREATE | (os.O_EXCL if exclusive else os.O_TRUNC), 0o600)
        self._descriptor = descriptor
        try:
            _write(self._descriptor, data)
            if sys.platform == "linux":
                # Besides its advice, this starts writing the file out, and does not wait.
                with suppress(OSError):
                    os.posix_fadvise(self._descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._name:
            with suppress(OSError):
                os.unlink(self._name)
        os.close(self._descriptor)

    def sync(self) -> None:
        sync(self._descriptor)

    def place(self, name: str) -> None:
        assert self._name
        os.replace(self._name, name)
        self._name = None
