"""From what a person typed to the note, attachment or folder that it names."""

import re
from contextlib import suppress
from typing import Annotated, NamedTuple, get_args

import typer

from notestore.errors import Forbidden, InvalidPath, NotestoreError, NotFound
from notestore.hints import Advice
from notestore.library.client import Client
from notestore.paths import Kind, folders_of
from notestore_api.cli.clients import open_client
from notestore_api.cli.options import folder_option

NOT_THERE = (NotFound, Forbidden, InvalidPath)
"""The refusals of a name as one kind of thing, when it may still be the name of another kind."""

_OFFERED = 1000
# The shells' completion scripts put a word on the command line unquoted.
_PLAIN = re.compile(r"\w[\w./@%+,-]*")
_ID = re.compile(r"[a-z]{2}_[0-9a-z]+")


class Head(NamedTuple):
    """The newest revision of a note or an attachment."""

    path: str
    id: str
    kind: Kind
    revision: int
    tombstone: bool


def head_of(client: Client, kind: Kind = "note", **name: str) -> Head:
    """`name` is `path` or `id`."""
    from notestore.operations.history import Revisions, history

    found = client(history, limit=1, kind=kind, **name)
    assert isinstance(found, Revisions)
    return Head(found.path, found.id, kind, found.revisions[0].seq, found.revisions[0].tombstone)


def live_head(client: Client, path: str, kind: Kind = "note") -> Head | None:
    with suppress(*NOT_THERE):
        if not (head := head_of(client, kind, path=path)).tombstone:
            return head
    return None


def find_head(client: Client, typed: str) -> Head:
    """The note or attachment at a path, else the last one deleted there, else the one with that id."""
    deleted, refusals = [], []
    for kind in get_args(Kind):
        try:
            if not (head := head_of(client, kind, path=typed)).tombstone:
                return head
            deleted.append(head)
        except NOT_THERE as refusal:
            refusals.append(refusal)
    if deleted:
        return deleted[0]
    if _ID.fullmatch(typed):
        with suppress(NotFound):
            head = head_of(client, id=typed)
            return head._replace(kind=_kind_of(client, head))
    raise refusals[0]


def find_live(client: Client, typed: str) -> Head:
    """For an operation that takes only a path, which after a delete may be another note's."""
    if (head := find_head(client, typed)).tombstone:
        raise NotFound(f"{head.path} has been deleted.", hint=Advice.DELETED(revision=head.revision))
    return head


def _kind_of(client: Client, head: Head) -> Kind:
    from notestore.operations.activity import activity

    return client(activity, note_id=head.id, limit=1).items[0].kind or "note"


def names_folder(client: Client, typed: str) -> bool:
    """A note and a folder may share a name. Then it is the note, unless a slash ends it."""
    from notestore.operations.listing import list_notes

    if typed.endswith("/"):
        return True
    with suppress(*NOT_THERE):
        if not find_head(client, typed).tombstone:
            return False
    with suppress(*NOT_THERE):
        pages = (client(list_notes, folder=typed, kind=kind, limit=1) for kind in get_args(Kind))
        return bool(typed) and any(page.items for page in pages)
    return False


def complete_path(ctx: typer.Context, incomplete: str) -> list[str]:
    """Completion must be silent, and must not create a data folder."""
    from notestore.operations.cursors import make_cursor
    from notestore.operations.listing import list_notes

    url, data, workspace = (
        ctx.params.get(name) or ctx.find_root().params.get(name) for name in ("url", "data", "workspace")
    )
    with (
        suppress(NotestoreError, OSError, ValueError),
        open_client(url, data, workspace, retry_seconds=0, existing=True) as client,
    ):
        # A cursor at the typed letters passes over all that comes before them in one step.
        cursor = make_cursor(f"{client(list_notes, limit=1).as_of} 0 {incomplete}") if incomplete else None
        paths = (item.path for item in client(list_notes, cursor=cursor, limit=_OFFERED).items)
        return [path for path in paths if path.startswith(incomplete) and _PLAIN.fullmatch(path)]
    return []


def complete_folder(ctx: typer.Context, incomplete: str) -> list[str]:
    folders = {f"{folder}/" for path in complete_path(ctx, incomplete) for folder in folders_of(path)}
    return sorted(folder for folder in folders if folder.startswith(incomplete))


Target = Annotated[
    str, typer.Argument(help="A path, or an id.", metavar="PATH", autocompletion=complete_path)
]
FolderOption = Annotated[str | None, folder_option("Only this folder, at any depth.", complete_folder)]
