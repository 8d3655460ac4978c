"""What an export holds, settled at one moment and before its first byte."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from notestore.change import Blob, Revision
from notestore.errors import Forbidden, NotFound, Thinned
from notestore.git.repository import Repository
from notestore.git.streaming import Pieces, read_blob
from notestore.hints import Advice
from notestore.index.snapshot import NEWEST
from notestore.model import Model
from notestore.operations.models import Instant
from notestore.operations.operation import query
from notestore.pinning import read_pinned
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
    """The last entry that the export includes. Events continue from it."""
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
        raise NotFound(message, hint=Advice.FIND(what="name"))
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
    return NEWEST if request.at is None else view.entry_at(request.at)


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
        hint=Advice.SKIP_THINNED(),
        count=count,
        paths=paths,
    )


class File(NamedTuple):
    name: str
    time: int
    blob: Blob


class Manifest(NamedTuple):
    """The files of one export, listed on disk: neither memory nor the index is held for a slow reader."""

    contents: Contents
    listing: Path
    repository: Repository

    def files(self) -> Iterator[File]:
        with self.listing.open() as lines:
            for name, time, blob in map(json.loads, lines):
                yield File(name, time, Blob(*blob))

    def read(self, file: File) -> Pieces:
        self.repository.objects.check()
        return read_blob(self.repository, file.blob)


@contextmanager
def manifest_of(access: Access, request: Export) -> Iterator[Manifest]:
    def record(view: View) -> Contents:
        contents = export.function(request, view)
        with listing.open("w") as lines:
            for revision in _revisions(request, view):
                if revision.blob:
                    file = File(revision.file, view.header(revision).time, revision.blob)
                    lines.write(json.dumps(file) + "\n")
        return contents

    with access.store.scratch() as scratch:
        listing = scratch / "manifest"
        with read_pinned(access, record) as (contents, repository):
            yield Manifest(contents, listing, repository)
