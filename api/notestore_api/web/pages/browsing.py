"""Folders, notes, attachments and search."""

import re
from typing import NamedTuple

from starlette.responses import PlainTextResponse, Response

from notestore.errors import NotFound
from notestore.operations.browsing import Contents, children
from notestore.operations.history import OldRevision, history
from notestore.operations.reading import read
from notestore.operations.search import search
from notestore.operations.timeline import locate
from notestore_api.rest.files import serve_attachment
from notestore_api.rest.view_links import origin_of
from notestore_api.web.addresses import name_of, parent_of
from notestore_api.web.visit import Visit, page
from notestore_api.web.word_diff import Piece

_IN_TREE = 200
_MATCHES = 50
_READMES = ("readme", "index")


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
        raise NotFound(
            f"There is nothing in the folder {name_of(contents.folder)}.",
            hint="A folder exists only while it holds something.",
        )
    notes = (item for item in contents.items if item.kind == "note")
    readme = next((item for item in notes if name_of(item.path).lower() in _READMES), None)
    return visit.page(
        "folder",
        contents=contents,
        readme=readme,
        document=readme and visit.document(read(visit.access, path=readme.path).content, readme.path),
        tree=tree(visit, contents.folder, contents.folder),
        origin=origin_of(visit.request),
    )


def _note(visit: Visit) -> Response:
    try:
        note = read(visit.access, path=visit["path"])
    except NotFound as error:
        return visit.page("missing", error, path=visit["path"], head=error.details.get("head"))
    return visit.page(
        "note",
        note=note,
        of=locate(visit.access, id=note.id, seq=note.revision),
        document=visit.document(note.content, note.path),
        tree=tree(visit, note.path, parent_of(note.path)),
    )


def text_of(visit: Visit, note: str, seq: int | None) -> str:
    """Empty for a deletion."""
    revision = history(visit.access, id=note, view="revision", seq=seq)
    assert isinstance(revision, OldRevision)
    return revision.content


def _raw(visit: Visit) -> Response:
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "no-store"}
    return PlainTextResponse(text_of(visit, visit["id"], visit.number("seq", 0) or None), headers=headers)


async def _file(visit: Visit) -> Response:
    return await serve_attachment(visit.request, visit.access, visit.given("path", "id", "seq"))


def _search(visit: Visit) -> Response:
    found = search(visit.access, q=visit["q"], limit=_MATCHES, **visit.given("folder")).items
    words = sorted(set(re.findall(r"\w+", visit["q"])), key=len, reverse=True)
    pattern = re.compile(f"({'|'.join(words) or '(?!)'})", re.IGNORECASE)

    def lit(text: str) -> list[Piece]:
        return [Piece(part, "changed" if at % 2 else "same") for at, part in enumerate(pattern.split(text))]

    matches = [(match.path, lit(match.path), lit(match.snippet)) for match in found]
    return visit.page("search", matches=matches, full=len(found) == _MATCHES)


ROUTES = [
    page("/", folder),
    page("/folders/{folder:any}", folder),
    page("/notes/{path:any}", _note),
    page("/raw/{id}", _raw),
    page("/files/{path:any}", _file),
    page("/search", _search),
]
