"""Having glibc give back the memory of large requests."""

import ctypes
import platform

from notestore.settings import MIB

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_allocator() -> None:
    """Left alone, it keeps the largest blocks that each thread has freed: hundreds of megabytes in all."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_TRIM_THRESHOLD: 16 * MIB, _MMAP_THRESHOLD: MIB, _ARENA_MAX: 2}.items():
            ctypes.CDLL(None).mallopt(option, value)
