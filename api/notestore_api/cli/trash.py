"""notestore trash and restore-folder"""

from typing import Annotated

import typer

from notestore.operations import trash as deleted
from notestore_api.cli.clients import AnyWorkspace, Url, open_client, undo_command
from notestore_api.cli.options import AsJson, Data, Reason, Run, examples
from notestore_api.cli.output import counted, print_json, print_notice, print_table, short_change
from notestore_api.cli.rollback import WHY
from notestore_api.cli.targets import FolderOption

app = typer.Typer()

_PAGE = 200


@app.command(epilog=examples("notestore trash", "notestore trash budget 2026 --folder projects"))
def trash(
    words: Annotated[list[str] | None, typer.Argument(help="Words in the path or the last text.")] = None,
    folder: FolderOption = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="At most this many.")] = 50,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """List or search the trash, most recently deleted first."""
    items: list[deleted.Deleted] = []
    before = None
    with open_client(url, data, workspace) as client:
        while True:
            size = min(_PAGE, limit - len(items))
            page = client(deleted.trash, q=" ".join(words or []), folder=folder, before=before, limit=size)
            items += page.items
            if (before := page.next_before) is None or len(items) == limit:
                break
    if as_json:
        print_json(page.model_copy(update={"items": items}))
        return
    rows = [
        (each.at, each.path, each.id, each.label, short_change(each.change_id), each.reason) for each in items
    ]
    print_table(("deleted", "path", "id", "by", "change", "reason"), rows)
    if before:
        print_notice("There is more in the trash: give a higher --limit.")
    elif not items:
        print_notice(page.notice or "Nothing was found in the trash.")


@app.command(
    epilog=examples(
        "notestore restore-folder projects", "notestore restore-folder projects --change 8f3c01d2"
    )
)
def restore_folder(
    folder: Annotated[str, typer.Argument(help="The folder, at any depth.")],
    change: Annotated[str | None, typer.Option(metavar="ID", help="Only what this change deleted.")] = None,
    reason: Reason = "restored from the command line",
    run: Run = None,
    url: Url = None,
    workspace: AnyWorkspace = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Bring back a folder's deleted notes and attachments. The status is 1 if some stay in the trash."""
    with open_client(url, data, workspace) as client:
        done = client(deleted.restore_folder, folder=folder, change_id=change, reason=reason, run=run)
        undo = done.change_id and undo_command(client, done.change_id)
    if as_json:
        print_json(done)
    else:
        for each in done.unrestorable:
            print_notice(f"{each.path} stays in the trash: {WHY[each.reason]}.")
        if undo:
            print(f"Restored {counted(len(done.notes), 'item')}. To undo: {undo}")
    if done.unrestorable:
        raise typer.Exit(1)
