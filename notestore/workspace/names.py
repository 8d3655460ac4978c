"""Whether a name is free: of other notes, of twins in another case, and of what Windows forbids."""

from collections.abc import Callable
from itertools import takewhile

from notestore.change import Revision
from notestore.errors import Exists, InvalidPath
from notestore.paths import folders_of, portable, printed, spelling
from notestore.workspace.view import View

Leaving = Callable[[str], bool]
"""Tells the files that this same operation moves away."""


def _nothing(file: str) -> bool:
    return False


def require_portable(view: View, name: str) -> None:
    """Folders that exist came from a real disk, so only the rest of the name is judged."""
    segments = name.split("/")
    if not printed(segments[-1]).strip():
        raise InvalidPath("The name is blank.", hint="Give it a name, such as notes/plan.")
    spelled = [portable(segment) for segment in segments]
    if spelled == segments:
        return
    existing = sum(view.index.has_folder(folder) for folder in folders_of(name))
    if spelled[existing:] != segments[existing:]:
        better = printed("/".join(segments[:existing] + spelled[existing:]))
        raise InvalidPath(f"Windows could not check out {printed(name)}.", hint=f"Use {better} instead.")


def require_no_twin(view: View, name: str, leaving: Leaving = _nothing, *, last_there: int = 0) -> None:
    """Refuse a file, or with a final slash a folder, that differs from an existing one only by case.

    A note that comes back may stand beside the twins that it had as of the entry `last_there`.
    """
    inner_first = reversed([*folders_of(name)])
    new_names = [*takewhile(lambda folder: not view.index.has_folder(folder), inner_first)][::-1]
    if not name.endswith("/"):
        new_names.append(name)
    for new in new_names:
        if (twin := _twin(view, new, leaving)) is not None and not stood_at(view, twin, last_there):
            known = printed(twin) if view.sees(f"{twin}/") else "another name"
            raise Exists(
                f"{printed(new)} differs only by case from {known}, and a clone could not hold both.",
                hint=f"Use {printed(twin + name[len(new) :]).rstrip('/')}, or another name."
                if view.sees(f"{twin}/")
                else "Use another name.",
            )


def _twin(view: View, name: str, leaving: Leaving) -> str | None:
    if not view.index.has_name_like(name):
        return None
    for _, file in view.index.files_named_like(name):
        if file != name and not leaving(file):
            return file
    for file in view.index.files_in_folders_like(name):
        if not leaving(file):
            folder = spelling(file, name)
            return folder if folder != name else None
    return None


def stood_at(view: View, name: str, entry: int) -> bool:
    """Whether a file or folder had exactly this name as of an entry."""
    there = view.index.at_file(name, entry)
    return bool((there and not there.tombstone) or next(view.index.descendants(name, entry), None))


def require_room(view: View, arrived: Revision) -> None:
    """Refuse a revision that no git tree could hold beside the others."""
    for name in (*folders_of(arrived.file), arrived.file):
        for note, file in view.index.files_named_like(name):
            if file != name or note == arrived.note:
                continue
            if name != arrived.file:
                known = f"The file {name}" if view.sees(name) else "A file"
                raise Exists(f"{known} is in the way of {arrived.path}.", hint="Use another path.")
            raise taken(view, view.find_id(note), "Use a path that is free, or move that one first.")
    if view.index.has_folder(arrived.file):
        raise Exists(f"The folder {arrived.file} is in the way of {arrived.path}.", hint="Use another path.")


def taken(view: View, head: Revision, hint: str) -> Exists:
    return Exists(f"{head.path} exists, at revision {head.seq}.", hint=hint, head=view.describe(head))
