"""The file of passages' vectors, and filling it in the background.

Vectors are costly to compute, so they are kept by the hash of their passage, and outlive edits, moves and
rewrites. No lock is held while the model runs.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from notestore.change import Revision, fitted
from notestore.derived.files import Progress, TableFile, file_path
from notestore.derived.tables import Damaged, own_damage
from notestore.errors import Corrupt, InvalidRequest
from notestore.markdown.note import ParsedNote
from notestore.search.passages import passages_of, plain_text, title_of
from notestore.settings import Settings
from notestore.sqlite import Connection, is_damage
from notestore.store import Access
from notestore.workspace.view import View

if TYPE_CHECKING:
    from notestore.search.meaning.model import EmbeddingModel

HASH_BYTES = 16

_VERSION = 1
_STATEMENTS = """
-- One row. `epoch` changes whenever `notes` is emptied, which tells each process to drop its copy.
CREATE TABLE model (identity TEXT, epoch BLOB NOT NULL);
INSERT INTO model VALUES (NULL, randomblob(8));
-- The notes that have all their vectors, under the entry of their head. A deleted one has no hashes.
CREATE TABLE notes (entry INTEGER PRIMARY KEY, note TEXT NOT NULL UNIQUE, hashes BLOB NOT NULL);
CREATE TABLE vectors (hash BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);
"""
_PASSAGES_AT_ONCE = 32
_PLANNING_SECONDS = 0.5
_LONGEST_TEXT = 4000
_SPARE_VECTORS = 1000
"""Those of passages that are gone are dropped when they outnumber the others by this many."""


class _Batch(NamedTuple):
    start: Progress
    reached: Progress
    seen: Progress
    """The end of the history that the texts were read from."""
    notes: list[tuple[int, str, bytes]]
    texts: dict[bytes, str]


def embedding_model(settings: Settings) -> "EmbeddingModel | None":
    """None if no model is set. The first call loads it, and may download it."""
    if not (name := settings.embedding_model):
        return None
    try:
        from notestore.search.meaning.model import load
    except ImportError as error:
        raise InvalidRequest(
            f"NOTESTORE_EMBEDDING_MODEL is set, but {error.name} is not installed.",
            hint="Install notestore with its extra: pip install 'notestore[meaning]'.",
        ) from error
    try:
        return load(name)
    # The hub's client, the tokenizer and the runtime have no narrower base class in common.
    except Exception as error:
        raise InvalidRequest(
            f"The embedding model {name} cannot be loaded: {fitted(' '.join(str(error).split()), 300)}",
            hint="Set NOTESTORE_EMBEDDING_MODEL to the hub name or the folder of a model in ONNX form, such"
            " as Xenova/all-MiniLM-L6-v2, or unset it to search by words alone.",
        ) from error


def vector_file(access: Access) -> TableFile:
    return TableFile(file_path(access.store.data, access.record.name, "vectors"), _VERSION, _STATEMENTS)


def embed_batch(access: Access) -> bool:
    """Compute the next few vectors. True once none is missing, or if no model is set."""
    if (model := embedding_model(access.store.settings)) is None:
        return True
    with _opened(access) as connection:
        batch = access.read(partial(_plan, connection, model.identity))
    if batch.start == batch.seen:
        return True
    vectors = [(digest, model.stored(text)) for digest, text in batch.texts.items()]
    with _opened(access) as connection:
        return access.read(partial(_store, connection, batch, vectors))


def drop_gone(access: Access) -> None:
    """After a rewrite, keep only the vectors of passages that the notes now have. It needs no model."""
    file = vector_file(access)
    with file.lock(access):
        if not file.path.exists():
            return

    def live(view: View) -> set[bytes]:
        return {_hash(text) for head in view.index.listing("note") for text in _texts(view, head) if text}

    kept = access.read(live)
    with file.lock(access):
        if (connection := file.connect()) is None:
            file.remove()
            return
        try:
            with closing(connection):
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    _forget_notes(connection)
                    _keep_only(connection, kept)
                # Deleted rows stay in the file's free space until it is written anew.
                connection.execute("VACUUM")
                file.seal(connection)
        except sqlite3.Error as error:
            file.remove()
            if not is_damage(error):
                raise


def hashes_in(joined: bytes) -> list[bytes]:
    return [joined[at : at + HASH_BYTES] for at in range(0, len(joined), HASH_BYTES)]


@contextmanager
def _opened(access: Access) -> Iterator[Connection]:
    file = vector_file(access)
    with file.lock(access):
        try:
            with closing(file.connect() or file.renew()) as connection:
                yield connection
        except Damaged as error:
            file.remove()
            hint = "It has been removed, and the vectors will be computed again."
            raise Corrupt(f"{file.path.name} is damaged: {error}.", hint=hint, file=file.path.name) from error


def _plan(connection: Connection, identity: str, view: View) -> _Batch:
    with own_damage(view), connection:
        connection.execute("BEGIN")
        if connection.execute("SELECT identity FROM model").fetchone() != (identity,):
            connection.execute("UPDATE model SET identity = ?", (identity,))
            connection.execute("DELETE FROM vectors")
            _forget_notes(connection)
        elif not Progress.read(connection).follows(view):
            _forget_notes(connection)
        start, seen = Progress.read(connection), Progress.at(view, view.index.state.entry)
        batch = _Batch(start, seen, seen, [], {})
        deadline = time.monotonic() + _PLANNING_SECONDS
        for head in (each for each in view.index.heads_after(start.entry) if each.kind == "note"):
            if (batch.notes and time.monotonic() > deadline) or not _take(connection, batch, head, view):
                return batch._replace(reached=Progress.at(view, batch.notes[-1][0]) if batch.notes else start)
        return batch


def _take(connection: Connection, batch: _Batch, head: Revision, view: View) -> bool:
    """Add a note's new passages to the batch. False if it has no room for them all."""
    texts = _texts(view, head)
    hashes = [_hash(text) if text else bytes(HASH_BYTES) for text in texts]
    for digest, text in zip(hashes, texts, strict=True):
        if text and not connection.execute("SELECT 1 FROM vectors WHERE hash = ?", (digest,)).fetchone():
            if len(batch.texts) == _PASSAGES_AT_ONCE:
                return False
            batch.texts[digest] = text
    batch.notes.append((head.entry, head.note, b"".join(hashes)))
    return True


