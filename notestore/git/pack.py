"""New objects, gathered in memory and written as one pack: one file to sync, however many there are."""

import binascii
import errno
import hashlib
import os
import struct
import zlib
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pygit2.enums import ObjectType

from notestore.change import Blob
from notestore.durable import sync_folder, write_synced

FRESH = "fresh"
"""The name's start for packs that were written in haste, and that packing has yet to compress."""

_TYPE_NAMES = {ObjectType.COMMIT: b"commit", ObjectType.TREE: b"tree", ObjectType.BLOB: b"blob"}
_INDEX_HEADER = ">4s257I"
_LARGE_OFFSET = 1 << 31


def object_id(kind: ObjectType, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (_TYPE_NAMES[kind], len(data)))
    digest.update(data)
    return digest.hexdigest()


def blob_of(data: bytes) -> Blob:
    return Blob(object_id(ObjectType.BLOB, data), len(data))


class Placed(NamedTuple):
    """Where an object lies in a pack."""

    oid: bytes
    crc: int
    offset: int


def entry_header(kind: int, size: int) -> bytes:
    header = bytearray([kind << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def pack_header(count: int) -> bytes:
    return struct.pack(">4sII", b"PACK", 2, count)


def pack_index(objects: Iterable[Placed], checksum: bytes) -> bytes:
    """Version 2 of git's pack index."""
    ordered = sorted(objects)
    fan_out = [0] * 256
    offsets: list[int] = []
    large: list[int] = []
    for placed in ordered:
        fan_out[placed.oid[0]] += 1
        if placed.offset < _LARGE_OFFSET:
            offsets.append(placed.offset)
        else:
            offsets.append(_LARGE_OFFSET | len(large))
            large.append(placed.offset)
    index = b"".join(
        [
            struct.pack(_INDEX_HEADER, b"\xfftOc", 2, *accumulate(fan_out)),
            *(placed.oid for placed in ordered),
            struct.pack(f">{len(ordered)}I", *(placed.crc for placed in ordered)),
            struct.pack(f">{len(offsets)}I{len(large)}Q", *offsets, *large),
            checksum,
        ]
    )
    return index + hashlib.sha1(index).digest()


def object_list(pack: Path) -> bytes:
    """The ids in a pack, a line each. Whoever replaces a pack trusts this, so it is checked."""
    index = pack.with_suffix(".idx").read_bytes()
    if hashlib.sha1(memoryview(index)[:-20]).digest() != index[-20:]:
        raise OSError(errno.EIO, f"{pack.stem}.idx is damaged")
    *_, count = struct.unpack_from(_INDEX_HEADER, index)
    start = struct.calcsize(_INDEX_HEADER)
    return binascii.hexlify(index[start : start + count * 20], b"\n", 20) + b"\n" if count else b""


class PackBuilder:
    def __init__(self) -> None:
        self.objects: dict[str, tuple[ObjectType, bytes]] = {}
        self.size = 0
        self._adopted: list[Path] = []

    def add(self, kind: ObjectType, data: bytes, oid: str | None = None) -> str:
        oid = oid or object_id(kind, data)
        if oid not in self.objects:
            self.objects[oid] = (kind, data)
            self.size += len(data)
        return oid

    def adopt(self, pack: Path) -> None:
        """Also move in a finished pack and its index, both synced, from the same file system."""
        self._adopted.append(pack)
        self.size += pack.stat().st_size

    def write(self, folder: Path) -> None:
        """Make every object durable. The caller holds the lock, so the temporary name is its own."""
        body, index, checksum = self._encode()
        # Git sees a pack only once it has an index, so the index arrives last, and whole.
        name, partial = f"{folder}/{FRESH}-{checksum.hex()}", f"{folder}/tmp_fresh"
        try:
            for suffix, chunks in ((".pack", [body, checksum]), (".idx", [index])):
                write_synced(partial, chunks)
                os.replace(partial, name + suffix)
        except OSError:
            Path(partial).unlink(missing_ok=True)
            raise
        for pack in self._adopted:
            for suffix in (".pack", ".idx"):
                pack.with_suffix(suffix).replace(folder / pack.with_suffix(suffix).name)
        sync_folder(folder)

    def _encode(self) -> tuple[bytes, bytes, bytes]:
        chunks = [pack_header(len(self.objects))]
        offset = len(chunks[0])
        placed = []
        for oid, (kind, data) in self.objects.items():
            # Trees are mostly hashes, and small objects share a disk block anyway.
            level = 1 if kind == ObjectType.BLOB and len(data) > 8192 else 0
            chunk = entry_header(kind, len(data)) + zlib.compress(data, level)
            placed.append(Placed(bytes.fromhex(oid), zlib.crc32(chunk), offset))
            chunks.append(chunk)
            offset += len(chunk)
        body = b"".join(chunks)
        checksum = hashlib.sha1(body).digest()
        return body, pack_index(placed, checksum), checksum
