"""notestore redact, and notestore maintain"""

import sys
from typing import Annotated

import typer

from api.cli.options import (
    AsJson,
    Data,
    DryRun,
    Reason,
    WorkspaceName,
    Yes,
    examples,
    open_store,
    open_workspace,
)
from api.cli.output import print_json, print_problem, print_table
from api.cli.progress import progress_bar
from notestore.errors import InvalidRequest
from notestore.forgetting import maintenance, redaction
from notestore.model import Model
from notestore.operations.workspaces import DEFAULT

app = typer.Typer()


@app.command(
    epilog=examples("notestore redact --dry-run", "notestore redact --yes -m 'leaked token' < token.txt")
)
def redact(
    text: Annotated[
        str | None,
        typer.Argument(
            help="The text. Leave it out to type or pipe it, and keep it out of your shell's history."
        ),
    ] = None,
    note_id: Annotated[
        list[str] | None,
        typer.Option("--note-id", help="Remove this note's whole history instead. Repeatable."),
    ] = None,
    reason: Reason = "redacted",
    dry_run: DryRun = False,
    yes: Yes = False,
    workspace: WorkspaceName = DEFAULT,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Remove a text, or a whole note, for good. It goes from every revision and from the disk."""
    if text is None and not note_id:
        text = (
            typer.prompt("Text", hide_input=True, err=True)
            if sys.stdin.isatty()
            else sys.stdin.read().rstrip("\r\n")
        )
    fields = {"text": text, "note_id": note_id or None, "reason": reason}
    with open_workspace(data, workspace) as access:
        if not (yes or dry_run):
            if not sys.stdin.isatty():
                raise InvalidRequest("Nothing was redacted.", hint="Look with --dry-run, then add --yes.")
            if _show(redaction.redact(access, **fields, dry_run=True)):
                typer.confirm("Remove it for good?", abort=True, err=True)
            else:
                return
        done = redaction.redact(access, **fields, dry_run=dry_run)
    if as_json:
        print_json(done)
    elif (yes or dry_run) and not _show(done):
        return
    elif done.applied:
        print(f"Redacted. {done.warning}")


def _show(found: redaction.Redacted) -> bool:
    """Say where it stands, and whether that is anywhere."""
    rows = [(note.path, note.id, len(note.revisions), len(note.corrections)) for note in found.notes]
    if rows:
        print_table(("path", "id", "revisions", "corrections"), rows)
    if found.changes:
        print(f"Changes that have it in their reason, run or author: {len(found.changes)}")
    if found.elsewhere:
        print("It is only in commits that were pushed, or in what an interrupted write left.")
    if not (anywhere := bool(rows or found.changes or found.elsewhere)):
        print("It is nowhere in this workspace.")
    return anywhere


class _Report(Model):
    items: list[maintenance.Maintained]


@app.command(epilog=examples("notestore maintain --dry-run"))
def maintain(dry_run: DryRun = False, data: Data = None, as_json: AsJson = False) -> None:
    """Run the periodic jobs once. Idle expiry, retention, thinning and packing: serve runs them daily."""
    with open_store(data) as store, progress_bar() as show:
        records = store.workspaces.all()
        done: list[maintenance.Maintained] = []
        for record in records:
            show("Maintaining", len(done), len(records))
            done.append(maintenance.maintain(store, record, dry_run=dry_run))
    if as_json:
        print_json(_Report(items=done))
    else:
        columns = ("workspace", "revisions to remove" if dry_run else "revisions removed", "idle")
        print_table(columns, [(each.workspace, each.removed, each.idle) for each in done if not each.error])
    for each in done:
        if each.error:
            print_problem(f"{each.workspace}: {each.error}")
    if any(each.error for each in done):
        raise typer.Exit(1)
