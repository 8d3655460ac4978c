"""Cutting a source's files into changes small enough to hold in memory, and to keep no writer waiting."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from notestore.control.fingerprints import Fingerprints
from notestore.errors import NotestoreError
from notestore.git.streaming import PIECE_BYTES, SMALL_BYTES, pack_blob
from notestore.imports.content import Content, load, without_redacted
from notestore.imports.entries import Entry
from notestore.imports.planning import Batch, Incoming
from notestore.imports.report import Skipped
from notestore.paths import kind_of
from notestore.progress import Progress, unwatched
from notestore.settings import MIB
from notestore.store import Access

_FILES = 5000
_BYTES = 16 * MIB


@dataclass
class FileChanges:
    """The files to write, delete and rename in a workspace."""

    files: Mapping[str, Entry] = field(default_factory=dict)
    gone: list[str] = field(default_factory=list)
    origins: Mapping[str, str] = field(default_factory=dict)
    """For each of `files` that is renamed, the file that it was."""
    likely_there: bool = False
    """No earlier change is on its way, so a large file that the workspace has now can be passed over."""


class Loader:
    def __init__(self, access: Access, scratch: Path, encoding: str | None) -> None:
        self.unread: dict[str, Skipped] = {}
        self._access = access
        self._scratch = scratch
        self._encoding = encoding
        self._settings = access.store.settings
        self._bytes = min(_BYTES, self._settings.max_change_bytes)

    def batches(self, changes: FileChanges, progress: Progress = unwatched) -> Iterator[Batch]:
        """Yield at least one batch. Deletes come first and renames next, to make room for the rest."""
        gone = changes.gone
        while len(gone) > _FILES:
            yield Batch(gone[:_FILES], [], 0, last=False)
            gone = gone[_FILES:]
        arrivals: list[Incoming] = []
        size = 0
        for count, file in enumerate(sorted(changes.files, key=lambda file: file not in changes.origins)):
            progress("Reading files", count, len(changes.files))
            content = self._content(file, changes)
            more = len(content.held) if content and isinstance(content.held, bytes) else 0
            if arrivals and (size + more > self._bytes or len(arrivals) == _FILES):
                yield Batch(gone, arrivals, size, last=False)
                gone, arrivals, size = [], [], 0
            arrivals.append(Incoming(file, content, changes.origins.get(file)))
            size += more
        yield Batch(gone, arrivals, size, last=True)

    def _content(self, file: str, changes: FileChanges) -> Content | None:
        entry = changes.files[file]
        try:
            content = load(file, entry, self._encoding, self._settings)
            if is_large := kind_of(file) != "note" and content.blob.size > SMALL_BYTES:
                # The writer checks all other files, and this one only after a further redaction.
                redacted = Fingerprints(self._access.store.control).of(self._access.record)
                without_redacted(file, content, redacted)
        except NotestoreError as error:
            self.unread[file] = Skipped.of(entry.name, error)
            return None
        blob, data = content.blob, content.held
        if not is_large:
            return content
        if changes.likely_there:
            head = self._access.read(lambda view: view.index.at_file(file))
            if head and head.blob == blob:
                return None
        # In a pack of its own it leaves memory now, and is not compressed twice, once under the lock.
        assert isinstance(data, bytes)
        pieces = (data[start : start + PIECE_BYTES] for start in range(0, blob.size, PIECE_BYTES))
        packed = pack_blob(pieces, blob.size, Path(tempfile.mkdtemp(dir=self._scratch)))
        return Content(*packed, screened=redacted.fingerprints)
