"""Two ways to rename that never destroy a file. Python's own `rename` replaces whatever it finds."""

import ctypes
import errno
import os
import sys
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_CURRENT_FOLDER = -100
_NO_REPLACE = 4 if sys.platform == "darwin" else 1
_EXCHANGE = 2


def exchange(one: Path, other: Path) -> bool:
    """Swap two files in one step. False on a disk that cannot, such as most network drives."""
    return _rename(one, other, _EXCHANGE)


def rename_to_free(source: Path, target: Path) -> None:
    """Raises FileExistsError if anything is at `target`."""
    if not _rename(source, target, _NO_REPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        os.rename(source, target)


def _rename(source: Path, target: Path, flags: int) -> bool:
    if sys.platform == "darwin":
        failed = _LIBC.renamex_np(bytes(source), bytes(target), flags)
    elif hasattr(_LIBC, "renameat2"):
        failed = _LIBC.renameat2(_CURRENT_FOLDER, bytes(source), _CURRENT_FOLDER, bytes(target), flags)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), str(target))
    return not failed
