"""An export as one stream of bytes: a zip or a bundle."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from tempfile import TemporaryFile

from notestore.export.contents import Export, Manifest, export, manifest_of
from notestore.export.zip_writer import ZipWriter, gathered
from notestore.git.repository import Repository
from notestore.git.streaming import Pieces, read_bundle
from notestore.pinning import read_pinned
from notestore.progress import Progress, unwatched
from notestore.store import Access


class Archive:
    """An export's bytes. Creating it fixes `contents`, or raises. Iterate over it, and always `close` it."""

    def __init__(self, access: Access, request: Export, progress: Progress = unwatched) -> None:
        with ExitStack() as held:
            if request.format == "bundle":
                settled = read_pinned(access, partial(export.function, request))
                self.contents, repository = held.enter_context(settled)
                pieces = _bundle(repository, self.contents.commit, progress)
            else:
                manifest = held.enter_context(manifest_of(access, request))
                self.contents = manifest.contents
                pieces = _zip(manifest, progress)
            self._pieces = held.enter_context(closing(pieces))
            self._held = held.pop_all()

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        return next(self._pieces)

    def close(self) -> None:
        self._held.close()


def _bundle(repository: Repository, commit: str | None, progress: Progress) -> Pieces:
    assert commit
    done = 0
    with closing(read_bundle(repository, commit)) as pieces:
        for piece in pieces:
            progress("Exporting", done := done + len(piece), None)
            yield piece


def _zip(manifest: Manifest, progress: Progress) -> Pieces:
    def parts(writer: ZipWriter) -> Pieces:
        done = 0
        for file in manifest.files():
            with closing(manifest.read(file)) as pieces:
                yield from writer.add(file.name, file.time, file.blob.size, pieces)
            progress("Exporting", done := done + file.blob.size, manifest.contents.size)
        yield from writer.finish()

    with (
        TemporaryFile(dir=manifest.listing.parent) as directory,
        closing(parts(ZipWriter(directory))) as small,
    ):
        yield from gathered(small)
