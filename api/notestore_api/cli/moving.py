"""notestore move and delete"""

from typing import Annotated

import typer

from notestore.errors import Guardrail, InvalidRequest
from notestore.links.tables import LINKS
from notestore.operations import moving
from notestore.operations.models import Changed, Written
from notestore_api.cli.clients import AnyWorkspace, Url, open_client, undo_command, wait_for_indexing
from notestore_api.cli.options import AsJson, Base, Data, Reason, Run, examples
from notestore_api.cli.output import counted, print_done, print_json, print_notice, visible
from notestore_api.cli.targets import Target, find_head, names_folder

app = typer.Typer()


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
    no_update_links: Annotated[
        bool, typer.Option("--no-update-links", help="Leave the links to it, and in it, as they are.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Move it out from under a read-only rule.")] = False,
    base: Base = None,
    reason: Reason = "moved from the command line",
    run: Run = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Move a note, an attachment or a folder. History and links go along, and nothing is overwritten."""
    with open_client(url, data, workspace) as client:
        fields: dict[str, object] = {"update_links": not no_update_links, "force": force}
        if names_folder(client, path):
            _refuse_base(base)
            source = path.removesuffix("/")
            fields["folder"] = source
        else:
            head = find_head(client, path)
            source = head.path
            base = head.revision if base is None else base
            fields |= {"path": source, "kind": head.kind, "id": head.id, "base_revision": base}
        if to.endswith("/"):
            to = to.lstrip("/") + source.rpartition("/")[2]
        if not no_update_links:
            wait_for_indexing(client, LINKS)
        try:
            moved = client(moving.move, to=to, reason=reason, run=run, **fields)
        except Guardrail as refusal:
            for warning in refusal.details.get("warnings", ()):
                print_notice(warning)
            raise
    if as_json:
        print_json(moved)
        return
    if isinstance(moved, Written):
        print_done(moved, f"Moved {source} to {moved.path}, revision {moved.revision}.")
    else:
        print_done(moved, f"Moved {counted(len(moved.notes), 'file')} from {source}/ to {to}/.")
    if moved.relinked:
        print(
            visible(
                _listed(f"{'Would update' if moved.proposal_id else 'Updated'} the links in", moved.relinked)
            )
        )
    if moved.broken:
        print_notice(_listed("Links now lead elsewhere, and could not be updated, in", moved.broken))
    for warning in moved.warnings:
        print_notice(warning)


def _listed(heading: str, paths: list[str]) -> str:
    return "\n  ".join([f"{heading} {counted(len(paths), 'note')}:", *paths])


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
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Delete a note, an attachment or a folder. Its history stays, so this can be undone."""
    deleted: Written | Changed
    with open_client(url, data, workspace) as client:
        if recursive:
            _refuse_base(base)
            deleted = client(moving.delete_folder, folder=path, reason=reason, run=run)
            what = f"{counted(len(deleted.notes), 'file')} in {path}" if deleted.notes else None
        elif names_folder(client, path):
            raise InvalidRequest(f"{path} is a folder.", hint="To delete all that is in it, add --recursive.")
        else:
            head = find_head(client, path)
            fields = {"path": head.path, "kind": head.kind, "id": head.id, "reason": reason, "run": run}
            deleted = client(moving.delete, base_revision=head.revision if base is None else base, **fields)
            what = None if head.tombstone else head.path
        if as_json:
            print_json(deleted)
        elif what and deleted.change_id:
            print_done(deleted, f"Deleted {what}. To undo: {undo_command(client, deleted.change_id)}")
        else:
            print(visible(f"{path} is deleted already."))


def _refuse_base(base: int | None) -> None:
    if base is not None:
        raise InvalidRequest("A folder has no revision.", hint="Leave out --base.")
