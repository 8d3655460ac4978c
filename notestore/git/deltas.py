"""Git's delta format, for an object that differs from another in one short piece."""

import struct
from functools import lru_cache

_LONGEST_INSERT = 0x7F
_LONGEST_COPY = 0xFFFFFF
_COPY = struct.Struct("<BIHB")
"""The instruction 0xFF, an offset in the base, and a length in three bytes."""


def around(piece: bytes, base: bytes, result: bytes) -> bytes | None:
    """The delta that inserts `piece` and copies the rest. None unless that does give `result`."""
    start = result.find(piece)
    end = start + len(piece)
    if not 0 < len(piece) <= _LONGEST_INSERT or start < 0 or len(result) > _LONGEST_COPY:
        return None
    if not (base.startswith(result[:start]) and base.endswith(rest := result[end:])):
        return None
    before, after = _copy(0, start), _copy(len(base) - len(rest), len(rest))
    return b"%b%b%b%c%b%b" % (_size(len(base)), _size(len(result)), before, len(piece), piece, after)


def _copy(offset: int, length: int) -> bytes:
    # Git would read a length of 0 as 65,536.
    return _COPY.pack(0xFF, offset, length & 0xFFFF, length >> 16) if length else b""


@lru_cache(maxsize=1024)
def _size(size: int) -> bytes:
    return bytes([size & 0x7F | 0x80]) + _size(size >> 7) if size > 0x7F else bytes([size])
