"""Where a cluster keeps packs: small ones in PostgreSQL, large and compacted ones in the object store."""

import secrets
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psycopg

from notestore.durable import Unplaced, sync_folder, write_synced
from notestore.errors import Busy
from notestore.settings import MIB
from notestore.storage.blob_folder import chunks_of
from notestore.storage.blobs import Destination
from notestore.storage.postgres import Connection, Database

LARGEST_ROW = MIB
OBJECTS_FOLDER = "packs"

_SUFFIXES = (".pack", ".idx")
"""In this order: git sees a pack only once it has an index."""
_SYNCED_TOGETHER = 32


class Pack(NamedTuple):
    """Either its bytes, or the key that they have in the object store."""

    name: str
    size: int
    object: str | None
    body: bytes | None = None
    idx: bytes | None = None


class Span(NamedTuple):
    """The appends that a pack holds, and the commits before and after them."""

    first_seq: int
    seq: int
    base: str | None
    tip: str


class Packs:
    def __init__(self, database: Database, blobs: Destination) -> None:
        self._database = database
        self._blobs = blobs

    def of_bytes(self, workspace: str, name: str, body: bytes, idx: bytes) -> Pack:
        if (size := len(body) + len(idx)) <= LARGEST_ROW:
            return Pack(name, size, None, body, idx)
        return self._upload(workspace, name, [([body], len(body)), ([idx], len(idx))])

    def of_file(self, workspace: str, pack: Path, *, largest_row: int = LARGEST_ROW) -> Pack:
        files = [pack.with_suffix(suffix) for suffix in _SUFFIXES]
        if (size := sum(file.stat().st_size for file in files)) <= largest_row:
            return Pack(pack.stem, size, None, *(file.read_bytes() for file in files))
        return self._upload(workspace, pack.stem, [(chunks_of(file), file.stat().st_size) for file in files])

    def insert(self, connection: Connection, workspace: str, span: Span, pack: Pack) -> None:
        try:
            connection.execute(
                "INSERT INTO packs (workspace, first_seq, seq, base, tip, name, size, object, body, idx)"
                " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %b, %b)",
                (workspace, *span, *pack),
            )
        except psycopg.errors.ForeignKeyViolation:
            raise Busy(
                "The history was rewritten during the upload.", hint="Try again.", retryAfter=1
            ) from None

    def download(self, packs: Iterable[Pack], folder: Path) -> None:
        """Put them into a pack folder, durably. Raises FileNotFoundError for one that is gone."""
        with ExitStack() as unplaced:
            waiting: list[tuple[Unplaced, str]] = []
            for pack in packs:
                for suffix, data in zip(_SUFFIXES, (pack.body, pack.idx), strict=True):
                    name, partial = f"{folder}/{pack.name}{suffix}", f"{folder}/tmp_pulled_{len(waiting)}"
                    if data is None:
                        write_synced(partial, self._blobs.read(f"{pack.object}{suffix}"))
                        Path(partial).replace(name)
                    else:
                        waiting.append((unplaced.enter_context(Unplaced(partial, data)), name))
                if len(waiting) >= _SYNCED_TOGETHER:
                    _place(waiting)
                    unplaced.close()
            _place(waiting)
        sync_folder(folder)

    def collect(self, workspace: str | None = None, *, older_than: float) -> None:
        """Remove the objects, of one workspace or of all, that no pack has needed for that many seconds."""
        self._database.execute(
            "DELETE FROM objects WHERE workspace = coalesce(%s, workspace)"
            " AND touched <= now() - make_interval(secs => %s)"
            " AND key IN (SELECT key FROM objects WHERE NOT EXISTS (SELECT FROM packs WHERE object = key)"
            " FOR UPDATE SKIP LOCKED)",
            (workspace, older_than),
        )
        # Listed first: an object's row is made before its upload, so one that has none by now never will.
        files = self._blobs.files(f"{OBJECTS_FOLDER}/{workspace}" if workspace else OBJECTS_FOLDER)
        rows = self._database.execute(
            "SELECT key FROM objects WHERE workspace = coalesce(%s, workspace)", (workspace,)
        )
        needed = {key for (key,) in rows}
        self._blobs.remove(file.name for file in files if file.name.partition(".")[0] not in needed)

    def _upload(self, workspace: str, name: str, parts: list[tuple[Iterable[bytes], int]]) -> Pack:
        key = f"{OBJECTS_FOLDER}/{workspace}/{secrets.token_hex(16)}"
        self._database.execute_apart("INSERT INTO objects (key, workspace) VALUES (%s, %s)", (key, workspace))
        for suffix, (chunks, size) in zip(_SUFFIXES, parts, strict=True):
            self._blobs.write(key + suffix, chunks, size)
        return Pack(name, sum(size for _, size in parts), key)


def _place(waiting: list[tuple[Unplaced, str]]) -> None:
    for file, _ in waiting:
        file.sync()
    for file, name in waiting:
        file.place(name)
    waiting.clear()