def _store(connection: Connection, batch: _Batch, vectors: list[tuple[bytes, bytes]], view: View) -> bool:
    with own_damage(view), connection:
        connection.execute("BEGIN IMMEDIATE")
        # A redaction meanwhile may have removed the very text that these vectors are of.
        if not batch.seen.follows(view) or Progress.read(connection) != batch.start:
            return False
        connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors)
        connection.executemany("REPLACE INTO notes VALUES (?, ?, ?)", batch.notes)
        batch.reached.save(connection)
        if batch.reached != batch.seen:
            return False
        counts = "SELECT (SELECT count(*) FROM vectors), total(length(hashes)) FROM notes"
        stored, used_bytes = connection.execute(counts).fetchone()
        if stored > 2 * used_bytes / HASH_BYTES + _SPARE_VECTORS:
            rows = connection.execute("SELECT hashes FROM notes")
            _keep_only(connection, {digest for (joined,) in rows for digest in hashes_in(joined)})
        return batch.seen.entry == view.index.state.entry


def _forget_notes(connection: Connection) -> None:
    connection.execute("DELETE FROM notes")
    connection.execute("UPDATE model SET epoch = randomblob(8)")
    Progress(0, None).save(connection)


def _keep_only(connection: Connection, kept: set[bytes]) -> None:
    gone = [row for row in connection.execute("SELECT hash FROM vectors") if row[0] not in kept]
    connection.executemany("DELETE FROM vectors WHERE hash = ?", gone)


def _texts(view: View, head: Revision) -> list[str]:
    """What is embedded for each passage: its headings and its plain text."""
    if head.blob is None:
        return []
    note = ParsedNote(view.data(head.blob, keep=False).decode())
    title = title_of(note)
    return [
        f"{each.section or title}\n{plain_text(note, each.start, each.end)}"[:_LONGEST_TEXT].strip()
        for each in passages_of(note)
    ]


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=HASH_BYTES).digest()
