"""Where a moved note, attachment or folder is now. Only moves that the caller can see are followed."""

from notestore.change import Revision
from notestore.workspace.view import View

_MAX_FOLDER_MOVES = 100


def moved_file(view: View, file: str) -> Revision | None:
    """The head of the last note or attachment that had this file, if that is now elsewhere."""
    last = view.index.last_at(file)
    head = last and view.index.head(last.note)
    return head if head and head.file != file and view.sees(head.file) else None


def moved_folder(view: View, folder: str) -> str | None:
    """For a folder that holds nothing: the one that its contents went to, through any number of moves."""
    for _ in range(_MAX_FOLDER_MOVES):
        last = view.index.entry(next(view.index.entry_ids(f"{folder}/", ["move", "delete"]), 0))
        if not isinstance(last, Revision) or not last.origin or not view.sees(last.file):
            return None
        rest = last.origin.removeprefix(folder)
        if not rest.startswith("/") or not last.file.endswith(rest):
            return None
        folder = last.file.removesuffix(rest)
        if view.index.has_folder(folder):
            return folder
    return None
