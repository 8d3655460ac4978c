"""New objects, gathered in memory and written as one pack: one file to sync, however many there are."""

import binascii
import errno
import hashlib
import os
import struct
import zlib
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, count
from pathlib import Path

from notestore.change import Blob
from notestore.durable import Unplaced, sync_folder

FRESH = "fresh"
"""The name's start for packs that were written in haste, and that packing has yet to compress."""


class ObjectType(IntEnum):
    """Git's own numbers."""

    COMMIT = 1
    TREE = 2
    BLOB = 3


_TYPE_NAMES = {ObjectType.COMMIT: b"commit", ObjectType.TREE: b"tree", ObjectType.BLOB: b"blob"}
_INDEX_HEADER = ">4s257I"
_LARGE_OFFSET = 1 << 31
_LARGEST_PLAIN = 8192
_STORED = struct.Struct("<3sHH")


def object_id(kind: ObjectType, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (_TYPE_NAMES[kind], len(data)))
    digest.update(data)
    return digest.hexdigest()


def blob_of(data: bytes) -> Blob:
    return Blob(object_id(ObjectType.BLOB, data), len(data))


Placed = tuple[bytes, int, int]
"""An object in a pack: its id, the CRC of its entry, and that entry's offset."""


@lru_cache(maxsize=4096)
def entry_header(kind: int, size: int) -> bytes:
    header = bytearray([kind << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def _deflated(kind: ObjectType, data: bytes) -> bytes:
    """Trees are mostly hashes, and small objects share a disk block anyway, so both are only wrapped."""
    if (size := len(data)) > _LARGEST_PLAIN:
        return zlib.compress(data, 1 if kind == ObjectType.BLOB else 0)
    # One stored block. zlib would make the same, after setting up 256 KB of tables.
    return _STORED.pack(b"\x78\x01\x01", size, size ^ 0xFFFF) + data + zlib.adler32(data).to_bytes(4)


def pack_header(objects: int) -> bytes:
    return struct.pack(">4sII", b"PACK", 2, objects)


def pack_index(objects: Iterable[Placed], checksum: bytes) -> bytes:
    """Version 2 of git's pack index."""
    oids, crcs, offsets = zip(*sorted(objects), strict=True)
    fan_out = [0] * 256
    for oid in oids:
        fan_out[oid[0]] += 1
    large = [offset for offset in offsets if offset >= _LARGE_OFFSET]
    places = count(_LARGE_OFFSET)
    small = [offset if offset < _LARGE_OFFSET else next(places) for offset in offsets]
    index = b"".join(
        [
            struct.pack(_INDEX_HEADER, b"\xfftOc", 2, *accumulate(fan_out)),
            *oids,
            struct.pack(f">{2 * len(oids)}I{len(large)}Q", *crcs, *small, *large),
            checksum,
        ]
    )
    return index + hashlib.sha1(index).digest()


def object_list(stem: str) -> bytes:
    """The ids in a pack, a line each. Whoever replaces a pack trusts this, so it is checked."""
    with open(f"{stem}.idx", "rb", buffering=0) as file:
        index = file.read()
    if hashlib.sha1(memoryview(index)[:-20]).digest() != index[-20:]:
        raise OSError(errno.EIO, f"{os.path.basename(stem)}.idx is damaged")
    *_, objects = struct.unpack_from(_INDEX_HEADER, index)
    start = struct.calcsize(_INDEX_HEADER)
    return binascii.hexlify(index[start : start + objects * 20], b"\n", 20) + b"\n" if objects else b""


def objects_in_index(size: int) -> int:
    """From the size of its file: each object has an id, a CRC and an offset, and two checksums follow."""
    return (size - struct.calcsize(_INDEX_HEADER) - 40) // 28


class PackBuilder:
    def __init__(self) -> None:
        self.objects: dict[str, tuple[ObjectType, bytes]] = {}
        self.size = 0
        self.adopted: list[Path] = []
        self._encoded: tuple[str, bytes, bytes] | None = None

    def add(self, kind: ObjectType, data: bytes, oid: str | None = None) -> str:
        oid = oid or object_id(kind, data)
        if oid not in self.objects:
            self.objects[oid] = (kind, data)
            self.size += len(data)
        return oid

    def adopt(self, pack: Path) -> None:
        """Also move in a finished pack and its index, both synced, from the same file system."""
        self.adopted.append(pack)
        self.size += pack.stat().st_size

    def write(self, folder: str, meanwhile: Callable[[], object] | None = None) -> None:
        """Make every object durable. The caller holds the lock, so the temporary names are its own.

        `meanwhile` is called while the disk is at work.
        """
        stem, body, index = self.encoded()
        name = f"{folder}/{stem}"
        with (
            Unplaced(f"{folder}/tmp_pack", body) as pack_file,
            Unplaced(f"{folder}/tmp_idx", index) as index_file,
        ):
            if meanwhile:
                meanwhile()
            pack_file.sync()
            index_file.sync()
            # Git sees a pack only once it has an index, so the index arrives last.
            pack_file.place(f"{name}.pack")
            index_file.place(f"{name}.idx")
        for pack in self.adopted:
            for suffix in (".pack", ".idx"):
                pack.with_suffix(suffix).replace(f"{folder}/{pack.stem}{suffix}")
        sync_folder(folder)

    def encoded(self) -> tuple[str, bytes, bytes]:
        """The pack's name, bytes and index. Nothing can be added afterwards."""
        self._encoded = self._encoded or self._encode()
        return self._encoded

    def _encode(self) -> tuple[str, bytes, bytes]:
        chunks = [pack_header(len(self.objects))]
        offset = len(chunks[0])
        placed = []
        for oid, (kind, data) in self.objects.items():
            chunk = entry_header(kind, len(data)) + _deflated(kind, data)
            placed.append((bytes.fromhex(oid), zlib.crc32(chunk), offset))
            chunks.append(chunk)
            offset += len(chunk)
        body = b"".join(chunks)
        checksum = hashlib.sha1(body).digest()
        return f"{FRESH}-{checksum.hex()}", body + checksum, pack_index(placed, checksum)
