"""notestore ls, read, move, delete and search"""

import sys
from typing import Annotated

import typer

from notestore.change import Revision
from notestore.errors import InvalidRequest, NotFound
from notestore.operations import history, listing, moving, reading
from notestore.operations import search as searching
from notestore.operations.freshness import sync_sources
from notestore.operations.models import Changed, Written
from notestore.operations.workspaces import DEFAULT
from notestore.search.indexing import index_batch
from notestore.store import Access
from notestore_api.cli.options import AsJson, Base, Data, Reason, Run, WorkspaceName, examples, open_workspace
from notestore_api.cli.output import counted, print_json, print_notice, print_table, print_text, visible
from notestore_api.cli.progress import progress_bar
from notestore_api.cli.targets import (
    FolderOption,
    Target,
    complete_folder,
    find_head,
    names_folder,
    undo_command,
)
from notestore_api.times import TIME_HELP, instant

app = typer.Typer()

At = Annotated[str | None, typer.Option(metavar="TIME", help=f"As it was at this time, {TIME_HELP}.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="First sync the sources that it comes from.")]

_PAGE = 1000


@app.command(epilog=examples("notestore ls", "notestore ls projects --at 3d", "notestore ls --deleted"))
def ls(
    folder: Annotated[
        str | None, typer.Argument(help="Only this folder, at any depth.", autocompletion=complete_folder)
    ] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="List what has been deleted.")] = False,
    attachments: Annotated[bool, typer.Option("--attachments", help="List attachments, not notes.")] = False,
    at: At = None,
    fresh: Fresh = False,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="At most this many.")] = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List notes in path order."""
    kind = "attachment" if attachments else "note"
    fields = {"folder": folder, "kind": kind, "deleted": deleted, "at": instant(at), "fresh": fresh}
    items: list[listing.Listed] = []
    cursor = None
    with open_workspace(data, workspace) as access:
        while True:
            size = min(_PAGE, limit - len(items)) if limit else _PAGE
            page = listing.list_notes(access, limit=size, cursor=cursor, **fields)
            items += page.items
            if (cursor := page.cursor) is None or len(items) == limit:
                break
    if as_json:
        print_json(page.model_copy(update={"items": items}))
        return
    rows = [(item.path, item.revision, item.size, item.at, item.label) for item in items]
    print_table(("path", "rev", "bytes", "changed", "by"), rows)
    if not items and sys.stdout.isatty():
        print_notice(f"No {'deleted ' if deleted else ''}{kind}s{f' in {folder}' if folder else ''}.")


@app.command(
    epilog=examples(
        "notestore read plan", "notestore read plan --rev 3 > old.md", "notestore read plan --at 2h"
    )
)
def read(
    path: Target,
    rev: Annotated[int | None, typer.Option(help="This revision, even of a deleted note.")] = None,
    at: At = None,
    fresh: Fresh = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Print a note or an attachment. A note's open corrections go to standard error."""
    if rev is not None and at is not None:
        raise InvalidRequest("--rev and --at do not go together.", hint="Give one of them.")
    at = instant(at)
    note: reading.Note | history.OldRevision
    with open_workspace(data, workspace) as access:
        if fresh:
            sync_sources(access, reading.Read(path=path))
        head = find_head(access, path, at)
        if rev is None:
            access.read(lambda view: view.require_live(head))
        if head.kind == "attachment":
            _print_attachment(access, head, rev, as_json)
            return
        if rev is None:
            note = reading.read(access, path=head.file, at=at)
        else:
            old = history.history(access, id=head.note, view="revision", seq=rev)
            assert isinstance(old, history.OldRevision)
            note = old
    if as_json:
        print_json(note)
        return
    print_text(note.content)
    if isinstance(note, reading.Note):
        for each in note.corrections:
            print_notice(f"Correction of revision {each.revision} by {each.label} at {each.at}: {each.text}")
    elif note.tombstone:
        print_notice(f"Revision {note.seq} is the deletion of {note.path}.")


