"""The zip format, written forwards only (PKWARE's APPNOTE, section 4).

Python's zipfile and the streaming libraries keep the central directory in memory, a record for each
file. Here it waits in a file.
"""

import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from notestore.git.streaming import PIECE_BYTES, compresses

_MOST_16, _MOST_32 = 0xFFFF, 0xFFFF_FFFF
_PLAIN, _ZIP64 = 20, 45
_UNIX = 3 << 8
_SIZES_FOLLOW_AND_UTF8 = 0x0808
_DEFLATE = 8
_REGULAR_FILE = 0o100644 << 16
_ALWAYS_DEFLATED_BYTES = 65536
# From 1980, where a zip's dates start, to the last second that its Unix time field holds.
_EARLIEST, _LATEST = 315_532_800, (1 << 31) - 1


class ZipWriter:
    def __init__(self, directory: BinaryIO) -> None:
        self._directory = directory
        self._offset = 0
        self._count = 0

    def add(self, name: str, at: int, size: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
        # The header must say how wide the sizes will be, and deflating can make a file a little larger.
        wide = size + size // 100 >= _MOST_32
        encoded, seconds = name.encode(), min(max(at // 1000, _EARLIEST), _LATEST)
        shared = struct.pack("<HHI", _SIZES_FOLLOW_AND_UTF8, _DEFLATE, _dos_time(seconds))
        unix_time = struct.pack("<HHBI", 0x5455, 5, 1, seconds)
        extra = unix_time + (_zip64_field([0, 0]) if wide else b"")
        unknown, version = (_MOST_32, _ZIP64) if wide else (0, _PLAIN)
        header = struct.pack(
            "<4sH8sIIIHH", b"PK\3\4", version, shared, 0, unknown, unknown, len(encoded), len(extra)
        )
        first = next(pieces, b"")
        yield (header := header + encoded + extra)

        level = 6 if size <= _ALWAYS_DEFLATED_BYTES or compresses(first) else 0
        deflater, crc, packed = zlib.compressobj(level, wbits=-15), 0, 0
        for piece in chain([first], pieces):
            crc = zlib.crc32(piece, crc)
            packed += len(deflated := deflater.compress(piece))
            yield deflated
        packed += len(deflated := deflater.flush())
        descriptor = struct.pack("<4sIQQ" if wide else "<4sIII", b"PK\7\x08", crc, packed, size)
        yield deflated + descriptor

        numbers, extra, version = [size, packed, self._offset], unix_time, _PLAIN
        if wide or self._offset >= _MOST_32:
            numbers, extra, version = [_MOST_32] * 3, extra + _zip64_field(numbers), _ZIP64
        record = struct.pack(
            "<4sHH8sIIIHH6xII",
            *(b"PK\1\2", _UNIX | _ZIP64, version, shared, crc, numbers[1], numbers[0]),
            *(len(encoded), len(extra), _REGULAR_FILE, numbers[2]),
        )
        self._directory.write(record + encoded + extra)
        self._offset += len(header) + packed + len(descriptor)
        self._count += 1

    def finish(self) -> Iterator[bytes]:
        """The central directory, which ends the zip and shows that it is whole."""
        count, size, start = self._count, self._directory.tell(), self._offset
        self._directory.seek(0)
        while piece := self._directory.read(PIECE_BYTES):
            yield piece
        if count >= _MOST_16 or max(size, start) >= _MOST_32:
            yield struct.pack(
                "<4sQHH8xQQQQ", b"PK\6\6", 44, _UNIX | _ZIP64, _ZIP64, count, count, size, start
            )
            yield struct.pack("<4s4xQI", b"PK\6\7", start + size, 1)
        count, size, start = min(count, _MOST_16), min(size, _MOST_32), min(start, _MOST_32)
        yield struct.pack("<4s4xHHII2x", b"PK\5\6", count, count, size, start)


def gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Join small pieces into large ones, since each piece costs a switch of thread."""
    waiting = bytearray()
    for piece in pieces:
        waiting += piece
        if len(waiting) >= PIECE_BYTES:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)


def _zip64_field(numbers: list[int]) -> bytes:
    return struct.pack(f"<HH{len(numbers)}Q", 1, 8 * len(numbers), *numbers)


def _dos_time(seconds: int) -> int:
    year, month, day, hour, minute, second = time.gmtime(seconds)[:6]
    return (year - 1980) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | second // 2
