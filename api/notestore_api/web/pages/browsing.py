"""Folders, notes and attachments."""

from contextlib import suppress
from typing import NamedTuple

from starlette.responses import PlainTextResponse, Response

from notestore.change import Revision
from notestore.errors import Busy, NotFound
from notestore.links.tables import catch_up
from notestore.operations.browsing import Contents, children, holds_read_only
from notestore.operations.history import OldRevision, history
from notestore.operations.links import Backlinks, backlinks
from notestore.operations.old_paths import moved_file, moved_folder
from notestore.operations.reading import read
from notestore.operations.timeline import locate
from notestore.paths import Kind
from notestore.threads import in_thread
from notestore_api.rest.files import serve_attachment
from notestore_api.web.addresses import name_of, parent_of
from notestore_api.web.visit import Visit, page

_IN_TREE = 200
_BACKLINKS = 30


class Tree(NamedTuple):
    current: str
    opened: dict[str, Contents]
    """The folders from the top down to the current place."""


def tree(visit: Visit, current: str, folder: str) -> Tree:
    folders = [visit.to.top, *visit.to.above(f"{folder}/")]
    return Tree(
        current,
        {each: children(visit.access, folder=each, limit=_IN_TREE, details=False) for each in folders},
    )


def folder(visit: Visit) -> Response:
    contents = children(visit.access, folder=visit["folder"], after=visit["after"], details=not visit.shared)
    if not contents.items and visit.to.holds(contents.folder):
        if moved := visit.access.read(lambda view: moved_folder(view, contents.folder)):
            return visit.redirect(visit.to.folder(moved), "followed")
        raise NotFound(
            f"There is nothing in the folder {name_of(contents.folder)}.",
            hint="A folder exists only while it holds something.",
        )
    readme = contents.readme
    return visit.page(
        "folder",
        contents=contents,
        document=readme and visit.document(read(visit.access, path=readme).content, readme),
        tree=tree(visit, contents.folder, contents.folder),
        movable=visit.writer and not visit.access.read(lambda view: holds_read_only(view, contents.folder)),
    )


def moved_to(visit: Visit, path: str, kind: Kind = "note") -> Revision | None:
    return visit.access.read(lambda view: moved_file(view, view.file(path, kind)))


def _note(visit: Visit) -> Response:
    try:
        note = read(visit.access, path=visit["path"])
    except NotFound as error:
        moved = moved_to(visit, visit["path"])
        if moved and not moved.tombstone:
            return visit.redirect(visit.to.note(moved.path), "followed")
        head = visit.access.read(lambda view: view.describe(moved)) if moved else error.details.get("head")
        return visit.page("missing", error, path=visit["path"], head=head)
    return visit.page(
        "note",
        note=note,
        of=locate(visit.access, id=note.id, seq=note.revision),
        document=visit.document(note.content, note.path),
        tree=tree(visit, note.path, parent_of(note.path)),
        backlinks=_backlinks(visit, note.path),
    )


def _backlinks(visit: Visit, path: str) -> Backlinks | None:
    """None while the link tables are being filled, since the note must not wait for that."""
    with suppress(Busy):
        if catch_up(visit.access, wait=False):
            return backlinks(visit.access, path=path, limit=_BACKLINKS)
    return None


def text_of(visit: Visit, note: str, seq: int | None) -> str:
    """Empty for a deletion."""
    revision = history(visit.access, id=note, view="revision", seq=seq)
    assert isinstance(revision, OldRevision)
    return revision.content


def _raw(visit: Visit) -> Response:
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "no-store"}
    return PlainTextResponse(text_of(visit, visit["id"], visit.number("seq", 0) or None), headers=headers)


async def _file(visit: Visit) -> Response:
    try:
        return await serve_attachment(visit.request, visit.access, visit.given("path", "id", "seq"))
    except NotFound:
        if visit.given("id", "seq"):
            raise
        moved = await in_thread(lambda: moved_to(visit, visit["path"], "attachment"))
        if not moved or moved.tombstone:
            raise
        return visit.redirect(visit.to.file(moved.path))


ROUTES = [
    page("/", folder),
    page("/folders/{folder:any}", folder),
    page("/notes/{path:any}", _note),
    page("/raw/{id}", _raw),
    page("/files/{path:any}", _file),
]
