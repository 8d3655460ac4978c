"""Locks on this machine's files. Each ends with the process that holds it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from notestore.durable import FileName


@contextmanager
def locked(name: FileName, *, shared: bool = False, wait: bool = True, create: bool = False) -> Iterator[int]:
    """Lock a file or folder against threads and processes. Without `wait`, raises BlockingIOError."""
    descriptor = os.open(name, os.O_RDONLY | (os.O_CREAT if create else 0), 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        # Closing is not enough while a child that is being started holds a copy of the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
