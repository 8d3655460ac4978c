"""Listing notes and attachments."""

from itertools import islice
from typing import Annotated

from pydantic import Field

from notestore.change import Revision
from notestore.index.snapshot import NEWEST
from notestore.model import NOT_BOOLEAN, Model
from notestore.operations.cursors import make_cursor, read_cursor
from notestore.operations.freshness import Fresh
from notestore.operations.models import Instant, Time
from notestore.operations.operation import query
from notestore.paths import Kind
from notestore.times import format_time
from notestore.workspace.view import View


class List(Fresh):
    folder: str | None = None
    """Only what is in this folder, at any depth."""
    kind: Kind = "note"
    deleted: bool = False
    """List tombstones instead."""
    at: Instant | None = None
    """List the workspace as it was at this time."""
    limit: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] = 100
    cursor: str | None = None
    """From the page before. Send the other fields unchanged."""

    def shown(self, view: View) -> str | None:
        # A later page shows the moment of the first.
        return view.scope(self.folder) if self.cursor is None else None


class Listed(Model):
    path: str
    id: str
    revision: int
    size: int | None
    """In bytes. Null for a revision whose text has been removed from the history."""
    at: Time
    label: str


class Listing(Model):
    items: list[Listed]
    cursor: str | None
    as_of: int
    """The entry that all pages are true of. Events continue from it."""


@query("list")
def list_notes(request: List, view: View) -> Listing:
    """List notes in path order. All pages show the same moment."""
    as_of = view.index.state.entry if request.at is None else view.entry_at(request.at)
    after = ("", 0)
    if request.cursor is not None:
        entry, last, path = read_cursor(request.cursor, r"(\d{1,16}) (\d{1,16}) ([^\x00]+)")
        as_of, after = int(entry), (path, int(last))
    found = view.index.listing(
        request.kind,
        view.scope(request.folder),
        deleted=request.deleted,
        entry=NEWEST if as_of == view.index.state.entry else as_of,
        after=after,
    )
    page = list(islice(found, request.limit))
    cursor = make_cursor(f"{as_of} {page[-1].entry} {page[-1].path}") if next(found, None) else None
    return Listing(items=[_listed(view, head) for head in page], cursor=cursor, as_of=as_of)


def _listed(view: View, head: Revision) -> Listed:
    header = view.header(head)
    return Listed(
        path=head.path,
        id=head.note,
        revision=head.seq,
        size=head.blob.size if head.blob else 0 if head.tombstone else None,
        at=format_time(header.time),
        label=header.actor.label,
    )