def _print_attachment(access: Access, head: Revision, rev: int | None, as_json: bool) -> None:
    from notestore.git.streaming import read_blob

    if as_json or sys.stdout.isatty():
        raise InvalidRequest(f"{head.path} is an attachment.", hint="Send its bytes to a file with > FILE.")
    revision = access.read(lambda view: view.revision(head, head.seq if rev is None else rev))
    if revision.blob is None:
        raise NotFound(f"Revision {rev} is the deletion of {head.path}.", hint="Give another --rev.")
    sys.stdout.buffer.writelines(read_blob(access.workspace.repository, revision.blob))


@app.command(
    epilog=examples(
        "notestore move plan projects/plan",
        "notestore move plan archive/",
        "notestore move drafts/ published",
    )
)
def move(
    path: Target,
    to: Annotated[str, typer.Argument(help="The new path; or, with a final /, the folder to move it into.")],
    base: Base = None,
    reason: Reason = "moved from the command line",
    run: Run = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Move a note, an attachment or a folder. History goes along, and nothing is overwritten."""
    with open_workspace(data, workspace) as access:
        if names_folder(access, path):
            _refuse_base(base)
            source = path.removesuffix("/")
            fields: dict[str, object] = {"folder": source}
        else:
            head = find_head(access, path)
            source = head.file
            base = head.seq if base is None else base
            fields = {"path": source, "kind": head.kind, "id": head.note, "base_revision": base}
        if to.endswith("/"):
            to = to.lstrip("/") + source.rpartition("/")[2]
        moved = moving.move(access, to=to, reason=reason, run=run, **fields)
    if as_json:
        print_json(moved)
    elif isinstance(moved, Written):
        print(visible(f"Moved {head.path} to {moved.path}, revision {moved.revision}."))
    else:
        print(visible(f"Moved {counted(len(moved.notes), 'file')} from {source}/ to {to}/."))


@app.command(
    epilog=examples('notestore delete plan -m "replaced by the roadmap"', "notestore delete -r drafts")
)
def delete(
    path: Target,
    recursive: Annotated[
        bool, typer.Option("--recursive", "-r", help="PATH is a folder: delete all that is in it.")
    ] = False,
    base: Base = None,
    reason: Reason = "deleted from the command line",
    run: Run = None,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Delete a note, an attachment or a folder. Its history stays, so this can be undone."""
    deleted: Written | Changed
    with open_workspace(data, workspace) as access:
        if recursive:
            _refuse_base(base)
            deleted = moving.delete_folder(access, folder=path, reason=reason, run=run)
            what = f"{counted(len(deleted.notes), 'file')} in {path}" if deleted.notes else None
        elif names_folder(access, path):
            raise InvalidRequest(f"{path} is a folder.", hint="To delete all that is in it, add --recursive.")
        else:
            head = find_head(access, path)
            fields = {"path": head.file, "kind": head.kind, "id": head.note, "reason": reason, "run": run}
            deleted = moving.delete(access, base_revision=head.seq if base is None else base, **fields)
            what = None if head.tombstone else head.path
    if as_json:
        print_json(deleted)
    elif what and deleted.change_id:
        print(visible(f"Deleted {what}. To undo: {undo_command(access, deleted.change_id)}"))
    else:
        print(visible(f"{path} is deleted already."))


def _refuse_base(base: int | None) -> None:
    if base is not None:
        raise InvalidRequest("A folder has no revision.", hint="Leave out --base.")


@app.command(
    epilog=examples(
        "notestore search harbour inspection",
        "notestore search '\"agreed plan\"' --folder projects",
        "notestore search 'inspect*'",
    )
)
def search(
    words: Annotated[
        list[str], typer.Argument(help='All must be in the note. "A phrase" and a prefix* work too.')
    ],
    folder: FolderOption = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="At most this many, up to 100.")] = 20,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Find notes by their words, best first."""
    with open_workspace(data, workspace) as access:
        request = searching.search.parse({"q": " ".join(words), "folder": folder, "limit": limit})
        _index_what_is_left(access)
        found = searching.search.run(access, request).reply
    if as_json:
        print_json(found)
        return
    print_table(("path", "rev", "text"), [(item.path, item.revision, item.snippet) for item in found.items])
    if not found.items and sys.stdout.isatty():
        print_notice("No note holds all of those words.")


def _index_what_is_left(access: Access) -> None:
    """However long it takes, where a request would be told to come back."""
    if index_batch(access) is None:
        with progress_bar() as show:
            show("Indexing the notes for search", 0, None)
            while index_batch(access) is None:
                pass
