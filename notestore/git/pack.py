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
from itertools import count, pairwise
from pathlib import Path

from notestore.change import Blob
from notestore.durable import Unplaced, sync_folder
from notestore.git.deltas import around
from notestore.spare_files import SpareFiles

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
_LARGEST_STORED = 0xFFFF
_LARGEST_WHOLE = 1024
"""A smaller tree is written sooner than its delta is made."""
_REF_DELTA = 7
_LONGEST_CHAIN = 32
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


@lru_cache(maxsize=4096)
def _plain_start(kind: int, size: int) -> bytes:
    return entry_header(kind, size) + _STORED.pack(b"\x78\x01\x01", size, size ^ 0xFFFF)


def _entry(kind: ObjectType, data: bytes) -> bytes:
    """Trees are mostly hashes, and small objects share a disk block anyway, so both are only wrapped."""
    if (size := len(data)) > (_LARGEST_PLAIN if kind is ObjectType.BLOB else _LARGEST_STORED):
        return entry_header(kind, size) + zlib.compress(data, 1 if kind is ObjectType.BLOB else 0)
    # One stored block. zlib would make the same, after setting up 256 KB of tables.
    return b"".join((_plain_start(kind, size), data, zlib.adler32(data).to_bytes(4)))


def _delta_entry(base: bytes, delta: bytes) -> bytes:
    """`base` is the id of another object in the same pack."""
    start, stored = _plain_start(_REF_DELTA, len(delta)), -_STORED.size
    return b"".join((start[:stored], base, start[stored:], delta, zlib.adler32(delta).to_bytes(4)))


def pack_header(objects: int) -> bytes:
    return struct.pack(">4sII", b"PACK", 2, objects)


def pack_index(objects: Iterable[Placed], checksum: bytes) -> bytes:
    """Version 2 of git's pack index."""
    oids, crcs, offsets = zip(*sorted(objects), strict=True)
    # For each first byte, how many ids start with at most that. A small pack has long runs of one number.
    firsts = pairwise([0, *(oid[0] for oid in oids), 256])
    fan_out = [below.to_bytes(4) * (end - start) for below, (start, end) in enumerate(firsts) if end > start]
    large = [offset for offset in offsets if offset >= _LARGE_OFFSET]
    places = count(_LARGE_OFFSET)
    small = [offset if offset < _LARGE_OFFSET else next(places) for offset in offsets]
    index = b"".join(
        [
            b"\xfftOc\0\0\0\2",
            *fan_out,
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
        self._likenesses: dict[str, tuple[str, bytes]] = {}
        self._encoded: tuple[str, bytes, bytes] | None = None

    def add(self, kind: ObjectType, data: bytes, oid: str | None = None) -> str:
        oid = oid or object_id(kind, data)
        if oid not in self.objects:
            self.objects[oid] = (kind, data)
            self.size += len(data)
        return oid

    def add_tree(self, data: bytes, earlier: str | None, row: bytes) -> str:
        """If the pack has the tree `earlier`, and this one differs only by `row`, it is stored as a delta."""
        if (oid := object_id(ObjectType.TREE, data)) not in self.objects:
            if earlier and earlier in self.objects and len(data) > _LARGEST_WHOLE:
                self._likenesses[oid] = (earlier, row)
            self.objects[oid] = (ObjectType.TREE, data)
            self.size += len(data)
        return oid

    def adopt(self, pack: Path) -> None:
        """Also move in a finished pack and its index, both synced, from the same file system."""
        self.adopted.append(pack)
        self.size += pack.stat().st_size

    def write(
        self, folder: str, meanwhile: Callable[[], object] | None = None, spares: SpareFiles | None = None
    ) -> None:
        """Make every object durable. The caller holds the lock, so the temporary names are its own.

        `meanwhile` is called while the disk is at work.
        """
        stem, body, index = self.encoded()
        name = f"{folder}/{stem}"
        with (
            Unplaced(f"{folder}/tmp_pack", body, spares) as pack_file,
            Unplaced(f"{folder}/tmp_idx", index, spares) as index_file,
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
        chains: dict[str, int] = {}
        for oid, (kind, data) in self.objects.items():
            chunk = (oid in self._likenesses and self._as_delta(oid, data, chains)) or _entry(kind, data)
            placed.append((bytes.fromhex(oid), zlib.crc32(chunk), offset))
            chunks.append(chunk)
            offset += len(chunk)
        body = b"".join(chunks)
        checksum = hashlib.sha1(body).digest()
        return f"{FRESH}-{checksum.hex()}", body + checksum, pack_index(placed, checksum)

    def _as_delta(self, oid: str, data: bytes, chains: dict[str, int]) -> bytes | None:
        """`chains` has, for each object that is a delta, how many a reader applies to get it."""
        base, row = self._likenesses[oid]
        length = chains.get(base, 0) + 1
        if length > _LONGEST_CHAIN or (delta := around(row, self.objects[base][1], data)) is None:
            return None
        chains[oid] = length
        return _delta_entry(bytes.fromhex(base), delta)
