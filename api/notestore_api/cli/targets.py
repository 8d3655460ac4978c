"""From what a person typed to the note, attachment or change that it names."""

import os
import re
import shlex
import sys
from contextlib import suppress
from itertools import islice
from typing import Annotated, get_args

import typer

from notestore.change import Revision
from notestore.errors import InvalidPath, InvalidRequest, NotestoreError, NotFound
from notestore.index.snapshot import NEWEST
from notestore.operations.workspaces import DEFAULT
from notestore.paths import Kind, folders_of
from notestore.store import Access
from notestore.times import parse_time
from notestore.workspace.view import View
from notestore_api.cli.options import folder_option, open_store, settings_for
from notestore_api.cli.output import visible

_SHORT_CHANGE = 8
_OFFERED = 2000
# The shells' completion scripts put a word on the command line unquoted.
_PLAIN = re.compile(r"\w[\w./@%+,-]*")


def find_head(access: Access, typed: str, at: str | None = None) -> Revision:
    """The note or attachment at a path, else the last one deleted there, else the one with that id."""

    def find(view: View) -> Revision:
        entry = NEWEST if at is None else view.entry_at(parse_time(at))
        files = []
        for kind in get_args(Kind):
            with suppress(InvalidPath):
                files.append(view.file(typed, kind))
        if heads := [head for file in files if (head := view.index.at_file(file, entry))]:
            return min(heads, key=lambda head: head.tombstone)
        file = view.file(typed)
        return view.index.head(typed, entry) or view.find(file, entry)

    return access.read(find)


def names_folder(access: Access, typed: str) -> bool:
    """A note and a folder may share a name. Then it is the note, unless a slash ends it."""
    if typed.endswith("/"):
        return True
    with suppress(NotFound):
        if not find_head(access, typed).tombstone:
            return False
    return access.read(lambda view: view.index.has_folder(view.folder(typed)))


def short_change(change: str) -> str:
    return change[:_SHORT_CHANGE] if sys.stdout.isatty() else change


def undo_command(access: Access, change: str) -> str:
    """It names the data folder and the workspace, unless the same shell would find them anyway."""
    words = ["notestore", "rollback"]
    if any(word.partition("=")[0] == "--data" for word in sys.argv):
        words += ["--data", str(access.store.data)]
    if {access.record.name, os.environ.get("NOTESTORE_WORKSPACE") or DEFAULT} != {DEFAULT}:
        words += ["-w", access.record.name]
    return visible(shlex.join([*words, "--change", short_change(change)]))


def full_change(access: Access, typed: str) -> str:
    """The change id that starts with these digits. What starts none is left for the operation to refuse."""
    if not re.fullmatch("[0-9a-f]{4,}", typed):
        return typed
    found = access.read(lambda view: view.index.changes_starting(typed))
    if len(found) > 1:
        message = f"More than one change starts with {typed}."
        raise InvalidRequest(message, hint="Give more digits; notestore activity --json prints them all.")
    return found[0] if found else typed


def complete_path(ctx: typer.Context, incomplete: str) -> list[str]:
    """Completion must be silent, and must not create a data folder."""

    def paths(view: View) -> list[str]:
        heads = islice(view.index.listing("note", after=(incomplete, 0)), _OFFERED)
        return [head.path for head in heads if head.path.startswith(incomplete)]

    data = ctx.params.get("data") or ctx.find_root().params.get("data")
    with suppress(NotestoreError, OSError, ValueError):
        folder = settings_for(data).data.expanduser()
        if (folder / "control.sqlite").exists():
            with open_store(folder) as store:
                found = store.access(ctx.params.get("workspace") or DEFAULT).read(paths)
            return [path for path in found if _PLAIN.fullmatch(path)]
    return []


def complete_folder(ctx: typer.Context, incomplete: str) -> list[str]:
    folders = {f"{folder}/" for path in complete_path(ctx, incomplete) for folder in folders_of(path)}
    return sorted(folder for folder in folders if folder.startswith(incomplete))


Target = Annotated[
    str, typer.Argument(help="A path, or an id.", metavar="PATH", autocompletion=complete_path)
]
FolderOption = Annotated[str | None, folder_option("Only this folder, at any depth.", complete_folder)]
