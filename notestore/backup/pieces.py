"""Writing a piece, which is a bundle or the control database, to a destination, and reading it back."""

import gzip
import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from notestore.backup.snapshots import Piece, lost
from notestore.control.database import ControlFile
from notestore.progress import Progress
from notestore.storage.blob_folder import chunks_of
from notestore.storage.blobs import Destination
from notestore.storage.encryption import SUFFIX


def send(destination: Destination, file: Path, start: str, end: str, progress: Progress) -> Piece:
    """Part of the checksum goes between `start` and `end`, so that a name never gets another content."""
    if destination.encryption.recipients:
        destination.encryption.encrypt(file, encrypted := file.with_name(file.name + SUFFIX))
        file.unlink()
        file, end = encrypted, end + SUFFIX
    with file.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    piece = Piece(file=f"{start}{sha256[:16]}{end}", size=file.stat().st_size, sha256=sha256)
    destination.write(piece.file, _counted(chunks_of(file), "Writing", piece, progress), piece.size)
    return piece


def keep_workspaces(control: ControlFile, ids: set[str]) -> None:
    """In a copy of the control database, delete all that belongs to any other workspace."""
    for (id_,) in control.connection.execute("SELECT id FROM workspaces").fetchall():
        if id_ not in ids:
            control.connection.execute("DELETE FROM workspaces WHERE id = ?", (id_,))


def send_control(control: ControlFile, held: set[str], destination: Destination, progress: Progress) -> Piece:
    """Every table, less what belongs to the workspaces that the snapshot does not hold."""
    with closing(control.connection) as connection:
        keep_workspaces(control, held)
        connection.execute("PRAGMA journal_mode = DELETE")
    packed = control.path.with_suffix(".gz")
    # Without a time in it, a database that has not changed is the same piece again.
    with control.path.open("rb") as plain, gzip.GzipFile(packed, "wb", compresslevel=6, mtime=0) as stream:
        shutil.copyfileobj(plain, stream)
    return send(destination, packed, "control/", ".sqlite.gz", progress)


def receive(source: Destination, piece: Piece, progress: Progress) -> Iterator[bytes]:
    """Raises Corrupt after the last chunk, so use none of them before then."""
    digest = hashlib.sha256()
    try:
        for chunk in _counted(source.read(piece.file), "Reading", piece, progress):
            digest.update(chunk)
            yield chunk
    except FileNotFoundError:
        raise lost(piece.file, "is missing") from None
    if digest.hexdigest() != piece.sha256:
        raise lost(piece.file, "does not match its checksum")


def receive_file(source: Destination, piece: Piece, to: Path, progress: Progress) -> None:
    """Checked, and decrypted if it is encrypted."""
    stored = to.with_name(to.name + SUFFIX) if piece.file.endswith(SUFFIX) else to
    with stored.open("wb") as stream:
        stream.writelines(receive(source, piece, progress))
    if stored != to:
        source.encryption.decrypt(stored, to, piece.file)
        stored.unlink()


def stored_sizes(destination: Destination) -> dict[str, int]:
    return {
        file.name: file.size for folder in ("control", "workspaces") for file in destination.files(folder)
    }


def _counted(chunks: Iterable[bytes], verb: str, piece: Piece, progress: Progress) -> Iterator[bytes]:
    doing, done = f"{verb} {'/'.join(piece.file.split('/')[:-1][:2])}", 0
    for chunk in chunks:
        progress(doing, done, piece.size)
        yield chunk
        done += len(chunk)
