"""Checking the role, folder and write paths that a key or a member is to have."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

from pydantic import Field

from notestore.control.keys import Role
from notestore.errors import Busy, InvalidRequest
from notestore.operations.browsing import exists
from notestore.paths import is_inside, parse_folder
from notestore.sqlite import Connection
from notestore.store import Access
from notestore.workspace.folders import refuse_near_miss
from notestore.workspace.rules import top_names
from notestore.workspace.view import View

WritePaths = Annotated[tuple[str, ...], Field(max_length=100)]


class Rights(NamedTuple):
    role: Role
    folder: str | None
    write_paths: tuple[str, ...] | None

    @property
    def summary(self) -> str:
        """For the audit list, which holds no paths."""
        return self.role + ", in a folder" * bool(self.folder) + ", with write paths" * bool(self.write_paths)


def checked_rights(access: Access, asked: Rights) -> tuple[Rights, str | None]:
    """The rights with their paths normalised, and a notice of those paths that name nothing today."""
    role, settings = asked.role, access.store.settings
    if role == "master" and asked.folder is not None:
        raise InvalidRequest("A master cannot have a folder.", hint="Choose the role write.", field="folder")
    folder = None if asked.folder is None else parse_folder(asked.folder, settings)
    notices = [access.read(lambda view: view.unmatched(folder))] if folder else []
    if asked.write_paths is None:
        return Rights(role, folder, None), next(iter(notices), None)
    if role not in ("propose", "write"):
        raise _refused(f"writePaths cannot go with the role {role}.", "Choose the role write or propose.")
    if not asked.write_paths:
        raise _refused("writePaths is empty.", "Leave it out to allow all paths, or choose the role read.")
    paths = tuple(dict.fromkeys(parse_folder(path, settings) for path in asked.write_paths))
    if outside := [path for path in paths if not is_inside(f"{path}/", folder or "")]:
        raise _refused(f"{outside[0]} is outside the folder {folder}.", "Give each path from the top.")
    if unmatched := access.read(lambda view: unmatched_paths(view, paths)):
        notices.append(f"There is no note or folder {', '.join(unmatched)}.")
    return Rights(role, folder, paths), " ".join(filter(None, notices)) or None


def unmatched_paths(view: View, paths: tuple[str, ...], kept: tuple[str, ...] = ()) -> list[str]:
    """Those that name no note or folder. One that nearly does is refused, unless it is only being `kept`."""
    unmatched = [path for path in paths if not exists(view, path)]
    for path in unmatched:
        if path not in kept:
            refuse_near_miss(view.index, path, "", files=True)
    return unmatched


def unmatched_fields(access: Access, names: Sequence[str]) -> list[str]:
    """Those that no note has. While a large workspace is first being indexed, none are named."""
    from notestore.derived.tables import with_tables
    from notestore.search.selecting import has_field
    from notestore.search.tables import SEARCH

    def absent(tables: Connection, view: View) -> list[str]:
        return [name for name in names if not any(has_field(tables, "", each) for each in top_names(name))]

    with suppress(Busy):
        return with_tables(access, SEARCH, absent) if names else []
    return []


def _refused(message: str, hint: str) -> InvalidRequest:
    return InvalidRequest(message, hint=hint, field="writePaths")
