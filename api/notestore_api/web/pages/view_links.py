"""What a view link shows: current text, and nothing about who wrote it or what lies around it."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from starlette.responses import Response

from notestore.control.view_links import LinkRecord
from notestore.errors import InvalidPath, NotFound
from notestore.operations.reading import read
from notestore.operations.view_links import VIEW_LINKS, dead_link, for_pictures, linked_text, open_link
from notestore.paths import printed
from notestore.store import Access
from notestore_api.http.callers import store_of
from notestore_api.rest.files import serve_attachment
from notestore_api.web.addresses import SharedAddresses, SharedNoteAddresses, parent_of
from notestore_api.web.pages import browsing
from notestore_api.web.prose.document import marked_image
from notestore_api.web.visit import Visit, page

_LINK = VIEW_LINKS + "/{token}"


def _by_link(visit: Visit) -> None:
    visit.shared = True
    link, access = open_link(store_of(visit.request), visit["token"])
    if ("inside" if link.note else "mark") in visit.request.path_params:
        raise dead_link()
    addresses = SharedNoteAddresses if link.note else SharedAddresses
    visit.admitted, visit.to = access, addresses(link.place, f"{VIEW_LINKS}/{visit['token']}")


def _path(visit: Visit) -> str:
    return f"{visit.to.top}/{visit['inside']}"


def _not_found() -> NotFound:
    """Replaces an operation's error, which would name the folders above and reveal deleted notes."""
    return NotFound("There is nothing at this address.", hint="Start again from the link that you were sent.")


def _top(visit: Visit) -> Response:
    link, _ = open_link(visit.access.store, visit["token"])
    if not link.note:
        if not visit.access.read(lambda view: view.index.has_folder(link.place)):
            visit.admitted = None
            raise dead_link()
        visit.fields["folder"] = link.place
        return browsing.folder(visit)
    path, text = printed(link.place), _text(visit, link)
    document = replace(visit, admitted=for_pictures(visit.access)).document(text, path)
    return visit.page("shared_note", path=path, document=document, tree=None)


def _text(visit: Visit, link: LinkRecord) -> str:
    try:
        return visit.access.read(partial(linked_text, link))
    except NotFound:
        # So that the page is the very one that a wrong address gets.
        visit.admitted = None
        raise


def _image(visit: Visit) -> Awaitable[Response]:
    link, _ = open_link(visit.access.store, visit["token"])
    access = for_pictures(visit.access)
    path = marked_image(_text(visit, link), link.place, access, visit.to, visit["mark"])
    if not (path and visit.to.image(path, visit["mark"])):
        raise _not_found()
    return _attachment(visit, access, path)


def _folder(visit: Visit) -> Response:
    visit.fields["folder"] = _path(visit)
    try:
        return browsing.folder(visit)
    except (NotFound, InvalidPath):
        raise _not_found() from None


def _note(visit: Visit) -> Response:
    try:
        note = read(visit.access, path=_path(visit))
    except InvalidPath:
        raise _not_found() from None
    except NotFound:
        if (moved := browsing.moved_to(visit, _path(visit))) and not moved.tombstone:
            return visit.redirect(visit.to.note(moved.path))
        raise _not_found() from None
    tree = browsing.tree(visit, note.path, parent_of(note.path))
    return visit.page(
        "shared_note", path=note.path, document=visit.document(note.content, note.path), tree=tree
    )


async def _file(visit: Visit) -> Response:
    return await _attachment(visit, visit.access, _path(visit))


async def _attachment(visit: Visit, access: Access, path: str) -> Response:
    try:
        response = await serve_attachment(visit.request, access, {"path": path})
    except (NotFound, InvalidPath):
        raise _not_found() from None
    del response.headers["Note-Id"], response.headers["Note-Revision"]
    return response


ROUTES = [
    page(_LINK, _top, admit=_by_link),
    page(_LINK + "/", _top, admit=_by_link),
    page(_LINK + "/images/{mark}", _image, admit=_by_link),
    page(_LINK + "/folders/{inside:any}", _folder, admit=_by_link),
    page(_LINK + "/notes/{inside:any}", _note, admit=_by_link),
    page(_LINK + "/files/{inside:any}", _file, admit=_by_link),
]
