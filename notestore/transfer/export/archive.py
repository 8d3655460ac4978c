"""An export as one stream of bytes: a zip or a bundle."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from notestore.git.streaming import Pieces, read_bundle
from notestore.store import Access
from notestore.transfer.export.contents import Export, Manifest, export
from notestore.transfer.export.zip_writer import ZipWriter, gathered

Progress = Callable[[int, int | None], None]
"""Told how many bytes are done, and of how many if that is known."""


def unwatched(done: int, total: int | None) -> None:
    pass


class Archive:
    """Making one settles `contents`, or refuses. Then iterate, and `close` however that ends."""

    def __init__(self, access: Access, request: Export, progress: Progress = unwatched) -> None:
        with ExitStack() as held:
            if request.format == "bundle":
                self.contents = export.run(access, request).reply
                pieces = _bundle(access, self.contents.commit, progress)
            else:
                scratch = held.enter_context(access.store.scratch())
                manifest = Manifest(access, request, scratch)
                self.contents = manifest.contents
                pieces = _zip(manifest, scratch, progress)
            self._pieces = held.enter_context(closing(pieces))
            self._held = held.pop_all()

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        return next(self._pieces)

    def close(self) -> None:
        self._held.close()


def _bundle(access: Access, commit: str | None, progress: Progress) -> Pieces:
    assert commit
    done = 0
    with closing(read_bundle(access.workspace.repository, commit)) as pieces:
        for piece in pieces:
            progress(done := done + len(piece), None)
            yield piece


def _zip(manifest: Manifest, scratch: Path, progress: Progress) -> Pieces:
    def parts(writer: ZipWriter) -> Pieces:
        done = 0
        for file in manifest:
            with closing(manifest.read(file)) as pieces:
                yield from writer.add(file.name, file.time, file.blob.size, pieces)
            progress(done := done + file.blob.size, manifest.contents.size)
        yield from writer.finish()

    with (scratch / "directory").open("w+b") as directory, closing(parts(ZipWriter(directory))) as small:
        yield from gathered(small)
