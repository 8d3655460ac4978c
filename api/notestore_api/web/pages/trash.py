"""The trash: searching it, and restoring a folder from it."""

from itertools import groupby
from posixpath import commonpath
from typing import NamedTuple

from starlette.responses import Response

from notestore.errors import NotestoreError
from notestore.operations.trash import Deleted, RestoredFolder, Trashed, deleted_in, restore_folder, trash
from notestore_api.web.addresses import parent_of
from notestore_api.web.pages.undoing import WHY
from notestore_api.web.visit import Visit, page


class Group(NamedTuple):
    """Listed items that one change deleted."""

    items: list[Deleted]
    folder: str = ""
    """The folder that holds all that the change deleted, if that is several things."""
    size: int = 0


def _group(visit: Visit, items: list[Deleted]) -> Group:
    heads = visit.access.read(lambda view: deleted_in(view, view.scope(visit["folder"]), items[0].change_id))
    if len(heads) < 2:
        return Group(items)
    return Group(items, commonpath([parent_of(head.file) for head in heads]), len(heads))


def _trash(
    visit: Visit, error: NotestoreError | None = None, partly: RestoredFolder | None = None
) -> Response:
    folder, in_folder = "", 0
    try:
        found = trash(visit.access, **visit.given("q", "folder", "before"))
        if visit["folder"]:
            folder = visit.access.read(lambda view: view.scope(visit["folder"]))
            in_folder = len(visit.access.read(lambda view: deleted_in(view, folder)))
    except NotestoreError as refusal:
        found, error = Trashed(items=[], next_before=None), error or refusal
    groups = [_group(visit, list(items)) for _, items in groupby(found.items, lambda item: item.change_id)]
    values = {"trash": found, "groups": groups, "folder": folder, "in_folder": in_folder}
    return visit.page("trash", error, partly=partly, why=WHY, **values)


def _restore_folder(visit: Visit) -> Response:
    reason = f"restore the folder {visit['folder'][:100]}"
    try:
        done = restore_folder(visit.access, reason=reason, **visit.given("folder", "change_id"))
    except NotestoreError as error:
        return _trash(visit, error)
    if done.unrestorable:
        return _trash(visit, partly=done)
    return visit.redirect(visit.to.folder(visit["folder"]), "folder", done.change_id)


ROUTES = [page("/trash", _trash), page("/trash/restore", post=_restore_folder, role="write")]
