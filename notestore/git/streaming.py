"""Blobs and histories that are too large to hold, into a repository and out of it, a piece at a time."""

import hashlib
import logging
import subprocess
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from notestore.change import Blob
from notestore.durable import write_synced
from notestore.errors import RECOVERY_HINT, Corrupt
from notestore.git.pack import ObjectType, entry_header, pack_header, pack_index
from notestore.git.program import complaint, require_success, running_git
from notestore.git.repository import Repository
from notestore.settings import MIB
from notestore.storage.log import BRANCH

Pieces = Generator[bytes, None, None]
"""A stream of bytes. Close it if you stop early, since a git process may be feeding it."""

PIECE_BYTES = MIB // 4
SMALL_BYTES = MIB
"""Up to this size, a blob is simply held in memory."""

_SAMPLE_BYTES = 16384

log = logging.getLogger(__name__)


def compresses(piece: bytes) -> bool:
    """Whether a sample of the data shrinks. Compressing photos, videos and archives only wastes time."""
    sample = piece[-_SAMPLE_BYTES:]
    return len(zlib.compress(sample, 1)) < len(sample) * 0.9


def pack_blob(pieces: Iterator[bytes], size: int, folder: Path) -> tuple[Blob, Path]:
    """Write one blob as a synced pack with its index, for `Draft.adopt`."""
    oid, checksum, crc = _blob_digest(size), hashlib.sha1(pack_header(1)), 0

    def entry() -> Iterator[bytes]:
        first = next(pieces, b"")
        deflater = zlib.compressobj(1 if compresses(first) else 0)
        yield entry_header(ObjectType.BLOB, size)
        for piece in chain([first], pieces):
            oid.update(piece)
            yield deflater.compress(piece)
        yield deflater.flush()

    def body() -> Iterator[bytes]:
        nonlocal crc
        yield pack_header(1)
        for piece in entry():
            checksum.update(piece)
            crc = zlib.crc32(piece, crc)
            yield piece
        yield checksum.digest()

    write_synced(partial := folder / "partial", body())
    # Not named as fresh, or packing would compress it all over again.
    pack = partial.rename(folder / f"pack-{checksum.hexdigest()}.pack")
    placed = (oid.digest(), crc, len(pack_header(1)))
    write_synced(pack.with_suffix(".idx"), [pack_index([placed], checksum.digest())])
    return Blob(oid.hexdigest(), size), pack


def read_blob(repository: Repository, blob: Blob, span: range | None = None) -> Pieces:
    """The whole blob, or a span of its bytes. What reaches the blob's end is checked against its id."""
    start, stop = (0, blob.size) if span is None else (span.start, span.stop)
    if blob.size <= SMALL_BYTES:
        yield repository.objects.read(blob.oid)[start:stop]
        return
    # libgit2 can only read a packed object whole.
    with closing(stream_git(repository.path, "cat-file", "blob", blob.oid)) as output:
        offset = 0
        for piece in _checked(output, blob, repository.path):
            if offset + len(piece) > start:
                yield piece[max(0, start - offset) : stop - offset]
            if (offset := offset + len(piece)) >= stop:
                return


def read_bundle(repository: Repository, tip: str) -> Pieces:
    """The history up to a commit. `git bundle` takes only refs, and ours may move meanwhile."""
    # Into a pipe, git copies what is packed without checking it.
    repository.objects.verify_packs()
    header = f"# v2 git bundle\n{tip} {BRANCH}\n{tip} HEAD\n\n".encode()
    arguments = ("pack-objects", "--revs", "--stdout", "--delta-base-offset", "--quiet")
    with closing(stream_git(repository.path, *arguments, stdin=f"{tip}\n".encode())) as output:
        yield header + next(output)
        yield from output


def _blob_digest(size: int) -> "hashlib._Hash":
    return hashlib.sha1(b"blob %d\0" % size)


def _checked(pieces: Iterable[bytes], blob: Blob, repository: Path) -> Iterator[bytes]:
    """The last piece is held back until all of them are known to be right."""
    digest, left = _blob_digest(blob.size), blob.size
    for piece in pieces:
        digest.update(piece)
        if (left := left - len(piece)) <= 0:
            break
        yield piece
    if digest.hexdigest() != blob.oid:
        raise _unreadable(repository)
    yield piece


def stream_git(repository: Path, *arguments: str, stdin: bytes = b"") -> Pieces:
    """Git's output as it comes. If git fails, its words are logged and Corrupt is raised."""
    # A file, since a pipe that nobody reads would stop git once it was full.
    with (
        tempfile.TemporaryFile(dir=repository) as errors,
        running_git(repository, *arguments, stdin=subprocess.PIPE, stderr=errors) as git,
    ):
        assert git.stdin
        with git.stdin:
            git.stdin.write(stdin)
        while git.stdout and (piece := git.stdout.read(PIECE_BYTES)):
            yield piece
        try:
            require_success(git, errors)
        except subprocess.CalledProcessError as error:
            log.error("git %s failed in %s: %s", arguments[0], repository.name, complaint(error))
            raise _unreadable(repository) from None


def _unreadable(repository: Path) -> Corrupt:
    file = f"{repository.name}/objects"
    hint = f"notestore verify names the file. {RECOVERY_HINT}"
    return Corrupt(f"An object in {file} is damaged or missing.", hint=hint, file=file)
