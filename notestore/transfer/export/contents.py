"""What an export holds, settled at one moment and before its first byte."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from notestore.change import Blob, Revision
from notestore.errors import Busy, Corrupt, Forbidden, NotFound, Thinned
from notestore.git.streaming import Pieces, read_blob
from notestore.index.snapshot import NEWEST
from notestore.model import Model
from notestore.operations.fields import Instant
from notestore.operations.operation import query
from notestore.store import Access
from notestore.workspace.view import View

_NAMED = 5
_LISTED = 1000


class Export(Model):
    format: Literal["zip", "bundle"] = "zip"
    """zip holds the notes and attachments; bundle is a git bundle of the history."""
    at: Instant | None = None
    """The workspace as it was at this time. A bundle's history then ends there."""
    folder: str | None = None
    """For zip: only what is in this folder. Paths stay whole."""
    skip_thinned: bool = False
    """Leave out, rather than refuse, what has been removed from the history since that time."""

    @model_validator(mode="after")
    def _a_bundle_is_whole(self) -> Self:
        if self.format == "bundle" and self.folder:
            raise ValueError("a bundle holds the whole workspace; leave out folder, or export a zip")
        return self


class Contents(Model):
    notes: int
    attachments: int
    size: int
    """Of all those files, in bytes."""
    as_of: int
    """The entry that the export is true of. Events continue from it."""
    commit: str | None
    """Where a bundle ends."""
    thinned: int
    """How many files were left out."""
    thinned_paths: list[str]
    """The first thousand of them."""


@query("export")
def export(request: Export, view: View) -> Contents:
    """Download the notes and attachments as a zip, or their history as a git bundle."""
    if request.format == "bundle" and view.caller.folder:
        message = "A bundle holds the whole workspace, and this key is limited to a folder."
        raise Forbidden(message, hint="Export a zip, or use a key without a folder.")
    counts, size, thinned, paths = {"note": 0, "attachment": 0}, 0, 0, list[str]()
    for revision in _revisions(request, view):
        if revision.blob:
            counts[revision.kind] += 1
            size += revision.blob.size
        elif (thinned := thinned + 1) <= _LISTED:
            paths.append(revision.path)
    if thinned and not request.skip_thinned:
        raise _thinned(thinned, paths)
    if request.folder and not thinned and not any(counts.values()):
        when = "" if request.at is None else " at that time"
        message = f"There is nothing in the folder {view.scope(request.folder)}{when}."
        raise NotFound(message, hint="List the notes to find its name.")
    as_of = min(_entry(request, view), view.index.state.entry)
    return Contents(
        notes=counts["note"],
        attachments=counts["attachment"],
        size=size,
        as_of=as_of,
        commit=_commit(request, view, as_of) if request.format == "bundle" else None,
        thinned=thinned,
        thinned_paths=paths,
    )


def _entry(request: Export, view: View) -> int:
    return NEWEST if request.at is None else view.index.entry_at(request.at)


def _revisions(request: Export, view: View) -> Iterator[Revision]:
    return view.index.descendants(view.scope(request.folder), _entry(request, view))


def _commit(request: Export, view: View, as_of: int) -> str | None:
    if request.at is None:
        return view.index.state.tip
    if last := view.index.entry(as_of):
        return view.index.change_of(last).oid
    raise NotFound("The workspace had no history at that time.", hint="Choose a later time.")


def _thinned(count: int, paths: list[str]) -> Thinned:
    names = ", ".join(paths[:_NAMED]) + (f" and {count - _NAMED:,} more" if count > _NAMED else "")
    return Thinned(
        f"The history no longer holds {names} as at that time.",
        hint="Choose another time, or export the rest with skipThinned=true (--skip-thinned).",
        count=count,
        paths=paths,
    )


class File(NamedTuple):
    name: str
    time: int
    entry: int
    blob: Blob


class Manifest:
    """The files of one export, listed on disk: neither memory nor the index is held for a slow reader."""

    def __init__(self, access: Access, request: Export, scratch: Path) -> None:
        self._access = access
        self._repository = access.workspace.repository
        self._list = scratch / "manifest"
        self.contents = access.read(lambda view: self._record(request, view))

    def __iter__(self) -> Iterator[File]:
        with self._list.open() as lines:
            for name, time, entry, blob in map(json.loads, lines):
                yield File(name, time, entry, Blob(*blob))

    def read(self, file: File) -> Pieces:
        # A slow export must not keep reading from packs that a redaction has removed.
        self._repository.objects.check()
        try:
            yield from read_blob(self._repository, file.blob)
        except Corrupt:
            now = self._access.read(lambda view: view.index.entry(file.entry))
            if now and now.blob == file.blob:
                raise
            message = "The history was rewritten while it was being exported."
            raise Busy(message, hint="Export it again.", retryAfter=1) from None

    def _record(self, request: Export, view: View) -> Contents:
        contents = export.function(request, view)
        with self._list.open("w") as lines:
            for revision in _revisions(request, view):
                if revision.blob:
                    file = File(revision.file, view.header(revision).time, revision.entry, revision.blob)
                    lines.write(json.dumps(file) + "\n")
        return contents
