"""What a pack would grow to, learnt before git unpacks any of it.

A few bytes of delta can describe gigabytes, and git has no setting that stops it from building them.
"""

import struct
import zlib
from collections.abc import Mapping
from io import SEEK_CUR, BytesIO
from typing import BinaryIO

from notestore.errors import TooLarge
from notestore.git.pack import ObjectType
from notestore.push.refusals import malformed, too_large
from notestore.settings import MIB, Settings

Bases = dict[int, int | str]
"""For the offset of each delta, the offset or the id of its base."""

_OFFSET_DELTA, _ID_DELTA = 6, 7
_LONGEST_NUMBER = 10
_LONGEST_CHAIN = 4095
"""The most that git itself ever writes."""
_TREE_OR_COMMIT_BYTES = 32 * MIB


def measure_pack(pack: BinaryIO, settings: Settings) -> Bases:
    """Read a pack from where the file stands, and refuse it as soon as it passes a limit."""
    try:
        return _measure(pack, settings)
    except (IndexError, struct.error, zlib.error):
        raise malformed("the pack is damaged or cut short.") from None


def _measure(pack: BinaryIO, settings: Settings) -> Bases:
    start = pack.tell()
    signature, _, count = struct.unpack(">4sII", pack.read(12))
    if signature != b"PACK":
        raise malformed("the request holds no pack.")
    if count > (limit := settings.max_push_files):
        raise too_large(
            f"The push holds {count:,} commits, files and folders; the limit is {limit:,}.", limit
        )
    bases: Bases = {}
    total = 0
    for _ in range(count):
        offset = pack.tell() - start
        header = _number(pack)
        kind, size = header[0] >> 4 & 7, header[0] & 0x0F | _low_first(header[1:]) << 4
        if kind == _OFFSET_DELTA:
            bases[offset] = offset - _distance(_number(pack))
        elif kind == _ID_DELTA:
            bases[offset] = pack.read(20).hex()
        # Git streams a whole file, so one that is too large can wait for the check that knows its name.
        if kind != ObjectType.BLOB:
            _check_held(size, settings)
        _check_total(total := total + size, settings)
        opening = _skip_deflated(pack, size)
        if offset in bases:
            base_size, result_size = _delta_sizes(opening)
            _check_held(max(base_size, result_size), settings)
            _check_total(total := total + result_size, settings)
    return bases


def check_chains(bases: Bases, offsets: Mapping[str, int]) -> None:
    """Refuse a very long chain of deltas, since reading an object costs its whole chain."""
    depths: dict[int, int] = {}
    for offset in bases:
        chain: list[int] = []
        while offset in bases and offset not in depths and len(chain) <= _LONGEST_CHAIN:
            chain.append(offset)
            base = bases[offset]
            offset = offsets[base] if isinstance(base, str) else base
        below = depths.get(offset, 0)
        if below + len(chain) > _LONGEST_CHAIN:
            raise malformed(f"a chain of deltas is over {_LONGEST_CHAIN} long.")
        depths.update((link, depth) for depth, link in enumerate(reversed(chain), below + 1))


def _check_total(total: int, settings: Settings) -> None:
    if total > (limit := settings.max_push_bytes):
        raise too_large(f"Unpacked, the push is over {limit:,} bytes.", limit)


def _check_held(size: int, settings: Settings) -> None:
    if size > (limit := max(settings.max_attachment_bytes, settings.max_note_bytes, _TREE_OR_COMMIT_BYTES)):
        raise TooLarge(
            f"The push holds an object of {size:,} bytes; the limit is {limit:,}.",
            hint="Take it out of every commit that you are pushing. This names the files that are too large:",
            commands=[
                f"git rev-list --objects --filter=blob:limit={limit + 1} --filter-print-omitted --quiet"
                " origin/main..HEAD | cut -c2- | xargs -n1 git describe --always"
            ],
            limit=limit,
        )


def _number(pack: BinaryIO) -> bytes:
    """Seven bits a byte; the eighth says that another follows."""
    read = pack.read(1)
    while read[-1] & 0x80:
        if len(read) == _LONGEST_NUMBER:
            raise malformed("the pack holds a number with no end.")
        read += bytes([pack.read(1)[0]])
    return read


def _low_first(number: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(number))


def _distance(number: bytes) -> int:
    distance = -1
    for byte in number:
        distance = (distance + 1) << 7 | byte & 0x7F
    return distance


def _delta_sizes(opening: bytes) -> tuple[int, int]:
    delta = BytesIO(opening)
    return _low_first(_number(delta)), _low_first(_number(delta))


def _skip_deflated(pack: BinaryIO, size: int) -> bytes:
    """Move past one object's data, and return its first bytes."""
    inflater = zlib.decompressobj()
    opening, left = b"", size
    while not inflater.eof:
        deflated = inflater.unconsumed_tail or pack.read(min(size + 64, MIB // 16))
        data = inflater.decompress(deflated, MIB)
        if (left := left - len(data)) < 0 or not (deflated or data):
            raise malformed("an object is not of the size that the pack states.")
        opening += data[: 2 * _LONGEST_NUMBER - len(opening)]
    pack.seek(-len(inflater.unused_data), SEEK_CUR)
    return opening
